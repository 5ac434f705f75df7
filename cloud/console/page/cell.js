// One cell: what it sees now, its agents, and its latest welds.
import { get, post, queryText, settingsOf } from "./api.js";
import { div, h } from "./dom.js";
import { counted, lineName, moment, NONE, number, percent } from "./format.js";
import { heatMaps, mapFields } from "./heat.js";
import { live } from "./live.js";
import { hasVerdicts, legend, stateClass, Timeline } from "./timeline.js";
import { weldTable } from "./welds.js";
import { action, badge, empty, heading, link, notice, panel, releaseLink, stat, table } from "./widgets.js";

// Agents upload once a second, so records that are older than this are no longer the present.
const CURRENT_S = 4;
const WINDOW_S = 10;
const MOST_RECORDS = 10000;

/** As many as fill the window, or as the server gives. @type {(settings: ReleaseDetails["settings"]) => {count: number, seconds: number}} */
function latestRecords(settings) {
  const rate = settings.schema?.rate_hz ?? 100;
  const count = Math.min(Math.ceil(WINDOW_S * rate), MOST_RECORDS);
  return { count, seconds: count / rate };
}

/** @type {(cell: Cell) => Content} */
function actions(cell) {
  const scope = { cell: cell.cell, group: cell.group, task: cell.task };
  if (!cell.release) return null;
  return [
    cell.pinned_release
      ? action("Unpin", () => post("pins", { ...scope, remove: true }), {
          question: `Let ${cell.cell} follow its group's releases again?`,
        })
      : action("Pin", () => post("pins", scope)),
    action("Roll back", () => post("rollbacks", scope), {
      question: `Take ${cell.cell} back from release ${cell.release} to the one before, and pin it there?`,
      tone: "danger",
    }),
  ];
}

/** @type {(cell: Cell) => Content} */
function summary(cell) {
  const baseline = cell.baseline_accuracy && `; always one answer gets ${percent(cell.baseline_accuracy)}`;
  const beside = cell.shadow_release && `release ${cell.shadow_release} runs beside it`;
  return [
    heading([cell.cell, badge(cell.state)], lineName(cell), actions(cell)),
    div(
      "notices",
      cell.attention.map((text) => notice("warn", text)),
    ),
    div(
      "stats",
      stat("Live accuracy", percent(cell.accuracy), [
        `${cell.severities.length ? "balanced, " : ""}over ${counted(cell.scored_welds, "weld")}`,
        baseline,
      ]),
      stat(
        "Running",
        releaseLink(cell.release),
        cell.pinned_release ? "pinned" : beside || "follows its group",
      ),
      stat("Backlog", number(cell.backlog), "records not yet uploaded"),
    ),
  ];
}

/** @type {(samples: Samples, settings: ReleaseDetails["settings"], current: boolean) => Content} */
function verdicts(samples, settings, current) {
  const classes = settings.schema?.classes ?? [];
  const timeline = new Timeline(samples, samples.time_us.at(-1) ?? 0, [-latestRecords(settings).seconds, 0]);
  timeline.addVerdicts(classes, settings.alarm?.threshold);
  const state = current ? (samples.values["verdict.state"].at(-1) ?? null) : null;
  const alarm = current && samples.values["verdict.alarm"].at(-1) === 1;
  const name = current ? (classes[state ?? -1] ?? "no verdict") : "not welding";
  return [
    div("now", h("i", { class: stateClass(state, classes) }), name, alarm && badge("alarm")),
    timeline.element(),
    legend(classes),
  ];
}

/** @type {(cell: Cell) => Promise<Content>} */
async function present(cell) {
  const path = `agents/${cell.watcher}/samples`;
  /** @type {LatestSamples} */
  const glance = cell.watcher ? await get(path, { count: 1 }) : {};
  if (!glance.samples?.records) return panel("Live", empty("It has sent no frames lately."));
  const [field] = mapFields(glance.samples);
  const settings = await settingsOf(cell.release);
  if (!field && !hasVerdicts(glance.samples, settings.schema?.classes ?? [])) return null;
  const fields = field ? `grid,${field}` : "verdict.probability,verdict.state,verdict.alarm,intervened";
  /** @type {LatestSamples} */
  const { samples, age_s } = await get(path, { fields, count: field ? 1 : latestRecords(settings).count });
  if (!samples) return null;
  const current = cell.state === "welding" && Number(age_s) < CURRENT_S;
  const about = h("small", {}, [samples.weld, samples.condition].filter(Boolean).join(" · "));
  return panel(
    [current ? "Live" : "Its last weld", about],
    field ? heatMaps(samples, field)(0) : verdicts(samples, settings, current),
  );
}

/** @type {(cell: Cell) => Promise<Content>} */
async function history(cell) {
  const scope = { cell: cell.cell, group: cell.group, task: cell.task };
  /** @type {[Page<Weld>, Page<Agent>]} */
  const [welds, agents] = await Promise.all([get("welds", { ...scope, limit: 10 }), get("agents", scope)]);
  return [
    panel(["Latest welds", link(`welds${queryText(scope)}`, "All")], weldTable(welds.items, false)),
    panel(
      "Agents",
      table(agents.items.filter((agent) => agent.state !== "revoked").reverse(), {
        Role: (agent) => agent.role,
        State: (agent) => badge(agent.state),
        "Last heard": (agent) => moment(agent.seen_at),
        Model: (agent) => h("code", {}, agent.running?.slice(0, 12) ?? NONE),
        "#Waiting": (agent) => number(agent.waiting_records),
        "#Dropped": (agent) => number(agent.dropped_records),
      }),
    ),
  ];
}

/** @type {(id: number) => Content} */
export function cellPage(id) {
  /** @type {HTMLElement | undefined} */
  let past;
  return live(async () => {
    /** @type {Cell} */
    const cell = await get(`cells/${id}`);
    const now = await present(cell);
    // One that a refusal took off the page has stopped.
    if (!past?.isConnected) past = live(() => history(cell));
    return [summary(cell), div("stack", now), past];
  }, 500);
}
