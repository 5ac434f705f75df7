// A weld's timeline, on which its labels can be corrected.
import { get, mayOperate, post } from "./api.js";
import { div, h } from "./dom.js";
import { hasVerdicts, legend, stateClass, Timeline } from "./timeline.js";
import { attempt, panel } from "./widgets.js";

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
      const time =
        this.timeline.from + this.timeline.span * Math.min(Math.max((event.clientX - left) / width, 0), 1);
      if (event.type === "pointerdown") anchor = time;
      this.overlay.setPointerCapture(event.pointerId);
      [Math.min(anchor, time), Math.max(anchor, time)].forEach(
        (end, index) => (this.inputs[index].value = end.toFixed(2)),
      );
      this.show();
    };
    this.overlay = h("div", { class: "overlay", onpointerdown: drag, onpointermove: drag }, this.mark);
  }

  /** In seconds; NaN where not given. */
  get range() {
    return this.inputs.map((input) => input.valueAsNumber);
  }

  show() {
    const [from, to] = this.range.map(
      (time) => (time - Number(this.timeline?.from)) / Number(this.timeline?.span),
    );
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
export class Plots {
  /** @param {WeldDetails} weld @param {Samples} whole @param {ReleaseDetails["settings"]} settings */
  constructor(weld, whole, settings) {
    this.weld = weld;
    this.whole = this.samples = whole;
    this.threshold = settings.alarm?.threshold;
    this.classes = settings.schema?.classes ?? [];
    this.stretcher = new Stretcher();
    this.lanes = div("lanes");
    // The widest come first, since they are a task's subject where it has any.
    const fields = whole.fields.filter(
      ([name]) => name in whole.values && !/^(verdict\.|shadow\.|grid$)/.test(name),
    );
    const options = fields.sort(([, a], [, b]) => b - a).map(([name]) => h("option", {}, name));
    this.field = h("select", { "aria-label": "Field to plot", onchange: () => this.draw() }, options);
    this.element = panel(
      ["Timeline", this.field],
      this.lanes,
      this.classes.length > 0 && [legend(this.classes), this.form()],
    );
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
    const labelAt = (/** @type {number} */ index) =>
      spans.find(([first]) => first <= samples.first + index * samples.stride)?.[1];
    if (classes.length)
      timeline.addBands("Seam", (index) => stateClass(classes.indexOf(labelAt(index) ?? ""), classes));
    if (this.field.value) timeline.addLines(this.field.value);
    this.stretcher.timeline = timeline;
    this.stretcher.show();
    this.lanes.replaceChildren(timeline.element(classes.length > 0 && this.stretcher.overlay));
  }

  /** To the chosen stretch, or without one back to the whole weld. */
  async zoom() {
    const { times } = new Timeline(this.whole, this.whole.time_us[0]);
    const [first, last] = this.stretcher.range.map(
      (end) => times.filter((time) => time <= end).length * this.whole.stride,
    );
    const query = {
      first: Math.max(first - this.whole.stride, 0),
      count: last - first + 2 * this.whole.stride,
    };
    const [from, to] = this.stretcher.range;
    this.samples = to > from ? await get(`welds/${this.weld.id}/samples`, query) : this.whole;
    this.stretcher.clear();
    this.draw();
  }

  form() {
    const choices = [
      ...this.classes.map((name) => h("option", { value: name }, name)),
      h("option", {}, "(unknown)"),
    ];
    const state = h("select", {}, choices);
    const onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      const [from_s, to_s] = this.stretcher.range;
      const stretches = [{ from_s, to_s, state: this.classes[state.selectedIndex] ?? null }];
      if (mayOperate())
        attempt(() =>
          post(`welds/${this.weld.id}/corrections`, { stretches }).then(() => this.stretcher.clear()),
        );
    };
    return h(
      "form",
      { class: "fields", onsubmit },
      ["From (s)", "To (s)"].map((name, index) => h("label", {}, name, this.stretcher.inputs[index])),
      mayOperate() && [
        h("label", {}, "The seam shows", state),
        h("button", { class: "primary" }, "Correct the label"),
      ],
      h("button", { type: "button", onclick: () => attempt(() => this.zoom()) }, "Zoom in or out"),
      h("p", { class: "hint" }, "Drag along the timeline to choose a stretch."),
    );
  }
}
