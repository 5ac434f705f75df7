// Lanes that share one time axis: probabilities, verdicts, alarms, labels, or any field.
import { div, h, svg } from "./dom.js";
import { number } from "./format.js";

const WIDTH = 1000;
const HEIGHT = 100;

/** The first state is healthy and the last is a collapse. @type {(state: number | null, classes: string[]) => string} */
export function stateClass(state, classes) {
  if (state === null || state < 0) return "state-none";
  return `state-${state === 0 ? 0 : state === classes.length - 1 ? 2 : 1}`;
}

export class Timeline {
  /** @param {Samples} samples @param {number} originUs the time that counts as 0 s @param {[number, number]} [range] in seconds */
  constructor(samples, originUs, range) {
    this.samples = samples;
    this.times = samples.time_us.map((time) => (time - originUs) / 1e6);
    this.from = range?.[0] ?? Math.min(...this.times);
    this.to = range?.[1] ?? Math.max(...this.times);
    this.span = this.to - this.from || 1;
    this.xs = this.times.map((time) => Number(((WIDTH * (time - this.from)) / this.span).toFixed(1)));
    /** @type {Content[]} */
    this.lanes = [];
  }

  /** @param {Content} name @param {string} kind @param {Content[]} shapes */
  addLane(name, kind, ...shapes) {
    const box = { class: kind, viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none" };
    this.lanes.push(div("label", name), svg("svg", box, shapes));
  }

  /** A band of colour for each run of equal samples. @param {string} name @param {(index: number) => string} classAt "" for a gap */
  addBands(name, classAt) {
    const kinds = this.xs.map((_, index) => classAt(index));
    const starts = kinds.flatMap((kind, index) => (kind === kinds[index - 1] ? [] : [index]));
    const bands = starts.map((start, run) => {
      const width = Math.max(this.xs[starts[run + 1] ?? this.xs.length - 1] - this.xs[start], 1).toFixed(1);
      return kinds[start] && svg("rect", { class: kinds[start], x: this.xs[start], width, height: HEIGHT });
    });
    this.addLane(name, "bands", bands);
  }

  /** The chances of the troubled states, stacked, with what the agent made of them. @param {string[]} classes @param {number} [threshold] */
  addVerdicts(classes, threshold) {
    const { values } = this.samples;
    const areas = classes.slice(1).map((_, lowest) => {
      const points = this.xs.map((x, index) => {
        const chances = values["verdict.probability"].slice(
          index * classes.length + lowest + 1,
          (index + 1) * classes.length,
        );
        return `${x},${(HEIGHT * (1 - chances.map(Number).reduce((sum, chance) => sum + chance))).toFixed(1)}`;
      });
      const outline = `${this.xs[0]},${HEIGHT} ${points.join(" ")} ${this.xs.at(-1)},${HEIGHT}`;
      return svg("polygon", { class: stateClass(lowest + 1, classes), points: outline });
    });
    const rule = (/** @type {number} */ chance, /** @type {string} */ kind) =>
      svg("path", { class: kind, d: `M0 ${HEIGHT * (1 - chance)}H${WIDTH}` });
    const name = [h("small", {}, "100%"), "Chance of trouble", h("small", {}, "0%")];
    this.addLane(name, "plot", rule(0.5, "grid"), areas, threshold && rule(threshold, "threshold"));
    this.addBands("Alarm", (index) => (values["verdict.alarm"][index] ? "state-2" : ""));
    if (values.intervened?.some(Boolean))
      this.addBands("Intervened", (index) => (values.intervened[index] ? "acted" : ""));
    this.addBands("Verdict", (index) => stateClass(values["verdict.state"][index], classes));
  }

  /** A line for each of the field's values. @param {string} field */
  addLines(field) {
    const values = this.samples.values[field];
    const width = values.length / this.xs.length;
    const known = values.flatMap((value) => value ?? []);
    const [low, high] = known.length ? [Math.min(...known), Math.max(...known)] : [0, 0];
    const steps = Array.from({ length: width }).flatMap((_, place) =>
      this.xs.map((x, index) => {
        const [before, value] = [values[(index - 1) * width + place], values[index * width + place]];
        const y = HEIGHT * (0.96 - (0.92 * (Number(value) - low)) / (high - low || 1));
        return value === null ? "" : `${typeof before === "number" ? "L" : "M"}${x} ${y.toFixed(1)}`;
      }),
    );
    const scale = (/** @type {number} */ value) =>
      h("small", {}, known.length > 0 && number(value, Math.abs(value) < 10 ? 3 : 0));
    this.addLane(
      [scale(high), field, scale(low)],
      this.lanes.length ? "plot short" : "plot",
      svg("path", { class: "line", d: steps.join("") }),
    );
  }

  axis() {
    const rough = this.span / 6;
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
    const first = Math.ceil(this.from / step);
    const ticks = Array.from(
      { length: Math.floor(this.to / step) - first + 1 },
      (_, index) => (first + index) * step + 0,
    );
    return div(
      "axis",
      ticks.map((time) => h("span", { "--at": (time - this.from) / this.span }, `${number(time, 3)} s`)),
    );
  }

  /** @param {Content[]} overlays laid over all lanes */
  element(...overlays) {
    return h(
      "div",
      { class: "timeline", "--lanes": this.lanes.length / 2 },
      this.lanes,
      div(""),
      this.axis(),
      overlays,
    );
  }
}

/** Whether the records hold a classifier's verdicts on these classes. @type {(samples: Samples, classes: string[]) => boolean} */
export function hasVerdicts(samples, classes) {
  return samples.fields.some(([name, width]) => name === "verdict.probability" && width === classes.length);
}

/** @type {(classes: string[]) => HTMLElement} */
export function legend(classes) {
  const key = (/** @type {string} */ kind, /** @type {string} */ name) =>
    h("span", {}, h("i", { class: kind }), name);
  const states = classes.map((name, state) => key(stateClass(state, classes), name));
  return div("legend", states, key("state-none", "none"), key("threshold", "the model's alarm threshold"));
}
