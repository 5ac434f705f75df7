// Releases: their lineage, one by itself, and two compared.
import { get, getAll, post } from "./api.js";
import { div, h, svg } from "./dom.js";
import { lineName, moment, percent, plain, sentence, words } from "./format.js";
import { dataPanel, gatePanel, trialsOf } from "./gate.js";
import { startRound } from "./jobs.js";
import { live } from "./live.js";
import { action, badge, facts, heading, link, notice, panel, releaseLink, table, toneOf } from "./widgets.js";

const SHOWN_RELEASES = 12;

/** Oldest first. The current release's forebears form the trunk. @type {(releases: Release[], current: number | null) => SVGElement} */
function lineage(releases, current) {
  const byId = new Map(releases.map((release) => [release.id, release]));
  const trunk = new Set();
  for (let id = current; id; id = byId.get(id)?.parent ?? null) trunk.add(id);
  const places = new Map(
    releases.map(({ id }, index) => [
      id,
      [50 + 104 * (releases.length - 1 - index), trunk.has(id) ? 28 : 84],
    ]),
  );
  const edges = releases.map(({ id, parent }) => {
    const [[x, y], [px, py]] = [places.get(id) ?? [], places.get(parent ?? 0) ?? []];
    return px && svg("path", { d: `M${px} ${py}C${px + 52} ${py} ${px + 52} ${y} ${px + 104} ${y}H${x}` });
  });
  const nodes = releases.map(({ id, state }) => {
    const [x, y] = places.get(id) ?? [];
    const name = state !== "idle" && svg("text", { class: "state", x, y: y + 38 }, words(state));
    return svg(
      "a",
      { href: `#/releases/${id}`, class: toneOf(state) },
      svg("circle", { cx: x, cy: y, r: 21 }),
      svg("text", { x, y }, id),
      name,
    );
  });
  const height = releases.every(({ id }) => trunk.has(id)) ? 78 : 134;
  return svg(
    "svg",
    { class: "lineage", width: 104 * releases.length, height, "aria-label": "Lineage" },
    edges,
    nodes,
  );
}

/** @type {(line: Line, before: string | null) => Promise<Content>} */
async function linePanel(line, before) {
  /** @type {Page<Release>} */
  const { items, next } = await get("releases", {
    group: line.group,
    task: line.task,
    limit: SHOWN_RELEASES,
    before,
  });
  return panel(
    [lineName(line), line.current_release && startRound(line)],
    items.length > 0 && div("scroll", lineage(items, line.current_release)),
    table(
      items,
      {
        Release: (release) => releaseLink(release.id),
        State: (release) => badge(release.state),
        Made: (release) => moment(release.created_at),
        From: (release) => (release.job ? link(`jobs/${release.job}`, `Round ${release.job}`) : "a file"),
        "Asked for by": (release) => release.requested_by,
        Model: (release) => h("code", {}, release.bundle.slice(0, 12)),
        Parent: ({ id, parent }) => parent && link(`releases/${id}?with=${parent}`, `Compare with ${parent}`),
      },
      "No releases yet. Add one with: weldloop release publish",
    ),
    next &&
      div("actions", h("a", { class: "button", href: `#/releases?line=${line.id}&before=${next}` }, "Older")),
  );
}

/** @type {(query: URLSearchParams) => Content} */
export function modelsPage(query) {
  const render = async () => {
    /** @type {Line[]} */
    const lines = (await getAll("lines")).reverse();
    const wanted = lines.filter((line) => !query.has("line") || String(line.id) === query.get("line"));
    return Promise.all(wanted.map((line) => linePanel(line, query.get("before"))));
  };
  return [heading("Models"), live(render, 5000)];
}

/** @type {(release: ReleaseDetails) => Content} */
function compareForm(release) {
  const other = h("input", {
    type: "number",
    min: 1,
    required: true,
    value: release.parent,
    "aria-label": "Other release",
  });
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    location.hash = `/releases/${release.id}?with=${other.value}`;
  };
  return h("form", { class: "actions", onsubmit }, h("button", {}, "Compare with"), other);
}

/** @type {(release: ReleaseDetails) => Content} */
function releaseActions(release) {
  const { id, group, task, state } = release;
  const rollOut = async () => (location.hash = `/rollouts/${(await post("rollouts", { release: id })).id}`);
  return [
    compareForm(release),
    state === "idle" &&
      action("Roll out", rollOut, { question: `Start a rollout of release ${id} to ${group}?` }),
    state === "current" &&
      action("Roll back", () => post("rollbacks", { group, task, release: id }), {
        question: `Take every cell of ${group} off release ${id}? It will never be offered again.`,
        tone: "danger",
      }),
  ];
}

/** @type {(id: number) => Content} */
export function releasePage(id) {
  return live(async () => {
    /** @type {ReleaseDetails} */
    const release = await get(`releases/${id}`);
    const origin = release.job ? link(`jobs/${release.job}`, `round ${release.job}`) : "a file";
    const parent = release.parent && [
      ", on top of ",
      link(`releases/${release.parent}`, `release ${release.parent}`),
    ];
    const about = [
      `${lineName(release)} · made ${moment(release.created_at)} from `,
      origin,
      parent,
      " · ",
      h("code", {}, release.bundle.slice(0, 12)),
    ];
    return [
      heading([`Release ${id}`, badge(release.state)], about, releaseActions(release)),
      div("notices", release.withdrawn_reason && notice("bad", sentence(release.withdrawn_reason))),
      gatePanel(release.report),
      div(
        "columns",
        dataPanel(release.lineage),
        panel(
          "Settings",
          facts(
            Object.entries(release.settings ?? {}).map(([section, values]) => [
              sentence(section),
              plain(values),
            ]),
          ),
        ),
      ),
    ];
  }, 5000);
}

/** @type {(id: number, other: number) => Content} */
export function comparisonPage(id, other) {
  const render = async () => {
    /** @type {[ReleaseDetails, ReleaseDetails, Page<Difference>]} */
    const [left, right, { items }] = await Promise.all([
      get(`releases/${id}`),
      get(`releases/${other}`),
      get(`releases/${id}/comparison`, { with: other }),
    ]);
    const conditions = [
      ...new Set([left, right].flatMap(({ report }) => trialsOf(report).map((trial) => trial.condition))),
    ];
    // A release that was another's rival has a score on the very same welds.
    const score = (/** @type {ReleaseDetails} */ release, /** @type {string} */ condition) => {
      const trials = [left, right]
        .sort((a, b) => b.id - a.id)
        .flatMap((gated) =>
          trialsOf(gated.report)
            .filter((trial) => trial.condition === condition)
            .flatMap((trial) => {
              const figures =
                gated === release
                  ? trial.candidate
                  : trial.rival_bundle === release.bundle
                    ? trial.rival
                    : null;
              return figures
                ? [
                    [
                      h("b", {}, percent(figures.balanced_accuracy ?? figures.error)),
                      h("small", {}, `round ${gated.job}, ${trial.side}`),
                    ],
                  ]
                : [];
            }),
        );
      return trials[0];
    };
    const figure = trialsOf(left.report ?? right.report)[0]?.error_name ?? "balanced accuracy";
    const differences = items.filter(
      ({ what }) => !/^(id|report|lineage\.(parent|job|losses))(\.|$)/.test(what),
    );
    const show = (/** @type {unknown} */ value, /** @type {string} */ what) =>
      what === "created_at"
        ? moment(String(value))
        : Array.isArray(value) && what.startsWith("lineage")
          ? `${value.length} in all`
          : plain(value);
    return [
      panel(
        [
          sentence(figure),
          h("small", {}, "as the gates measured it; figures of one round and side are from the same welds"),
        ],
        table(
          conditions,
          {
            Condition: (condition) => condition,
            [`#Release ${id}`]: (condition) => score(left, condition),
            [`#Release ${other}`]: (condition) => score(right, condition),
          },
          "Neither has been through the gate.",
        ),
      ),
      panel(
        "What differs",
        table(
          differences,
          {
            What: ({ what }) => sentence(words(what.replace("lineage.", ""))),
            [`Release ${id}`]: ({ what, left }) => show(left, what),
            [`Release ${other}`]: ({ what, right }) => show(right, what),
          },
          "Nothing.",
        ),
      ),
    ];
  };
  return [heading([releaseLink(id), " against ", releaseLink(other)]), live(render, 30000)];
}
