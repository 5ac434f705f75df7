// Parts of a page that keep themselves current, and say so plainly when they cannot.
import { Refusal } from "./api.js";
import { div, h, patch } from "./dom.js";
import { clock, sentence } from "./format.js";

const TOO_MANY_REQUESTS = 429;

export const outage = h("div", { class: "outage", role: "alert", hidden: true });

const refreshes = new EventTarget();

/** Brings every live part up to date now. */
export const refresh = () => refreshes.dispatchEvent(new Event("refresh"));

/** Whether asking again would get the same answer. @type {(refusal: Refusal) => boolean} */
const isFinal = ({ status }) => status >= 400 && status < 500 && status !== TOO_MANY_REQUESTS;

/** False if the region is left as it was. @type {(region: HTMLElement, render: () => Promise<Content>, heardAt: Date) => Promise<boolean>} */
async function update(region, render, heardAt) {
  let current = true;
  try {
    patch(region, await render());
  } catch (error) {
    if (error instanceof Refusal && isFinal(error))
      patch(region, h("p", { class: "empty" }, `${error.message}.`));
    else {
      if (!(error instanceof Refusal)) reportError(error);
      const cause = error instanceof Refusal ? error.message : "This page has failed";
      outage.textContent = `${sentence(cause).replace(/\.$/, "")}. What you see is from ${clock(heardAt)}.`;
      current = false;
    }
  }
  region.classList.toggle("old", !current);
  region.removeAttribute("aria-busy");
  outage.hidden = !document.querySelector(".old");
  return current;
}

/** Renders again and again for as long as it is on the page. @type {(render: () => Promise<Content>, everyMs?: number) => HTMLElement} */
export function live(render, everyMs = 2000) {
  const region = div("stack");
  region.setAttribute("aria-busy", "true");
  let wake = () => {};
  let asked = false;
  let heardAt = new Date();
  const onRefresh = () => {
    asked = true;
    wake();
  };
  const run = async () => {
    refreshes.addEventListener("refresh", onRefresh);
    do {
      const start = performance.now();
      asked = false;
      const watched = !document.hidden || !region.hasChildNodes();
      if (watched && (await update(region, render, heardAt))) heardAt = new Date();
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
