// Keys, buttons and start-up.
import { actions, go, goToMarked, isBusy, nudge, refresh, run } from "./actions.js";
import { isDragging } from "./stage.js";
import { $, drawBoxes, say, state } from "./view.js";

const step = (frames) => (shift) => go(state.frame.position + frames * (shift ? 10 : 1));
const REPEATING_KEYS = {
  arrowleft: step(-1),
  arrowright: step(1),
  arrowup: () => goToMarked(-1),
  arrowdown: () => goToMarked(1),
  w: (shift) => nudge(0, -1, shift),
  a: (shift) => nudge(-1, 0, shift),
  s: (shift) => nudge(0, 1, shift),
  d: (shift) => nudge(1, 0, shift),
};
const KEYS = {
  ...REPEATING_KEYS,
  enter: actions.complete,
  " ": actions.keep,
  e: actions.empty,
  x: actions.drop,
  z: actions.undo,
  n: actions.add,
  b: actions.select,
  delete: actions.remove,
  backspace: actions.remove,
  f: actions.follow,
  k: actions.keepAll,
  t: actions.finish,
};

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const isBrowsers = event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z");
  const pressesButton = event.target.matches("button") && (key === "enter" || key === " ");
  if (!Object.hasOwn(KEYS, key) || isBrowsers || pressesButton || isDragging()) return;
  event.preventDefault();
  // A held key must not pass verdicts on frames that nobody saw.
  if (event.repeat && (isBusy() || !(key in REPEATING_KEYS))) return;
  run(() => KEYS[key](event.shiftKey));
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button) return;
  if (event.detail) button.blur(); // or Enter would press it again
  run(actions[button.dataset.action] ?? (() => go(Number(button.dataset.position))));
});

let wanted;
$("timeline").addEventListener("input", (event) => {
  wanted = event.target.valueAsNumber;
  run(() => wanted === state.frame.position || go(wanted));
});
$("done").addEventListener("cancel", (event) => event.preventDefault());
new ResizeObserver(() => state.frame && !isDragging() && drawBoxes()).observe($("stage"));
window.addEventListener("beforeunload", (event) => isBusy() && event.preventDefault());

async function watchReading() {
  await refresh();
  if (state.overview.reading) setTimeout(() => run(watchReading), 500);
}

run(async () => {
  await watchReading();
  const { marked } = state.overview;
  const resumed = marked.find(({ proposed }) => proposed.length) ?? marked.at(-1);
  if (!resumed) say(`Drag a box round the ${state.overview.label}.`);
  await go(location.hash ? Number(location.hash.slice(1)) || 0 : (resumed?.position ?? 0));
});
