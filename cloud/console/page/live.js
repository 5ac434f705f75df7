// Parts of a page that keep themselves current, and say so plainly when they cannot.
import { Refusal } from "./api.js";
import { div, h, patch } from "./dom.js";
import { clock } from "./format.js";

export const outage = h("div", { class: "outage", role: "alert", hidden: true });

const refreshes = new EventTarget();
let heardAt = new Date();

/** Brings every live part up to date now. */
export const refresh = () => refreshes.dispatchEvent(new Event("refresh"));

/** @type {(region: HTMLElement, render: () => Promise<Content>) => Promise<void>} */
async function update(region, render) {
  try {
    patch(region, await render());
    heardAt = new Date();
    outage.hidden = true;
    region.classList.remove("old");
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (error.status >= 400 && error.status < 500) {
      patch(region, h("p", { class: "empty" }, `${error.message}.`));
    } else {
      outage.textContent = `${error.message} What you see is from ${clock(heardAt)}.`;
      outage.hidden = false;
      region.classList.add("old");
    }
  } finally {
    region.removeAttribute("aria-busy");
  }
}

/** Renders again and again for as long as it is on the page. @type {(render: () => Promise<Content>, everyMs?: number) => HTMLElement} */
export function live(render, everyMs = 2000) {
  const region = div("stack");
  region.setAttribute("aria-busy", "true");
  let wake = () => {};
  let asked = false;
  const onRefresh = () => {
    asked = true;
    wake();
  };
  const run = async () => {
    refreshes.addEventListener("refresh", onRefresh);
    do {
      const start = performance.now();
      asked = false;
      if (!document.hidden || !region.hasChildNodes()) await update(region, render);
      // A server that is slow to answer is asked less often.
      const pauseMs = Math.min(Math.max(everyMs, 4 * (performance.now() - start)), Math.max(everyMs, 15000));
      await new Promise((resolve) => {
        wake = () => resolve(null);
        setTimeout(wake, asked ? 0 : pauseMs);
      });
    } while (region.isConnected);
    refreshes.removeEventListener("refresh", onRefresh);
  };
  run();
  return region;
}

document.addEventListener("visibilitychange", refresh);
