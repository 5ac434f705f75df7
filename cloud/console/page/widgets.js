// The pieces that pages are made of.
import { get, mayOperate, queryText, Refusal } from "./api.js";
import { div, h } from "./dom.js";
import { NONE, sentence, words } from "./format.js";
import { live, refresh } from "./live.js";

const TONES = {
  good: ["welding", "online", "current", "published", "done", "corrected"],
  busy: ["running", "queued", "rolling_out", "new", "shadow", "canary", "wave", "finishing", "pending"],
  warn: ["waiting", "paused", "rejected", "doubted", "set_aside", "aborted", "pinned"],
  bad: ["offline", "failed", "parked", "withdrawn", "rolled_back", "alarm"],
};

/** @type {(state: string) => string} */
export const toneOf = (state) =>
  Object.entries(TONES).find(([, states]) => states.includes(state))?.[0] ?? "quiet";

/** Other reasons may hold a cell's name, so only the whole text counts. @type {(rollout: Rollout) => boolean} */
export const awaitsApproval = (rollout) =>
  /^waiting for (a weld with trouble in it, or for )?approval$/.test(rollout.reason ?? "");

/** @type {(state: string) => HTMLElement} */
export const badge = (state) => h("span", { class: `badge ${toneOf(state)}` }, words(state));

/** @type {(path: string, ...content: Content[]) => HTMLElement} */
export const link = (path, ...content) => h("a", { href: `#/${path}` }, content);

/** @type {(release: number | null) => Content} */
export const releaseLink = (release) => (release ? link(`releases/${release}`, `Release ${release}`) : NONE);

/** @type {(title: Content, detail?: Content, ...actions: Content[]) => HTMLElement} */
export function heading(title, detail, ...actions) {
  return div("heading", div("", h("h1", {}, title), detail && h("p", {}, detail)), div("actions", actions));
}

/** @type {(title: Content, ...content: Content[]) => HTMLElement} */
export const panel = (title, ...content) =>
  h("section", { class: "panel" }, title && h("h2", {}, title), content);

/** @type {(label: string, value: Content, note?: Content, tone?: string) => HTMLElement} */
export function stat(label, value, note, tone = "") {
  return div(`stat ${tone}`, div("label", label), div("value", value), div("note", note));
}

/** @type {(tone: string, ...content: Content[]) => HTMLElement} */
export const notice = (tone, ...content) => div(`notice ${tone}`, content);

/** @type {(text: string) => HTMLElement} */
export const empty = (text) => h("p", { class: "empty" }, text);

/** @type {(fraction: number) => HTMLElement} */
export const meter = (fraction) => h("progress", { value: fraction.toFixed(3) });

/** @type {(pairs: [string, Content][]) => HTMLElement} */
export function facts(pairs) {
  const rows = pairs.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value ?? NONE)]);
  return h("dl", {}, rows);
}

/**
 * A title that starts with # is a column of numbers.
 * @type {<Row>(rows: Row[], columns: {[title: string]: (row: Row) => Content}, whenEmpty?: string) => HTMLElement}
 */
export function table(rows, columns, whenEmpty = "None yet.") {
  if (!rows.length) return empty(whenEmpty);
  const entries = Object.entries(columns);
  const kind = (/** @type {string} */ title) => ({ class: title.startsWith("#") && "number" });
  const head = entries.map(([title]) => h("th", kind(title), title.replace("#", "")));
  const body = rows.map((row) => entries.map(([title, cell]) => h("td", kind(title), cell(row) ?? NONE)));
  const lines = body.map((cells) => h("tr", {}, cells));
  return div("scroll", h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, lines)));
}

/** One page of a list of the API's, with the way to older ones. @type {(name: string, query: URLSearchParams, show: (items: any[]) => Content) => HTMLElement} */
export function pagedList(name, query, show) {
  const given = Object.fromEntries(query);
  const page = (/** @type {number | null} */ before, /** @type {string} */ text) =>
    h("a", { class: "button", href: `#/${name}${queryText({ ...given, before })}` }, text);
  return live(async () => {
    /** @type {Page<unknown>} */
    const { items, next } = await get(name, given);
    return [
      panel(null, show(items)),
      div("actions", given.before && page(null, "Newest"), next && page(next, "Older")),
    ];
  });
}

/** Fields whose values go into the page's address. @type {(name: string, query: URLSearchParams, keys: string[]) => HTMLElement} */
export function searchForm(name, query, keys) {
  const inputs = keys.map((key) => h("input", { name: key, value: query.get(key), type: "search" }));
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    location.hash = `/${name}${queryText(Object.fromEntries(inputs.map((input) => [input.name, input.value.trim()])))}`;
  };
  const fields = inputs.map((input) => h("label", {}, sentence(words(input.name)), input));
  return h("form", { class: "fields", onsubmit }, fields, h("button", {}, "Find"));
}

/** Resolves to whether the first button was chosen. @type {(text: Content, ...buttons: HTMLElement[]) => Promise<boolean>} */
function ask(text, ...buttons) {
  buttons[0].setAttribute("value", "yes");
  const dialog = h("dialog", {}, h("form", { method: "dialog" }, h("p", {}, text), div("actions", buttons)));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    }),
  );
}

/** Makes a change, and shows the server's reason if it refuses. @type {(change: () => Promise<unknown>) => Promise<void>} */
export async function attempt(change) {
  try {
    await change();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    await ask(`That did not work: ${error.message}`, h("button", {}, "Close"));
  }
  refresh();
}

/**
 * A button for operators. With a question, it asks that first.
 * @type {(label: string, change: () => Promise<unknown>, options?: {question?: string, tone?: string}) => Content}
 */
export function action(label, change, { question, tone } = {}) {
  const onclick = async () => {
    const buttons = [
      h("button", { class: tone ?? "primary" }, label),
      h("button", { autofocus: true }, "Cancel"),
    ];
    if (!question || (await ask(question, ...buttons))) await attempt(change);
  };
  // The title also tells a refresh that this is not the button that was there before.
  return mayOperate() && h("button", { class: tone, title: question, type: "button", onclick }, label);
}
