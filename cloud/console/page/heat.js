// Heat maps. Records that have a field "grid" (rows, columns and their spacings in mm) show each field of that
// many values as one, with its first row at the bottom.
import { div, h } from "./dom.js";
import { number } from "./format.js";

// From cold to hot, and ever lighter. figures.css has the same for the scale.
const RAMP = [
  [28, 22, 84],
  [112, 30, 122],
  [200, 62, 82],
  [248, 142, 30],
  [252, 246, 170],
];

/** The names of the fields that are maps. @type {(samples: Samples) => string[]} */
export function mapFields(samples) {
  const [rows, columns] = (samples.values.grid ?? []).map(Number);
  return samples.fields
    .filter(([name, width]) => name !== "grid" && width === rows * columns)
    .map(([name]) => name);
}

/** @type {(fraction: number) => number[]} */
function colour(fraction) {
  const at = fraction * (RAMP.length - 1);
  const below = Math.min(Math.floor(at), RAMP.length - 2);
  return [
    ...RAMP[below].map((value, channel) => value + (at - below) * (RAMP[below + 1][channel] - value)),
    255,
  ];
}

/**
 * Draws any of the samples, all on one scale. They hold "grid" and the field.
 * @type {(samples: Samples, field: string) => (index: number) => HTMLElement}
 */
export function heatMaps(samples, field) {
  const [rows, columns, rowMm, columnMm] = samples.values.grid.map(Number);
  const values = samples.values[field];
  const known = values.flatMap((value) => value ?? []);
  const low = known.reduce((a, b) => Math.min(a, b), Infinity);
  const high = known.reduce((a, b) => Math.max(a, b), -Infinity);
  const show = (/** @type {number} */ value) =>
    !isFinite(value) ? "" : field.endsWith("_k") ? `${number(value - 273.15)} °C` : value.toPrecision(3);
  return (index) => {
    const frame = values.slice(index * rows * columns, (index + 1) * rows * columns);
    const image = new ImageData(columns, rows);
    frame.forEach((value, node) => {
      const pixel = (rows - 1 - Math.floor(node / columns)) * columns + (node % columns);
      if (value !== null) image.data.set(colour((value - low) / (high - low || 1)), 4 * pixel);
    });
    const onpointermove = (/** @type {PointerEvent} */ event) => {
      const row = rows - 1 - Math.floor((rows * event.offsetY) / canvas.clientHeight);
      canvas.title = show(
        frame[row * columns + Math.floor((columns * event.offsetX) / canvas.clientWidth)] ?? NaN,
      );
    };
    const shape = (columns * columnMm) / (rows * rowMm) || columns / rows;
    const canvas = h("canvas", {
      width: columns,
      height: rows,
      "--shape": shape,
      role: "img",
      "aria-label": field,
      onpointermove,
    });
    canvas.getContext("2d")?.putImageData(image, 0, 0);
    const peak = frame.map((value) => value ?? -Infinity).reduce((a, b) => Math.max(a, b));
    const size = `${number((columns - 1) * columnMm)} × ${number((rows - 1) * rowMm)} mm`;
    const scale = div(
      "scale",
      h("span", {}, show(high)),
      h("span", {}, show((low + high) / 2)),
      h("span", {}, show(low)),
    );
    return h(
      "figure",
      { class: "heat" },
      canvas,
      scale,
      h("figcaption", {}, size, isFinite(peak) && ` · peak ${show(peak)}`),
    );
  };
}
