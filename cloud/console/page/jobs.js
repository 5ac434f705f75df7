// Learning rounds: the queue, and one round as it runs.
import { get, post } from "./api.js";
import { div } from "./dom.js";
import { lineName, moment, NONE, number, sentence } from "./format.js";
import { dataPanel, gatePanel } from "./gate.js";
import { live } from "./live.js";
import {
  action,
  badge,
  heading,
  link,
  meter,
  notice,
  pagedList,
  releaseLink,
  stat,
  table,
  toneOf,
} from "./widgets.js";

/** @type {(line: Line) => Content} */
export function startRound({ group, task }) {
  return action(
    "Start a round",
    async () => (location.hash = `/jobs/${(await post("jobs", { group, task })).id}`),
  );
}

/** @type {(job: Job) => string} */
const duration = (job) =>
  job.ended_at ? `${number((Date.parse(job.ended_at) - Date.parse(job.created_at)) / 1000, 1)} s` : NONE;

/** @type {(job: Job) => Content} */
const progress = (job) => div("progress", sentence(job.stage ?? "starting"), meter(job.progress ?? 0));

/** @type {(query: URLSearchParams) => Content} */
export function jobsPage(query) {
  const show = (/** @type {Job[]} */ jobs) =>
    table(jobs, {
      Job: (job) => link(`jobs/${job.id}`, `Round ${job.id}`),
      Group: lineName,
      State: (job) => badge(job.state),
      "Asked for by": (job) => job.requested_by,
      Queued: (job) => moment(job.created_at),
      "#Took": duration,
      Outcome: (job) => (job.state === "running" ? progress(job) : (job.reason ?? releaseLink(job.release))),
    });
  return [heading("Jobs", "Each is one round: prune, replay, fit and gate."), pagedList("jobs", query, show)];
}

/** @type {(id: number) => Content} */
export function jobPage(id) {
  return live(async () => {
    /** @type {JobDetails} */
    const job = await get(`jobs/${id}`);
    /** @type {Page<Rollout>} */
    const rollouts = job.release ? await get("rollouts", { release: job.release }) : { items: [] };
    const [rollout] = rollouts.items;
    const actions = [
      !job.ended_at &&
        action("Cancel round", () => post(`jobs/${id}/cancel`), {
          question: `Stop round ${id}?`,
          tone: "danger",
        }),
      ["failed", "parked", "cancelled"].includes(job.state) &&
        action("Retry", () => post(`jobs/${id}/retry`)),
    ];
    return [
      heading(
        [`Round ${id}`, badge(job.state)],
        `${lineName(job)} · asked for by ${job.requested_by}`,
        actions,
      ),
      div(
        "notices",
        job.state === "running" && notice("busy", progress(job)),
        job.state === "queued" && notice("busy", "Waiting for a trainer."),
        job.reason && !job.report && notice(toneOf(job.state), sentence(job.reason)),
      ),
      div(
        "stats",
        stat("Took", duration(job), `queued ${moment(job.created_at)}; attempt ${job.attempt}`),
        stat("Published", releaseLink(job.release), job.state === "rejected" && "the gate said no"),
        stat(
          "Rollout",
          rollout ? link(`rollouts/${rollout.id}`, `Rollout ${rollout.id}`) : NONE,
          rollout && badge(rollout.stage),
        ),
      ),
      gatePanel(job.report),
      dataPanel(job.report?.lineage),
    ];
  }, 500);
}
