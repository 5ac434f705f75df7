// Values as people read them.

export const NONE = "–";

/** @typedef {number | null | undefined} Maybe */

/** @type {(fraction: Maybe) => string} */
export const percent = (fraction) =>
  typeof fraction === "number" ? `${(100 * fraction).toFixed(1)}%` : NONE;

/** @type {(value: Maybe, decimals?: number) => string} */
export const number = (value, decimals = 0) =>
  typeof value === "number" ? value.toLocaleString("en", { maximumFractionDigits: decimals }) : NONE;

/** @type {(count: Maybe, noun: string) => string} */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

// The endings of names, each before any that it ends with.
const UNITS = Object.entries({
  _mm_s: "mm/s",
  _m_s: "m/s",
  _m_min: "m/min",
  _mm: "mm",
  _um: "µm",
  _ms: "ms",
  _s: "s",
  _hz: "Hz",
  _c: "°C",
  _k: "K",
  _w: "W",
});

/** @type {(name: string) => string} */
export function words(name) {
  const unit = UNITS.find(([ending]) => name.endsWith(ending));
  return (unit ? `${name.slice(0, -unit[0].length)} (${unit[1]})` : name).replaceAll("_", " ");
}

/** @type {(text: string) => string} */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @type {(date: Date) => string} */
export const clock = (date) => date.toLocaleTimeString("en-GB");

/** In the screen's time zone. @type {(time: string | null) => string} */
export function moment(time) {
  if (!time) return NONE;
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return today ? clock(date) : `${date.toLocaleDateString("en-GB", { dateStyle: "medium" })}, ${clock(date)}`;
}

/** @type {(line: {group: string, task: string}) => string} */
export const lineName = (line) => `${line.group} · ${line.task}`;

/** Any value of the API's, on one line. @type {(value: unknown) => string} */
export function plain(value) {
  if (value === null || value === undefined) return NONE;
  if (typeof value === "number")
    return Math.abs(value) < 1
      ? value.toLocaleString("en", { maximumSignificantDigits: 4 })
      : number(value, 4);
  if (Array.isArray(value)) return value.map(plain).join(", ") || NONE;
  if (typeof value !== "object") return String(value).replace(/^([0-9a-f]{12})[0-9a-f]{52}$/, "$1");
  const given = Object.entries(value).filter(([, member]) => member !== null);
  return given.map(([key, member]) => `${words(key)}: ${plain(member)}`).join("; ");
}
