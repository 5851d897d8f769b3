"use strict";
// Labels and source names are the user's text, so everything goes in by textContent.

const byId = (id) => document.getElementById(id);
const picture = byId("picture");
const STATES = { ok: "live", lost: "source lost, reconnecting", away: "rtdet does not answer" };
let streams = 0;

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function fillTable(id, rows) {
  byId(id).replaceChildren(...rows.map((cells) => {
    const row = document.createElement("tr");
    row.append(...cells.map((cell) => element("td", cell)));
    return row;
  }));
}

function show(run) {
  byId("source").textContent = run.source;
  document.title = `rtdet: ${run.source}`;
  const counts = Object.entries(run.counts);
  fillTable("counts", counts.length ? counts : [["nothing", ""]]);
  fillTable("timings", Object.entries(run.timings).map(([stage, ms]) => [stage, ms.toFixed(2)]));
  fillTable("run", [
    ["frames a second", run.fps.toFixed(1)],
    ["budget, ms", run.budget_ms?.toFixed(1) ?? "none"],
    ...["frames", "dropped", "late", "losses"].map((name) => [name, run[name]]),
  ]);
  const faults = Object.values(run.outputs).map((output) => output.fault).filter(Boolean);
  byId("faults").replaceChildren(...faults.map((fault) => element("li", fault)));
}

// A hidden tab gives up its stream, so that the board stops encoding for it.
function watch(wanted) {
  if (!wanted) picture.removeAttribute("src");
  else if (!picture.hasAttribute("src")) picture.src = `stream.mjpg?${++streams}`;
}

async function refresh() {
  let state = "away";
  try {
    const run = await (await fetch("status.json", { signal: AbortSignal.timeout(5000) })).json();
    show(run);
    state = run.state;
    if (run.viewers === 0 && picture.naturalWidth) watch(false); // the server has dropped our stream
  } catch {
    // The state says so.
  }
  Object.assign(byId("state"), { textContent: STATES[state] ?? state, className: state });
  picture.classList.toggle("stale", state === "lost");
  watch(state !== "away" && !document.hidden);
  setTimeout(refresh, 500);
}

picture.addEventListener("error", () => watch(false));
refresh();
