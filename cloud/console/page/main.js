// Signing in, the navigation, and which page an address shows.
import { caller, Refusal, resume, signIn, signOut } from "./api.js";
import { auditPage } from "./audit.js";
import { cellPage } from "./cell.js";
import { div, h } from "./dom.js";
import { fleetPage } from "./fleet.js";
import { sentence } from "./format.js";
import { jobPage, jobsPage } from "./jobs.js";
import { outage } from "./live.js";
import { comparisonPage, modelsPage, releasePage } from "./models.js";
import { rolloutPage, rolloutsPage } from "./rollouts.js";
import { weldPage } from "./weld.js";
import { weldsPage } from "./welds.js";
import { empty } from "./widgets.js";

/** By the address's first word. @type {{[word: string]: {title: string, list: (query: URLSearchParams) => Content, item?: (id: number, query: URLSearchParams) => Content}}} */
const SECTIONS = {
  cells: { title: "Fleet", list: fleetPage, item: cellPage },
  welds: { title: "Welds", list: weldsPage, item: weldPage },
  releases: {
    title: "Models",
    list: modelsPage,
    item: (id, query) =>
      query.has("with") ? comparisonPage(id, Number(query.get("with"))) : releasePage(id),
  },
  rollouts: { title: "Rollouts", list: rolloutsPage, item: rolloutPage },
  jobs: { title: "Jobs", list: jobsPage, item: jobPage },
  audit: { title: "Audit log", list: auditPage },
};

const brand = () =>
  h("a", { class: "brand", href: "#/" }, h("img", { src: "icon.svg", alt: "" }), "weldloop");

function showPage() {
  const [, word = "cells", id, search] = location.hash.match(/^#\/([a-z]+)?\/?(\d+)?(\?.*)?$/) ?? [];
  const section = Object.hasOwn(SECTIONS, word) ? SECTIONS[word] : null;
  const query = new URLSearchParams(search);
  const tabs = Object.entries(SECTIONS).map(([name, { title }]) =>
    h("a", { href: `#/${name}`, "aria-current": name === word && "page" }, title),
  );
  const who = h(
    "span",
    { title: `weldloop-server ${caller?.server_version}` },
    `${caller?.name} · ${caller?.role}`,
  );
  const page = id ? section?.item?.(Number(id), query) : section?.list(query);
  document.title = `${section?.title ?? "Not found"} · weldloop`;
  document.body.replaceChildren(
    h(
      "header",
      {},
      brand(),
      h("nav", {}, tabs),
      div("who", who, h("button", { onclick: signOut }, "Sign out")),
    ),
    outage,
    h("main", { class: "stack" }, page ?? empty("There is no such page.")),
  );
  scrollTo(0, 0);
}

function enter() {
  addEventListener("hashchange", showPage);
  showPage();
}

function showSignIn() {
  const secret = h("input", { type: "password", autocomplete: "current-password", autofocus: true });
  const keep = h("input", { type: "checkbox" });
  const problem = h("p", { class: "problem", role: "alert" });
  /** @param {string} text a token, or a whole credentials file */
  const submit = async (text) => {
    const token = (text.match(/"token":\s*"([0-9a-f]{64})"/) ?? text.match(/^\s*([0-9a-f]{64})\s*$/))?.[1];
    try {
      if (!token) throw new Refusal(0, "A token has 64 hexadecimal digits.");
      await signIn(token, keep.checked);
      enter();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      problem.textContent = sentence(error.message);
    }
  };
  /** @type {HTMLInputElement} */
  const file = h("input", {
    type: "file",
    onchange: async () => submit((await file.files?.[0]?.text()) ?? ""),
  });
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    submit(secret.value);
  };
  const command = h("code", {}, "weldloop token create NAME viewer -o FILE");
  document.body.replaceChildren(
    h(
      "form",
      { class: "panel sign-in", onsubmit },
      brand(),
      h("label", {}, "Token", secret),
      h("label", {}, "Or its credentials file", file),
      h("label", { class: "check" }, keep, "Stay signed in on this screen"),
      h("button", { class: "primary" }, "Sign in"),
      problem,
      h("p", { class: "hint" }, "An admin makes one with ", command),
    ),
  );
}

// A screen that starts before the server's database does must not wait for someone to sign it in again.
async function start() {
  try {
    (await resume()) ? enter() : showSignIn();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    document.body.replaceChildren(empty("Waiting for the server."));
    setTimeout(start, 3000);
  }
}

start();
