// The API's replies, as far as the console reads them. docs/openapi.json has them in full.

type Content = Node | string | number | null | undefined | false | Content[];
type Plain = { [key: string]: unknown };

interface Page<Item> {
  items: Item[];
  next: number | null;
}

interface Caller {
  name: string;
  role: "viewer" | "operator" | "admin";
  server_version: string;
}

interface OfLine {
  id: number;
  group: string;
  task: string;
}

interface Line extends OfLine {
  current_release: number | null;
}

interface Cell extends OfLine {
  cell: string;
  state: string;
  release: number | null;
  shadow_release: number | null;
  pinned_release: number | null;
  accuracy: number | null;
  baseline_accuracy: number | null;
  scored_welds: number;
  backlog: number;
  severities: (number | null)[];
  attention: string[];
  watcher: number | null;
}

interface Agent extends OfLine {
  role: string;
  state: string;
  seen_at: string | null;
  running: string | null;
  waiting_records: number | null;
  dropped_records: number | null;
}

interface Weld extends OfLine {
  cell: string | null;
  name: string;
  part: string | null;
  work_order: string | null;
  condition: string;
  started_at: string;
  frames: number;
  release: number | null;
  status: string;
  reason: string | null;
  purpose: string | null;
  worst_state: string | null;
  accuracy: number | null;
  alarm_count: number | null;
}

interface Stretch {
  state: string | null;
  from_s?: number;
  to_s?: number;
  from_mm?: number;
  to_mm?: number;
}

interface WeldDetails extends Weld {
  labels: [number, string | null][] | null;
  summary: (Plain & { score?: { [figure: string]: number | null } | null }) | null;
  corrections: { author: string; at: string; stretches: Stretch[] }[];
}

interface Samples {
  weld: string;
  condition: string;
  fields: [string, number][];
  records: number;
  first: number;
  stride: number;
  time_us: number[];
  values: { [field: string]: (number | null)[] };
}

interface LatestSamples {
  age_s: number | null;
  samples: Samples | null;
}

type Figures = { [figure: string]: number | null };

interface Trial {
  welds: number;
  frames: number;
  evidence: string;
  rival_bundle: string;
  majority_accuracy?: number | null;
  baseline_error?: number | null;
  error_name?: string;
  candidate: Figures;
  rival: Figures;
}

interface Report {
  new: { [condition: string]: Trial };
  prior: { [condition: string]: Trial };
  objections: string[];
  lineage: Plain;
}

interface Release extends OfLine {
  bundle: string;
  parent: number | null;
  job: number | null;
  requested_by: string;
  created_at: string;
  state: string;
  withdrawn_reason: string | null;
}

interface ReleaseDetails extends Release {
  settings: { schema?: { classes?: string[]; rate_hz?: number }; alarm?: { threshold?: number } };
  lineage: Plain | null;
  report: Report | null;
}

interface Difference {
  what: string;
  left: unknown;
  right: unknown;
}

interface Job extends OfLine {
  state: string;
  requested_by: string;
  attempt: number;
  stage: string | null;
  progress: number | null;
  reason: string | null;
  release: number | null;
  created_at: string;
  ended_at: string | null;
}

interface JobDetails extends Job {
  report: Report | null;
}

interface Rollout extends OfLine {
  release: number;
  from_release: number | null;
  stage: string;
  wave: number;
  paused: boolean;
  reason: string | null;
  created_at: string;
  ended_at: string | null;
}

interface RolloutDetails extends Rollout {
  evidence: Figures | null;
  cells: { cell: string; wave: number }[];
}

interface AuditEntry {
  id: number;
  at: string;
  actor: string;
  action: string;
  detail: Plain | null;
}
