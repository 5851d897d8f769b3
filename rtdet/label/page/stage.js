// Drawing, moving and resizing boxes with a mouse, pen or finger.
import { actions, LEAST_SIDE, place, run } from "./actions.js";
import { $, allBoxes, corners, drawBoxes, state } from "./view.js";

const REACH = 8; // screen pixels round a corner
const stage = $("stage");
let drag = null;

export const isDragging = () => drag !== null;

function pointAt(event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(stage.getScreenCTM().inverse());
  return [Math.max(0, Math.min(x, state.frame.width)), Math.max(0, Math.min(y, state.frame.height))];
}

const spanFrom = ([ax, ay]) => ([x, y]) => [Math.min(ax, x), Math.min(ay, y), Math.abs(x - ax), Math.abs(y - ay)];

// Which box a press takes hold of, and what that box becomes as the pointer moves. Shift always draws a new one.
function grip([px, py], drawsNew) {
  const boxes = drawsNew ? [] : allBoxes().map((box, index) => ({ box, index }));
  boxes.sort((a, b) => a.box[2] * a.box[3] - b.box[2] * b.box[3]);
  for (const { box, index } of boxes) {
    const reach = Math.min(REACH / stage.getScreenCTM().a, Math.min(box[2], box[3]) / 2);
    const corner = corners(box).findIndex(([x, y]) => Math.hypot(x - px, y - py) <= reach);
    if (corner >= 0) return { index, boxAt: spanFrom(corners(box)[(corner + 2) % 4]) };
  }
  for (const { box: [x, y, w, h], index } of boxes) {
    if (px >= x && px <= x + w && py >= y && py <= y + h) {
      return { index, boxAt: ([toX, toY]) => [x + toX - px, y + toY - py, w, h] };
    }
  }
  return { index: allBoxes().length, boxAt: spanFrom([px, py]), isNew: true };
}

stage.addEventListener("pointerdown", (event) => {
  if (event.button !== 0 || !state.frame) return;
  stage.setPointerCapture(event.pointerId);
  drag = { ...grip(pointAt(event), event.shiftKey), from: event, position: state.frame.position };
  if (!drag.isNew) state.selected = drag.index;
  drawBoxes();
});

stage.addEventListener("pointermove", (event) => {
  if (!drag) return;
  if (drag.box || Math.hypot(event.clientX - drag.from.clientX, event.clientY - drag.from.clientY) > 2) {
    drag.box = drag.boxAt(pointAt(event));
    drawBoxes(drag.index, drag.box);
  }
});

stage.addEventListener("pointerup", () => {
  if (!drag) return;
  const { index, box, isNew, position } = drag;
  drag = null;
  if (!box || Math.min(box[2], box[3]) < LEAST_SIDE) return drawBoxes();
  run(async () => {
    if (position !== state.frame.position) throw new Error("Not saved: the frame changed while you drew; draw again");
    const isReviewing = state.overview.marked.some(({ proposed }) => proposed.length);
    await place(isNew ? allBoxes().length : index, box);
    if (isNew && state.overview.video && !isReviewing) actions.follow();
  });
});

stage.addEventListener("pointercancel", () => {
  drag = null;
  drawBoxes();
});
