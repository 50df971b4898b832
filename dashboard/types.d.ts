// What dashboard/queries returns. Times are ISO 8601.

type Child = Node | string | null | undefined | false | Child[];
type Attributes = Record<string, string | number | false | null | undefined>;

interface Route {
  path: string[];
  options: URLSearchParams;
}
type Ask = <Answer>(query: string, options?: Attributes) => Promise<Answer>;
/** Fetches what it needs, and returns how to draw that at a width. */
type View = (route: Route, ask: Ask) => Promise<{ title: string; draw: (width: number) => Child }>;
interface Column<Row> {
  title: string;
  cell: (row: Row) => Child;
  style?: string;
}

interface Counts {
  tasks: number;
  done: number;
  failed: number;
  canceled: number;
  running?: number;
}
interface Named {
  job: number;
  name: string | null;
  command?: string | null;
}

interface Job extends Counts, Named {
  application: string;
  owner: string;
  kind: string;
  state: string;
  parts: number;
  pending: number;
  running: number;
  held: number;
  suspended: number;
  started_by: number | null;
  submitted_at: string;
  ended_at: string | null;
  expected_end: string | null;
}
interface Part extends Counts, Named {
  part: number;
  kind: string;
  state: string;
  first_index: number;
  index_step: number;
  start: number;
  stop: number;
  width: number;
  end_position: number;
  /** The node of a DAG whose work it is. */
  node: number | null;
}
interface Attempt {
  part: number;
  position: number;
  attempt: number;
  host: string;
  cause: string;
  started_at: string | null;
  ended_at: string;
  wall_s: number | null;
}
interface TaskRange {
  part: number;
  first_position: number;
  end_position: number;
  state: string;
  cause: string | null;
  host: string | null;
  started_at: string | null;
  planned_host: string | null;
  planned_start: string | null;
  planned_finish: string | null;
}
interface Ending {
  cause: string;
  exit_code?: number | null;
  signal?: number | null;
  message?: string | null;
}

interface Overview {
  now: string;
  jobs: Job[];
  unfinished: number;
  step_s: number;
  fleet: { hosts: number; up: number; running: number; cores: number; busy_cores: number };
  pace: { ago: number; done: number; failed: number }[];
}
interface Run {
  now: string;
  job: Job | null;
  parts: Part[];
  edges: [number, number][];
  callees: (Named & { state: string })[];
  attempts: Attempt[];
  ranges: TaskRange[];
}
interface Log {
  stdout: string | null;
  stderr: string | null;
  stdout_size: number;
  stderr_size: number;
}
interface TaskDetails {
  now: string;
  part: Part | null;
  range: TaskRange | null;
  callees: Run["callees"];
  attempts: (Attempt &
    Ending & { stale: boolean; cpu_s: number | null; peak_memory: number | null; log: Log | null })[];
}
interface Failures {
  failed: number;
  sampled: number;
  groups: (Ending & {
    tasks: number;
    last_words: string | null;
    hosts: string[] | null;
    jobs: number[];
    examples: (Named & { part: number; position: number; index: number })[];
  })[];
}
interface Sample {
  at: string;
  busy_cores: number | null;
  load: number | null;
}
interface Host {
  name: string;
  owner: string;
  state: string;
  site: string | null;
  pool: string | null;
  cores: number;
  memory: number;
  gpus: number;
  busy_cores: number;
  load: number | null;
  problem: string | null;
  history: Sample[];
}
interface Allocation {
  allocation: number;
  batch_id: string | null;
  state: string;
  nodes: number;
  node_hours: number;
  started_at: string | null;
  ends_at: string | null;
  message: string | null;
}
interface Queue {
  name: string;
  host: string;
  system: string;
  partition: string | null;
  state: string;
  problem: string | null;
  nodes_total: number | null;
  nodes_busy: number | null;
  nodes_down: number | null;
  nodes_queued: number | null;
  wait_s: number | null;
  own_running: number;
  own_queued: number;
  node_hours: number;
  allocations: Allocation[];
}

/** A task, or a range of them, on a host from one time to another, in milliseconds. */
interface Stretch {
  part: Part;
  position: number;
  host: string;
  from: number;
  to: number;
  state: string;
  isPlan: boolean;
}
