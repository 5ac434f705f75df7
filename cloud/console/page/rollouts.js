// Rollouts: how far each has come, on what evidence, and the operator's say.
import { get, getAll, post } from "./api.js";
import { div, h } from "./dom.js";
import { counted, lineName, moment, number, percent, sentence } from "./format.js";
import { live } from "./live.js";
import {
  action,
  awaitsApproval,
  badge,
  empty,
  heading,
  link,
  meter,
  notice,
  pagedList,
  panel,
  releaseLink,
  stat,
  table,
  toneOf,
} from "./widgets.js";

const STEPS = {
  shadow: "runs beside the old release",
  canary: "drives the busiest cells",
  wave: "drives four times as many",
  finishing: "drives all",
  done: "every cell has reported it",
};
const MOST_NAMED_CELLS = 60;

/** @type {(rollout: Rollout) => Content} */
const stage = (rollout) => [badge(rollout.stage), rollout.paused && !rollout.ended_at && badge("paused")];

/** @type {(query: URLSearchParams) => Content} */
export function rolloutsPage(query) {
  const show = (/** @type {Rollout[]} */ rollouts) =>
    table(rollouts, {
      Rollout: (rollout) => link(`rollouts/${rollout.id}`, `Rollout ${rollout.id}`),
      Group: lineName,
      Of: (rollout) => releaseLink(rollout.release),
      Stage: stage,
      Started: (rollout) => moment(rollout.created_at),
      Why: (rollout) => sentence(rollout.reason ?? ""),
    });
  return [heading("Rollouts"), pagedList("rollouts", query, show)];
}

/** @type {(rollout: RolloutDetails) => Content} */
function actions(rollout) {
  const { id, group, task, release, from_release, paused, ended_at, stage } = rollout;
  const order = (/** @type {string} */ verb) => () => post(`rollouts/${id}/${verb}`);
  if (ended_at) return null;
  return [
    !paused &&
      awaitsApproval(rollout) &&
      action("Approve", order("approve"), {
        question: `Let release ${release} go on from the ${stage} stage to drive more cells?`,
        tone: "primary",
      }),
    paused ? action("Resume", order("resume")) : action("Pause", order("pause")),
    from_release && [
      action("Abort", order("abort"), {
        question: `Go back to release ${from_release}? Release ${release} can be rolled out again later.`,
      }),
      action("Roll back", () => post("rollbacks", { group, task, release }), {
        question: `Take every cell of ${group} back to release ${from_release}? Release ${release} will never be offered again.`,
        tone: "danger",
      }),
    ],
  ];
}

/** @type {(rollout: RolloutDetails) => Content} */
function steps(rollout) {
  const reached = Object.keys(STEPS).indexOf(rollout.stage);
  const items = Object.entries(STEPS).map(([name, meaning], index) => {
    const kind = index < reached || rollout.stage === "done" ? "past" : index === reached && "present";
    return h(
      "li",
      { class: kind },
      h("b", {}, sentence(name), name === "wave" && kind === "present" && ` ${rollout.wave}`),
      h("small", {}, meaning),
    );
  });
  return reached >= 0 && h("ol", { class: "steps" }, items);
}

/** @type {(rollout: RolloutDetails) => Content} */
function evidence({ evidence: found, release, from_release }) {
  if (!found) return panel("Evidence", empty("No labelled welds under both releases."));
  const rows = [
    { release, accuracy: found.candidate_accuracy, missed: found.candidate_missed },
    { release: from_release, accuracy: found.incumbent_accuracy, missed: found.incumbent_missed },
  ];
  return panel(
    [
      "Evidence",
      h("small", {}, `both on the same ${counted(found.welds, "weld")}, ${counted(found.frames, "frame")}`),
    ],
    table(rows, {
      Model: (row) => [releaseLink(row.release), h("small", {}, row.release === release ? "new" : "old")],
      "Balanced accuracy": (row) =>
        div("progress", h("b", {}, percent(row.accuracy)), meter(row.accuracy ?? 0)),
      "#Missed collapses": (row) => `${number(row.missed)} of ${number(found.collapses)}`,
    }),
  );
}

/** @type {(rollout: RolloutDetails, cells: Cell[]) => Content} */
function reach(rollout, cells) {
  const count = (/** @type {(cell: Cell) => boolean} */ holds) =>
    `${number(cells.filter(holds).length)} of ${number(cells.length)}`;
  return div(
    "stats",
    stat(
      "It drives",
      count((cell) => cell.release === rollout.release),
      "cells now, by the hash that they report",
    ),
    stat(
      "In the shadow on",
      count((cell) => cell.shadow_release === rollout.release),
      "cells",
    ),
    stat("Started", moment(rollout.created_at), rollout.ended_at && `ended ${moment(rollout.ended_at)}`),
  );
}

/** @type {(rollout: RolloutDetails, cells: Cell[]) => Content} */
function waves(rollout, cells) {
  const ids = new Map(cells.map((cell) => [cell.cell, cell.id]));
  const chips = (/** @type {number} */ wave) => {
    const names = rollout.cells.filter((member) => member.wave === wave).map((member) => member.cell);
    const shown = names
      .slice(0, MOST_NAMED_CELLS)
      .map((name) => (ids.has(name) ? link(`cells/${ids.get(name)}`, name) : h("span", {}, name)));
    return div(
      "chips",
      shown,
      names.length > shown.length && `and ${number(names.length - shown.length)} more`,
    );
  };
  const numbers = [...new Set(rollout.cells.map((member) => member.wave))];
  return panel(
    "Waves",
    table(
      numbers,
      { Wave: (wave) => (wave === 1 ? "Canary" : wave), Cells: chips },
      "No cell has been chosen for it.",
    ),
  );
}

/** @type {(id: number) => Content} */
export function rolloutPage(id) {
  return live(async () => {
    /** @type {RolloutDetails} */
    const rollout = await get(`rollouts/${id}`);
    /** @type {Cell[]} */
    const cells = await getAll("cells", { group: rollout.group, task: rollout.task });
    const about = [
      releaseLink(rollout.release),
      rollout.from_release && ` in place of release ${rollout.from_release}`,
      ` · ${lineName(rollout)}`,
    ];
    const tone =
      !rollout.ended_at && (rollout.paused || awaitsApproval(rollout)) ? "warn" : toneOf(rollout.stage);
    return [
      heading([`Rollout ${id}`, stage(rollout)], about, actions(rollout)),
      div("notices", rollout.reason && notice(tone, sentence(rollout.reason))),
      steps(rollout),
      reach(rollout, cells),
      div("columns", evidence(rollout), waves(rollout, cells)),
    ];
  }, 1000);
}
