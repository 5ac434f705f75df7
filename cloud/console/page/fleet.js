// The fleet at a glance: what needs attention first, then every cell.
import { get, getAll, settingsOf } from "./api.js";
import { div, h, patch } from "./dom.js";
import { counted, lineName, NONE, number, percent, sentence, words } from "./format.js";
import { live } from "./live.js";
import { stateClass } from "./timeline.js";
import { awaitsApproval, badge, empty, heading, link, meter, notice, stat } from "./widgets.js";

const FIRST_CARDS = 48;
const byName = new Intl.Collator("en", { numeric: true }).compare;

/** @type {(cell: Cell) => boolean} */
const isUp = (cell) => cell.state === "welding" || cell.state === "idle";

/** @type {(cell: Cell) => number} */
const urgency = (cell) => (cell.state === "offline" ? 2 : cell.attention.length ? 1 : 0);

/** @typedef {Cell & {classes: string[]}} ShownCell */

/** With the states that each one's model knows. @type {() => Promise<ShownCell[]>} */
async function getCells() {
  /** @type {ShownCell[]} */
  const cells = await getAll("cells");
  for (const cell of cells) cell.classes = (await settingsOf(cell.release)).schema?.classes ?? [];
  return cells;
}

/** Busy lines may push a quiet one off the first page. @type {(path: string, cells: Cell[]) => Promise<any[]>} */
async function getLatestOfEachLine(path, cells) {
  /** @type {Page<OfLine>} */
  const { items, next } = await get(path);
  const latest = new Map(items.reverse().map((item) => [lineName(item), item]));
  const lines = new Map(cells.map((cell) => [lineName(cell), cell]));
  const missing = next ? [...lines.values()].filter((line) => !latest.has(lineName(line))) : [];
  const pages = await Promise.all(missing.map(({ group, task }) => get(path, { group, task, limit: 1 })));
  return [...pages.flatMap((page) => page.items), ...latest.values()];
}

/** The worst state on each of its last seams. @type {(cell: ShownCell) => HTMLElement} */
function seamStrip(cell) {
  const marks = cell.severities.map((worst) => h("i", { class: stateClass(worst, cell.classes) }));
  const troubled = cell.severities.filter(Boolean).length;
  return h(
    "div",
    { class: "strip", title: `${troubled} of the last ${counted(marks.length, "seam")} had trouble` },
    marks,
  );
}

function seamLegend() {
  const keys = ["sound", "troubled", "collapsed"].map((name, worst) =>
    h("span", {}, h("i", { class: `state-${worst}` }), name),
  );
  return div(
    "legend",
    "Each cell's last seams:",
    keys,
    h("span", {}, h("i", { class: "state-none" }), "not labelled"),
  );
}

/** @type {(cell: ShownCell, showLine: boolean) => HTMLElement} */
function card(cell, showLine) {
  const figure = (/** @type {string} */ label, /** @type {Content} */ value) =>
    div("", div("label", label), value);
  return h(
    "a",
    { class: `card ${["", "warn", "bad"][urgency(cell)]}`, href: `#/cells/${cell.id}` },
    div("top", h("h3", {}, cell.cell), cell.pinned_release && badge("pinned"), badge(cell.state)),
    showLine && div("label", lineName(cell)),
    div(
      "figures",
      figure("Live accuracy", h("b", {}, percent(cell.accuracy))),
      figure("Release", cell.release ?? NONE),
      figure("Backlog", number(cell.backlog)),
    ),
    seamStrip(cell),
    cell.attention.map((text) => h("p", {}, text)),
  );
}

/** @type {(cells: Cell[]) => HTMLElement} */
function totals(cells) {
  const troubled = cells.filter(urgency).length;
  const scored = cells.flatMap((cell) => cell.accuracy ?? []).sort((a, b) => a - b);
  const welding = cells.filter((cell) => cell.state === "welding").length;
  const backlog = cells.reduce((sum, cell) => sum + cell.backlog, 0);
  const lowest = scored.length
    ? `median of ${counted(scored.length, "cell")}; lowest ${percent(scored[0])}`
    : "";
  return div(
    "stats",
    stat(
      "Need attention",
      number(troubled),
      troubled ? "shown first" : "all is well",
      troubled ? "warn" : "good",
    ),
    stat(
      "Online",
      `${number(cells.filter(isUp).length)} of ${number(cells.length)}`,
      `${number(welding)} welding`,
    ),
    stat("Live accuracy", percent(scored[(scored.length - 1) >> 1]), lowest || "no labelled welds yet"),
    stat("Backlog", number(backlog), "records not yet uploaded"),
  );
}

/** What is under way, and what went wrong last, for each line. @type {(jobs: Job[], rollouts: Rollout[]) => Content} */
function activity(jobs, rollouts) {
  const rounds = jobs.filter((job) => !["published", "cancelled"].includes(job.state));
  const moves = rollouts.filter((rollout) => !["done", "aborted"].includes(rollout.stage));
  return [
    rounds.map((job) =>
      notice(
        job.ended_at || job.state === "waiting" ? "warn" : "busy",
        link(`jobs/${job.id}`, `Round ${job.id} of ${job.group}`),
        badge(job.state),
        h("span", {}, sentence(words(job.reason ?? job.stage ?? ""))),
        job.state === "running" && meter(job.progress ?? 0),
      ),
    ),
    moves.map((rollout) =>
      notice(
        rollout.ended_at || rollout.paused || awaitsApproval(rollout) ? "warn" : "busy",
        link(`rollouts/${rollout.id}`, `Release ${rollout.release} for ${rollout.group}`),
        badge(rollout.stage),
        h("span", {}, sentence(rollout.reason ?? "")),
      ),
    ),
  ];
}

export function fleetPage() {
  /** @type {ShownCell[]} */
  let cells = [];
  let shown = FIRST_CARDS;
  const cards = div("stack");
  const showMore = () => {
    shown *= 4;
    showCards();
  };
  const showCards = () => {
    const wanted = filter.value.trim().toLowerCase();
    const found = cells.filter((cell) =>
      `${cell.cell} ${lineName(cell)} ${cell.state}`.toLowerCase().includes(wanted),
    );
    const showLines = new Set(cells.map(lineName)).size > 1;
    const rest = found.length - shown;
    patch(
      cards,
      div(
        "cards",
        found.slice(0, shown).map((cell) => card(cell, showLines)),
      ),
      found.length > 0 && seamLegend(),
      rest > 0 && div("actions", h("button", { onclick: showMore }, `Show more (${number(rest)} left)`)),
      !found.length &&
        empty(cells.length ? "No cell matches." : "No cells yet. Add one with: weldloop agent invite"),
    );
  };
  const filter = h("input", {
    type: "search",
    placeholder: "Find a cell",
    "aria-label": "Find a cell",
    oninput: showCards,
  });
  const overview = live(async () => {
    const all = await getCells();
    const [jobs, rollouts] = await Promise.all(
      ["jobs", "rollouts"].map((path) => getLatestOfEachLine(path, all)),
    );
    cells = all;
    cells.sort((a, b) => urgency(b) - urgency(a) || byName(a.cell, b.cell));
    showCards();
    return [totals(cells), div("notices", activity(jobs, rollouts)), cards];
  });
  return [heading("Fleet", null, filter), overview];
}
