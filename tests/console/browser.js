// Chromium, signed in to the console that the command line names, with a list of all that went wrong in it.
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

export async function openConsole(url, pageOptions = {}) {
  const browser = await chromium.launch({
    executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-gpu", "--disable-quic"],
  });
  const page = await browser.newPage({ ignoreHTTPSErrors: true, ...pageOptions });
  page.setDefaultTimeout(60000);
  const problems = [];
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on("request", (request) => request.url().startsWith(url) || problems.push(`fetched ${request.url()}`));
  await page.goto(url);
  return { browser, page, problems };
}

export async function signIn(page, token) {
  await page.getByLabel("Token").fill(token);
  await page.getByRole("button", { name: "Sign in" }).click();
  await page.getByRole("button", { name: "Sign out" }).waitFor();
}

/** Returns once every part of the page has its data. */
export async function visit(page, path) {
  await page.evaluate(async (hash) => {
    const changed = new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
    location.hash = hash;
    await changed;
    do await new Promise(requestAnimationFrame);
    while (document.querySelector("[aria-busy]"));
  }, `/${path}`);
}
