// Prints the median milliseconds from a click to each page with all its data, as JSON.
import { readFileSync } from "node:fs";
import { openConsole, signIn, visit } from "./browser.js";

const [credentialsFile, ...paths] = process.argv.slice(2);
const { url, token } = JSON.parse(readFileSync(credentialsFile, "utf8"));
const { browser, page, problems } = await openConsole(url, { viewport: { width: 1920, height: 1080 } });
await signIn(page, token);
const medians = {};
for (const path of paths) {
  const times = [];
  while (times.length < 5) {
    await visit(page, "nowhere");
    const start = performance.now();
    await visit(page, path);
    times.push(performance.now() - start);
  }
  medians[path] = Math.round(times.sort((a, b) => a - b)[2]);
}
await browser.close();
if (problems.length) throw new Error(problems.join("\n"));
console.log(JSON.stringify(medians));
