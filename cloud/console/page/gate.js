// What a round learned from, and how its gate judged it.
import { div, h } from "./dom.js";
import { number, percent, plain, sentence, words } from "./format.js";
import { facts, link, notice, panel, table } from "./widgets.js";

const MOST_LINKED_WELDS = 30;

/** Whether more of each is better. */
const FIGURES = { balanced_accuracy: true, collapse_recall: true, false_alarm_rate: false, error: false };

/** A figure, with how far it is from another. @type {(value?: number | null, before?: number | null, higherIsBetter?: boolean) => Content} */
export function change(value, before, higherIsBetter = true) {
  const points = 100 * ((value ?? NaN) - (before ?? NaN));
  const tone = !(Math.abs(points) >= 0.05) ? "quiet" : points > 0 === higherIsBetter ? "good" : "bad";
  const arrow = tone === "quiet" ? "was" : points > 0 ? "▲ from" : "▼ from";
  return [
    h("b", {}, percent(value)),
    !isNaN(points) && h("small", { class: `change ${tone}` }, `${arrow} ${percent(before)}`),
  ];
}

/** @type {(report: Report | null) => (Trial & {condition: string, side: string})[]} */
export function trialsOf(report) {
  const sides = /** @type {const} */ (["new", "prior"]);
  return sides.flatMap((side) =>
    Object.entries(report?.[side] ?? {}).map(([condition, trial]) => ({ ...trial, condition, side })),
  );
}

/** @type {(report: Report | null) => Content} */
export function gatePanel(report) {
  const trials = trialsOf(report);
  if (!report || !trials.length) return null;
  const figures = Object.entries(FIGURES).filter(([figure]) => figure in trials[0].candidate);
  const columns = figures.map(([figure, higherIsBetter]) => [
    `#${sentence(figure === "error" ? (trials[0].error_name ?? figure) : words(figure))}`,
    (/** @type {Trial} */ trial) => change(trial.candidate[figure], trial.rival[figure], higherIsBetter),
  ]);
  return panel(
    ["Gate", h("small", {}, "each figure beside that of the best earlier release, on the same welds")],
    div(
      "notices",
      report.objections.map((text) => notice("warn", sentence(text))),
    ),
    table(trials, {
      Condition: (trial) => [h("b", {}, trial.condition), h("small", {}, trial.side)],
      Evidence: (trial) => trial.evidence,
      "#Welds": (trial) => number(trial.welds),
      "#Frames": (trial) => number(trial.frames),
      ...Object.fromEntries(columns),
      [trials[0].error_name ? "#Baseline" : "#Commonest state"]: (trial) =>
        percent(trial.majority_accuracy ?? trial.baseline_error),
    }),
  );
}

/** @type {(lineage: Plain | null | undefined) => Content} */
export function dataPanel(lineage) {
  const WELD_LISTS = ["trained_on", "held_out", "replayed"];
  const links = (/** @type {unknown[]} */ ids) =>
    div(
      "chips",
      h("b", {}, `${number(ids.length)} welds`),
      ids.slice(0, MOST_LINKED_WELDS).map((id) => link(`welds/${id}`, String(id))),
      ids.length > MOST_LINKED_WELDS && "…",
    );
  /** @type {[string, Content][]} */
  const rows = Object.entries(lineage ?? {})
    .filter(([key]) => !["job", "parent", "losses"].includes(key))
    .sort(([a], [b]) => Number(WELD_LISTS.includes(b)) - Number(WELD_LISTS.includes(a)))
    .map(([key, value]) => [
      sentence(words(key)),
      WELD_LISTS.includes(key) && Array.isArray(value) ? links(value) : plain(value),
    ]);
  return rows.length > 0 && panel("What it learned from", facts(rows));
}
