// An operator's day in the console. tests/e2e/test_console.c sets the plant up, and keeps it welding.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { openConsole, signIn, visit } from "./browser.js";

const [operatorFile, viewerFile, hostileName] = process.argv.slice(2);
const { url, token } = JSON.parse(readFileSync(operatorFile, "utf8"));
const { browser, page, problems } = await openConsole(url, { viewport: { width: 1280, height: 1000 } });

const see = (text) => page.getByText(text).first().waitFor();
const follow = (name) => page.getByRole("link", { name, exact: true }).first().click();
const press = (name) => page.getByRole("main").getByRole("button", { name, exact: true }).click();
const answer = (name) => page.getByRole("dialog").getByRole("button", { name }).click();
const awaitState = (state) => page.locator("h1 .badge", { hasText: state }).waitFor();

async function step(name, run) {
  await run();
  assert.equal(await page.locator("main img, main script").count(), 0, "a name became markup");
  assert.deepEqual(problems, []);
  console.log(`passed: ${name}`);
}

/** For steps in which the browser itself must complain. */
const expectProblems = (pattern) => {
  assert.notEqual(problems.length, 0);
  problems.splice(0).forEach((problem) => assert.match(problem, pattern));
};

await step("a wrong token is turned away, and the right one let in", async () => {
  await page.getByLabel("Token").fill("0".repeat(64));
  await page.getByRole("button", { name: "Sign in" }).click();
  await see("The token is unknown");
  expectProblems(/401/);
  await signIn(page, token);
  await page.reload();
});

await step("the fleet shows a name that holds HTML as text, and what needs attention", async () => {
  const card = page.locator(".card.warn", { hasText: "below the group's floor" });
  assert.equal(await card.locator("h3").textContent(), hostileName);
  await card.click();
  await page.locator(".timeline polygon").first().waitFor({ state: "attached" });
  await see("labeler");
});

await step("a label is corrected by dragging along the timeline", async () => {
  await visit(page, "welds/7");
  const seamBands = page.locator(".bands").last().locator("rect.state-2");
  assert.equal(await seamBands.count(), 1);
  const box = await page.locator(".overlay").boundingBox();
  await page.mouse.move(box.x + 0.1 * box.width, box.y + 9);
  await page.mouse.down();
  await page.mouse.move(box.x + 0.12 * box.width, box.y + 9);
  await page.mouse.up();
  await page.getByLabel("The seam shows").selectOption("instability");
  await press("Correct the label");
  await see("from (s): 0.15; to (s): 0.18");
  await seamBands.nth(1).waitFor();
});

await step("a layer's heat map has its first row at the bottom, and air left clear", async () => {
  await visit(page, "welds?name=layer");
  await follow("layer");
  await see("peak 1,000 °C");
  const pixels = await page
    .locator("canvas")
    .evaluate((canvas) => [...canvas.getContext("2d").getImageData(0, 0, 3, 2).data]);
  assert.deepEqual(
    [pixels.slice(0, 4), pixels[11], pixels.slice(12, 16)],
    [[252, 246, 170, 255], 0, [28, 22, 84, 255]],
  );
});

await step("a round is started, and watched to its gate", async () => {
  await follow("Models");
  await press("Start a round");
  await awaitState("published");
  const row = page.getByRole("row", { name: /^c1\s*new/ });
  assert.match(await row.locator(".change").first().textContent(), /▲/);
  await follow("Release 2");
  await press("Compare with");
  await see("round 1, new");
});

await step("its rollout is paused, resumed and approved", async () => {
  await follow("Rollouts");
  await follow("Rollout 2");
  await see("Waiting for approval");
  await press("Pause");
  await press("Resume");
  await awaitState("shadow");
  await press("Approve");
  await answer("Approve");
  await awaitState("canary");
  await page.locator(".stat", { hasText: "It drives" }).getByText("1 of 1").waitFor();
  assert.equal(await page.locator(".chips").textContent(), hostileName);
});

await step("and rolled back, once that is confirmed", async () => {
  await press("Roll back");
  await answer("Cancel");
  await press("Roll back");
  await answer("Roll back");
  await awaitState("rolled back");
  await page.locator(".stat", { hasText: "It drives" }).getByText("0 of 1").waitFor();
  await visit(page, "audit?action=roll+back");
  assert.deepEqual(await page.locator("td:nth-child(2)").allTextContents(), ["lead"]);
});

await step("a screen that has lost the server says so", async () => {
  await visit(page, "cells");
  await page.context().setOffline(true);
  await see("The server cannot be reached");
  await page.context().setOffline(false);
  await page.getByRole("alert").waitFor({ state: "hidden" });
  expectProblems(/ERR_INTERNET_DISCONNECTED/);
});

await step(
  "one part's outage shows while others are current, and no refusal stops a part for good",
  async () => {
    const refuse = (pattern, status, error) =>
      page.route(pattern, (route) => route.fulfill({ status, json: { error } }));
    const awaitReply = (pattern) => page.waitForResponse(pattern);
    await visit(page, "cells/1");
    await refuse(/v1\/welds/, 429, "too many requests");
    await see("Too many requests. What you see is from");
    await awaitReply(/v1\/cells\/1/);
    await awaitReply(/v1\/cells\/1/);
    assert.ok(await page.getByRole("alert").isVisible());
    await page.unrouteAll();
    await refuse(/v1\/cells\/1/, 404, "there is no such cell");
    await see("there is no such cell");
    // The detached part ends at its next turn, which this brings forward.
    await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
    await page.unrouteAll();
    await see("Latest welds");
    await awaitReply(/v1\/welds/);
    expectProblems(/429|404/);
  },
);

await step("a quiet line's round shows however busy the others are", async () => {
  const busy = { id: 99, group: "busy", task: "melt-pool", state: "published" };
  await page.route(/v1\/jobs/, async (route) => {
    const { group, task } = Object.fromEntries(new URL(route.request().url()).searchParams);
    const quiet = { id: 7, group, task, state: "parked", reason: "it crashed" };
    await route.fulfill({ json: group ? { items: [quiet], next: null } : { items: [busy], next: 99 } });
  });
  await visit(page, "cells");
  await see("It crashed");
  await page.unrouteAll();
});

await step("units and small numbers read true", async () => {
  const shown = await page.evaluate(async () => {
    const { plain } = await import("./format.js");
    return plain({ speed_m_s: 0.7, speed_mm_s: 1200.5, spot_um: 100, rate: 3e-5 });
  });
  assert.equal(shown, "speed (m/s): 0.7; speed (mm/s): 1,200.5; spot (µm): 100; rate: 0.00003");
});

await step("a viewer sees every page, and can change nothing", async () => {
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByLabel("credentials file").setInputFiles(viewerFile);
  await see("screen · viewer");
  const paths = [
    "welds",
    "welds/1",
    "cells/1",
    "releases",
    "releases/1",
    "rollouts/2",
    "jobs",
    "jobs/1",
    "audit",
  ];
  for (const path of paths) {
    await visit(page, path);
    assert.equal(await page.locator("h1").count(), 1, path);
    for (const label of await page.locator("main button").allTextContents())
      assert.match(label, /^(Find|Zoom|Compare)/);
  }
});

await browser.close();
