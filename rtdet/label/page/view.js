// The state, and how it is drawn. A box is [x, y, width, height] in the frame's pixels.
import { pictureUrl } from "./server.js";

export const state = {
  overview: null,
  frame: null, // position, title, width, height, boxes, complete, proposed
  selected: 0, // an index into allBoxes()
};

export const $ = (id) => document.getElementById(id);
export const allBoxes = () => [...state.frame.boxes, ...state.frame.proposed];
export const corners = ([x, y, w, h]) => [[x, y], [x + w, y], [x + w, y + h], [x, y + h]];

function shape(name, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
}

const outline = ([x, y, width, height], kind) => shape("rect", { x, y, width, height, class: kind });

function around([x, y, w, h]) {
  const side = 1.4 * Math.max(w, h);
  return `${x + (w - side) / 2} ${y + (h - side) / 2} ${side} ${side}`;
}

// The picture's element is kept while the frame is the same, so that it is not fetched again.
function fill(svg, position, shapes) {
  const href = pictureUrl(position);
  if (svg.firstChild?.getAttribute("href") !== href) svg.replaceChildren(shape("image", { href }), shape("g", {}));
  svg.lastChild.replaceChildren(...shapes);
}

export function say(text, isError = false) {
  $("message").textContent = text;
  $("message").classList.toggle("error", isError);
}

// `dragged` stands in for the box at `index`, or is a new one, while the pointer is down.
export function drawBoxes(index = state.selected, dragged = null) {
  const { frame } = state;
  const boxes = allBoxes();
  if (dragged) boxes[index] = dragged;
  const isProposed = (i) => i >= frame.boxes.length && !(dragged && i === index);
  const outlines = () => boxes.map((box, i) => outline(box, isProposed(i) ? "proposed" : "saved"));
  $("stage").setAttribute("viewBox", `0 0 ${frame.width} ${frame.height}`);
  const r = 4 / $("stage").getScreenCTM().a;
  const handles = boxes[index] ? corners(boxes[index]).map(([cx, cy]) => shape("circle", { cx, cy, r })) : [];
  fill($("stage"), frame.position, [...outlines(), ...handles]);
  $("loupe").style.visibility = boxes[index] ? "visible" : "hidden";
  if (boxes[index]) {
    $("loupe").setAttribute("viewBox", around(boxes[index]));
    fill($("loupe"), frame.position, outlines());
  }
}

function verdict({ boxes, complete, proposed }) {
  if (proposed.length) return "dashed boxes are proposed: accept, correct or drop them";
  if (complete) return boxes.length ? "saved: every object is boxed" : "saved as empty";
  return boxes.length ? "saved as partly labelled" : "not labelled";
}

const thumbnails = new Map();

function drawProposals() {
  const buttons = state.overview.marked.flatMap(({ position, title, proposed }) =>
    proposed.map((box) => {
      const key = `${position} ${box}`;
      if (!thumbnails.has(key)) {
        const button = Object.assign(document.createElement("button"), { title, tabIndex: -1 });
        button.dataset.position = position;
        button.append(shape("svg", { viewBox: around(box) }));
        fill(button.firstChild, position, [outline(box, "proposed")]);
        thumbnails.set(key, button);
      }
      thumbnails.get(key).classList.toggle("current", position === state.frame.position);
      return thumbnails.get(key);
    }),
  );
  const strip = $("proposals");
  for (const old of [...strip.children]) if (!buttons.includes(old)) old.remove();
  buttons.forEach((button, i) => strip.children[i] === button || strip.insertBefore(button, strip.children[i]));
  strip.querySelector(".current")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

export function draw() {
  const { overview, frame } = state;
  $("label").textContent = overview.label;
  $("tally").textContent = overview.tally;
  $("notice").textContent = overview.notice;
  $("title").textContent = `${frame.title} (${frame.position + 1} of ${overview.count}${overview.reading ? "+" : ""})`;
  $("verdict").textContent = verdict(frame);
  for (const element of document.querySelectorAll(".video")) element.hidden = !overview.video;
  $("timeline").max = overview.count - 1;
  if (!$("timeline").matches(":active")) $("timeline").value = frame.position;
  $("ticks").setAttribute("viewBox", `0 0 ${Math.max(overview.count - 1, 1)} 1`);
  $("ticks").replaceChildren(
    ...overview.marked.map(({ position, boxes, proposed }) => {
      const kind = proposed.length ? "proposed" : boxes.length ? "saved" : "empty";
      return shape("line", { x1: position, x2: position, y2: 1, class: kind });
    }),
  );
  drawProposals();
  drawBoxes();
}
