// One weld: its verdicts against its seam's labels, corrections to those, or its heat maps.
import { get, post, queryText, Refusal, settingsOf } from "./api.js";
import { div, h, patch } from "./dom.js";
import { counted, moment, number, percent, plain, sentence, words } from "./format.js";
import { heatMaps, mapFields } from "./heat.js";
import { live } from "./live.js";
import { Plots } from "./plots.js";
import { weldName } from "./welds.js";
import {
  action,
  badge,
  empty,
  facts,
  heading,
  link,
  notice,
  panel,
  releaseLink,
  stat,
  table,
} from "./widgets.js";

const MAP_FRAMES = 100;

/** @type {(weld: WeldDetails) => Content} */
function summary(weld) {
  const score = weld.summary?.score;
  const where = weld.cell ? link(`welds${queryText({ cell: weld.cell })}`, weld.cell) : "imported";
  const verb = weld.status === "excluded" ? "include" : "exclude";
  const lead = score?.median_lead_ms ? `, ${number(score.median_lead_ms)} ms ahead` : "";
  const warned = `${number(Number(score?.collapses) - Number(score?.missed_collapses))} warned of${lead}`;
  return [
    heading(
      [`Weld ${weldName(weld)}`, badge(weld.status)],
      [where, ` · ${weld.condition} · ${moment(weld.started_at)}`],
      action(verb === "include" ? "Include again" : "Exclude from learning", () =>
        post(`welds/${weld.id}/${verb}`),
      ),
    ),
    div("notices", weld.reason && notice("warn", sentence(weld.reason))),
    score &&
      !("collapses" in score) &&
      div(
        "stats",
        Object.entries(score).map(([name, value]) => stat(sentence(words(name)), percent(value))),
      ),
    score &&
      "collapses" in score &&
      div(
        "stats",
        stat("Worst state", weld.worst_state, "on the seam"),
        stat(
          "Accuracy",
          percent(score.accuracy),
          `always the commonest state gets ${percent(score.majority_accuracy)}`,
        ),
        stat("Alarms", number(weld.alarm_count), `${number(score.false_alarms)} false`),
        stat(
          "Collapses",
          number(score.collapses),
          score.collapses ? warned : "",
          score.missed_collapses ? "bad" : "",
        ),
      ),
  ];
}

/** @type {(weld: WeldDetails) => Content} */
function details(weld) {
  const figures = Object.entries(weld.summary ?? {}).filter(([, value]) => typeof value === "number");
  const stretches = weld.corrections.flatMap(({ author, at, stretches }) =>
    stretches.map((s) => ({ author, at, ...s })),
  );
  return div(
    "columns",
    panel(
      "Details",
      facts([
        ["Part", weld.part],
        ["Work order", weld.work_order],
        ["Watched by", releaseLink(weld.release)],
        ["Frames", number(weld.frames)],
        ...figures.map(
          ([key, value]) =>
            /** @type {[string, Content]} */ ([sentence(words(key)), number(Number(value), 3)]),
        ),
        ["Kept for learning", weld.purpose ? `as ${weld.purpose}` : "no"],
      ]),
    ),
    panel(
      "Corrections",
      table(
        stretches,
        {
          When: (row) => moment(row.at),
          By: (row) => row.author,
          Stretch: ({ from_s, to_s, from_mm, to_mm }) =>
            plain({
              from_s: from_s ?? null,
              to_s: to_s ?? null,
              from_mm: from_mm ?? null,
              to_mm: to_mm ?? null,
            }) || "all",
          State: (row) => row.state ?? "unknown",
        },
        "None.",
      ),
    ),
  );
}

/** @type {(id: number, whole: Samples, field: string) => Promise<HTMLElement>} */
async function mapPanel(id, whole, field) {
  /** @type {Samples} */
  const samples = await get(`welds/${id}/samples`, { fields: `grid,${field}`, most: MAP_FRAMES });
  const draw = heatMaps(samples, field);
  const [picture, time] = [div(""), h("output")];
  const show = () => {
    patch(picture, draw(slider.valueAsNumber));
    time.value = `${number((samples.time_us[slider.valueAsNumber] - whole.time_us[0]) / 1e6, 1)} s`;
  };
  const frames = samples.time_us.length;
  const slider = h("input", {
    type: "range",
    max: frames - 1,
    value: frames >> 2,
    "aria-label": "Time",
    oninput: show,
  });
  show();
  return panel(
    [sentence(words(field.replace(/_k$/, ""))), h("small", {}, counted(frames, "frame"))],
    picture,
    div("slider", slider, time),
  );
}

/** @type {(weld: WeldDetails) => Promise<{plots?: Plots, element: HTMLElement}>} */
async function loadRecords(weld) {
  try {
    /** @type {[Samples, Page<Line>]} */
    const [whole, lines] = await Promise.all([
      get(`welds/${weld.id}/samples`),
      get("lines", { group: weld.group, task: weld.task }),
    ]);
    const plots = new Plots(weld, whole, await settingsOf(weld.release ?? lines.items[0].current_release));
    const [field] = mapFields(whole);
    return { plots, element: div("stack", field && (await mapPanel(weld.id, whole, field)), plots.element) };
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 404)) throw error;
    return { element: panel("Timeline", empty(`${sentence(error.message)}.`)) };
  }
}

/** @type {(id: number) => Content} */
export function weldPage(id) {
  /** @type {{plots?: Plots, element: HTMLElement} | undefined} */
  let records;
  return live(async () => {
    /** @type {WeldDetails} */
    const weld = await get(`welds/${id}`);
    records ??= await loadRecords(weld);
    records.plots?.update(weld);
    return [div("stack", summary(weld)), records.element, details(weld)];
  });
}
