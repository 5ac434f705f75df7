// One weld: its verdicts against its seam's labels, corrections to those, or its heat maps.
import { get, mayOperate, post, queryText, Refusal, settingsOf } from "./api.js";
import { div, h, patch } from "./dom.js";
import { counted, moment, number, percent, plain, sentence, words } from "./format.js";
import { heatMaps, mapFields } from "./heat.js";
import { live } from "./live.js";
import { hasVerdicts, legend, stateClass, Timeline } from "./timeline.js";
import { weldName } from "./welds.js";
import { action, attempt, badge, empty, facts, heading, link, notice, panel, releaseLink, stat, table } from "./widgets.js";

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
      action(verb === "include" ? "Include again" : "Exclude from learning", () => post(`welds/${weld.id}/${verb}`)),
    ),
    div("notices", weld.reason && notice("warn", sentence(weld.reason))),
    score &&
      div(
        "stats",
        stat("Worst state", weld.worst_state, "on the seam"),
        stat("Accuracy", percent(score.accuracy), `always the commonest state gets ${percent(score.majority_accuracy)}`),
        stat("Alarms", number(weld.alarm_count), `${number(score.false_alarms)} false`),
        stat("Collapses", number(score.collapses), score.collapses ? warned : "", score.missed_collapses ? "bad" : ""),
      ),
  ];
}

/** @type {(weld: WeldDetails) => Content} */
function details(weld) {
  const figures = Object.entries(weld.summary ?? {}).filter(([, value]) => typeof value === "number");
  const stretches = weld.corrections.flatMap(({ author, at, stretches }) => stretches.map((s) => ({ author, at, ...s })));
  return div(
    "columns",
    panel(
      "Details",
      facts([
        ["Part", weld.part],
        ["Work order", weld.work_order],
        ["Watched by", releaseLink(weld.release)],
        ["Frames", number(weld.frames)],
        ...figures.map(([key, value]) => /** @type {[string, Content]} */ ([sentence(words(key)), number(Number(value), 3)])),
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
            plain({ from_s: from_s ?? null, to_s: to_s ?? null, from_mm: from_mm ?? null, to_mm: to_mm ?? null }) || "all",
          State: (row) => row.state ?? "unknown",
        },
        "None.",
      ),
    ),
  );
}

/** Lets a stretch be dragged out on the lanes, or typed. */
class Stretcher {
  constructor() {
    const oninput = () => this.show();
    this.inputs = [0, 1].map(() => h("input", { type: "number", step: "any", required: true, oninput }));
    this.mark = div("mark");
    /** @type {Timeline | null} */
    this.timeline = null;
    let anchor = 0;
    /** @param {PointerEvent} event */
    const drag = (event) => {
      if (!event.buttons || !this.timeline) return;
      const { left, width } = this.overlay.getBoundingClientRect();
      const time = this.timeline.from + this.timeline.span * Math.min(Math.max((event.clientX - left) / width, 0), 1);
      if (event.type === "pointerdown") anchor = time;
      this.overlay.setPointerCapture(event.pointerId);
      [Math.min(anchor, time), Math.max(anchor, time)].forEach((end, index) => (this.inputs[index].value = end.toFixed(2)));
      this.show();
    };
    this.overlay = h("div", { class: "overlay", onpointerdown: drag, onpointermove: drag }, this.mark);
  }

  /** In seconds; NaN where not given. */
  get range() {
    return this.inputs.map((input) => input.valueAsNumber);
  }

  show() {
    const [from, to] = this.range.map((time) => (time - Number(this.timeline?.from)) / Number(this.timeline?.span));
    this.mark.hidden = !(to > from);
    this.mark.style.setProperty("--from", String(from));
    this.mark.style.setProperty("--to", String(to));
  }

  clear() {
    this.inputs.forEach((input) => (input.value = ""));
    this.show();
  }
}

/** The plots of a weld's records. They are drawn again only when something has changed. */
class Plots {
  /** @param {WeldDetails} weld @param {Samples} whole @param {ReleaseDetails["settings"]} settings */
  constructor(weld, whole, settings) {
    this.weld = weld;
    this.whole = this.samples = whole;
    this.threshold = settings.alarm?.threshold;
    this.classes = settings.schema?.classes ?? [];
    this.stretcher = new Stretcher();
    this.lanes = div("");
    const scalars = whole.fields.filter(([, width]) => width === 1).map(([name]) => name);
    const options = scalars.filter((name) => !/^(verdict|shadow)\./.test(name)).map((name) => h("option", {}, name));
    this.field = h("select", { "aria-label": "Field to plot", onchange: () => this.draw() }, options);
    this.element = panel(["Timeline", this.field], this.lanes, this.classes.length > 0 && [legend(this.classes), this.form()]);
    this.draw();
  }

  /** @param {WeldDetails} weld */
  update(weld) {
    const changed = JSON.stringify(weld.labels) !== JSON.stringify(this.weld.labels);
    this.weld = weld;
    if (changed) this.draw();
  }

  draw() {
    const { samples, classes } = this;
    const timeline = new Timeline(samples, this.whole.time_us[0]);
    if (hasVerdicts(samples, classes)) timeline.addVerdicts(classes, this.threshold);
    const spans = [...(this.weld.labels ?? [])].reverse();
    const labelAt = (/** @type {number} */ index) => spans.find(([first]) => first <= samples.first + index * samples.stride)?.[1];
    if (classes.length) timeline.addBands("Seam", (index) => stateClass(classes.indexOf(labelAt(index) ?? ""), classes));
    if (this.field.value) timeline.addLine(this.field.value);
    this.stretcher.timeline = timeline;
    this.stretcher.show();
    this.lanes.replaceChildren(timeline.element(classes.length > 0 && this.stretcher.overlay));
  }

  /** To the chosen stretch, or without one back to the whole weld. */
  async zoom() {
    const { times } = new Timeline(this.whole, this.whole.time_us[0]);
    const [first, last] = this.stretcher.range.map((end) => times.filter((time) => time <= end).length * this.whole.stride);
    const query = { first: Math.max(first - this.whole.stride, 0), count: last - first + 2 * this.whole.stride };
    const [from, to] = this.stretcher.range;
    this.samples = to > from ? await get(`welds/${this.weld.id}/samples`, query) : this.whole;
    this.stretcher.clear();
    this.draw();
  }

  form() {
    const choices = [...this.classes.map((name) => h("option", { value: name }, name)), h("option", {}, "(unknown)")];
    const state = h("select", {}, choices);
    const onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      const [from_s, to_s] = this.stretcher.range;
      const stretches = [{ from_s, to_s, state: this.classes[state.selectedIndex] ?? null }];
      if (mayOperate()) attempt(() => post(`welds/${this.weld.id}/corrections`, { stretches }).then(() => this.stretcher.clear()));
    };
    return h(
      "form",
      { class: "fields", onsubmit },
      ["From (s)", "To (s)"].map((name, index) => h("label", {}, name, this.stretcher.inputs[index])),
      mayOperate() && [h("label", {}, "The seam shows", state), h("button", { class: "primary" }, "Correct the label")],
      h("button", { type: "button", onclick: () => attempt(() => this.zoom()) }, "Zoom in or out"),
      h("p", { class: "hint" }, "Drag along the timeline to choose a stretch."),
    );
  }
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
  const slider = h("input", { type: "range", max: frames - 1, value: frames >> 2, "aria-label": "Time", oninput: show });
  show();
  return panel([sentence(words(field.replace(/_k$/, ""))), h("small", {}, counted(frames, "frame"))], picture, div("slider", slider, time));
}

/** @type {(weld: WeldDetails) => Promise<{plots?: Plots, element: HTMLElement}>} */
async function loadRecords(weld) {
  try {
    /** @type {[Samples, Page<Line>]} */
    const [whole, lines] = await Promise.all([get(`welds/${weld.id}/samples`), get("lines", { group: weld.group, task: weld.task })]);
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
