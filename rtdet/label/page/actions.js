// What the user can do. The page shows only what the server has saved, so nothing seems kept that is not.
import { get, post } from "./server.js";
import { $, allBoxes, draw, say, state } from "./view.js";

export const LEAST_SIDE = 4;
const NOTHING = { boxes: [], complete: false, proposed: [] };
const history = []; // for undo; each entry lists the frames that one action changed
let queue = Promise.resolve();
let waiting = 0;
let lastBox = null;

// Actions run one after another, so that fast typing acts on the frames that it meant.
export function run(action) {
  document.body.ariaBusy = ++waiting > 0;
  queue = queue
    .then(() => $("done").open || action())
    .catch((error) => say(error.message, true))
    .finally(() => (document.body.ariaBusy = --waiting > 0));
}

export const isBusy = () => waiting > 0;

export async function refresh() {
  state.overview = await get("/overview");
  if (state.frame) draw();
}

export async function go(position) {
  position = Math.max(0, Math.min(position, state.overview.count - 1));
  // An unreadable picture can still be stepped over.
  const unreadable = { position, title: "unreadable", width: 1, height: 1, ...NOTHING };
  const frame = await get(`/frames/${position}`).catch((error) => (say(error.message, true), unreadable));
  if (position !== state.frame?.position) state.selected = 0;
  state.frame = frame;
  window.history.replaceState(null, "", `#${position}`);
  draw();
}

const marksOf = ({ boxes, complete, proposed }) => ({ boxes, complete, proposed });

async function save(change) {
  const { position } = state.frame;
  const before = marksOf(state.frame);
  const after = { ...before, ...change };
  try {
    await post("/save", { position, before, after });
  } catch (error) {
    await refresh().then(() => go(position), draw);
    throw new Error(`Not saved: ${error.message}`);
  }
  history.push([{ position, before, after }]);
  Object.assign(state.frame, after);
  say("");
  await refresh();
}

// Saves `box` in place of the one at `index`, if there is one. Correcting a proposal accepts it.
export async function place(index, box) {
  lastBox = box.map((value) => Math.round(value * 10) / 10);
  const boxes = [...state.frame.boxes];
  const proposed = state.frame.proposed.filter((_, i) => i + boxes.length !== index);
  state.selected = Math.min(index, boxes.length);
  boxes[state.selected] = lastBox;
  await save({ boxes, proposed });
}

export async function nudge(dx, dy, resize) {
  const box = allBoxes()[state.selected];
  if (!box) return;
  const [x, y, w, h] = box;
  const step = Math.max(1, Math.round(Math.min(w, h) / 25));
  const grown = [x, y, Math.max(w + dx * step, LEAST_SIDE), Math.max(h + dy * step, LEAST_SIDE)];
  await place(state.selected, resize ? grown : [x + dx * step, y + dy * step, w, h]);
}

export function goToMarked(direction) {
  const beyond = state.overview.marked.filter(({ position }) => (position - state.frame.position) * direction > 0);
  const nearest = beyond.at(direction > 0 ? 0 : -1);
  return nearest && go(nearest.position);
}

// Saves a verdict on the frame, then goes to the next proposal, or else onwards.
async function decide(marks) {
  await save(marks);
  const { position } = state.frame;
  const proposals = state.overview.marked.filter(({ proposed }) => proposed.length);
  const next = proposals.find((other) => other.position > position) ?? proposals[0];
  await go(next ? next.position : position + 1);
}

// One Enter too many must not turn a frame that has the object into background.
function accept(complete) {
  if (allBoxes().length) return decide({ boxes: allBoxes(), complete, proposed: [] });
  return say("There is no box to accept. Draw one, or press E if the frame is empty.");
}

export const actions = {
  complete: () => accept(true),
  keep: () => accept(false),
  empty: () => decide({ ...NOTHING, complete: true }),
  drop: () => decide(NOTHING),

  add() {
    const { width, height } = state.frame;
    const [, , w, h] = lastBox ?? [0, 0, height / 5, height / 5];
    const aside = 8 * allBoxes().length;
    return place(allBoxes().length, [(width - w) / 2 + aside, (height - h) / 2 + aside, w, h]);
  },

  select() {
    state.selected = (state.selected + 1) % Math.max(allBoxes().length, 1);
    draw();
  },

  // The frame is no longer known to be complete: the object may be about to get a better box.
  async remove() {
    const { boxes, proposed } = state.frame;
    const index = state.selected;
    if (!allBoxes()[index]) return;
    state.selected = Math.max(0, Math.min(index, allBoxes().length - 2));
    await save({
      boxes: boxes.filter((_, i) => i !== index),
      proposed: proposed.filter((_, i) => i + boxes.length !== index),
      complete: false,
    });
  },

  // Following takes seconds, so it runs beside the queue and labelling goes on.
  follow() {
    const box = allBoxes()[state.selected];
    if (!box) return say("Draw a box first, then follow it.");
    say("Following the box…");
    post("/follow", { position: state.frame.position, box }).then(
      (story) =>
        run(async () => {
          await refresh();
          Object.assign(state.frame, state.overview.marked.find(({ position }) => position === state.frame.position));
          draw();
          say(`${story[0].toUpperCase()}${story.slice(1)}.`);
        }),
      (error) => say(error.message, true),
    );
  },

  async keepAll() {
    const changes = state.overview.marked
      .filter(({ proposed }) => proposed.length)
      .map((marks) => ({
        position: marks.position,
        before: marksOf(marks),
        after: { boxes: [...marks.boxes, ...marks.proposed], complete: marks.complete, proposed: [] },
      }));
    if (changes.length) history.push([]);
    for (const change of changes) {
      await post("/save", change);
      history.at(-1).push(change);
    }
    await refresh();
    await go(state.frame.position);
  },

  async undo() {
    const changes = history.pop();
    if (!changes?.length) return say("Nothing to undo.");
    for (const { position, before, after } of changes) await post("/save", { position, before: after, after: before });
    await refresh();
    await go(changes[0].position);
  },

  async finish() {
    await refresh();
    $("final-tally").textContent = state.overview.tally;
    $("commands").textContent = (await post("/finish")).join("\n");
    $("next").hidden = !$("commands").textContent;
    $("done").showModal();
  },
};
