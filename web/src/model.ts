// What the planner says. src/explore/view.cpp writes these shapes, most of which are those of
// `headrace explain --format json`. The page draws them, and works out no order of its own.

export interface SortKey {
  field: string;
  order: "asc" | "desc";
}

export interface Ordered {
  order: SortKey[];
  per_file: boolean;
}

export interface Column {
  name: string;
  type: string;
}

export interface Effect {
  kind: "none" | "keeps" | "drops" | "adds";
  why: string;
  fix: string;
  joins_files: boolean;
}

/** The order that reaches an Aggregate. Its first `fields` keys are compared with `group_by`. */
export interface Comparison extends Ordered {
  fields: number;
  group_by: string[];
}

export interface PlanNode extends Ordered {
  name: string;
  type: string;
  inside?: string;
  effect: Effect;
  ports: { name: string; schema: Column[] }[];
  actions: string[];

  reads?: string[];
  skips?: string[];
  filters?: string[];
  files?: number;
  skipped_files?: string[];

  strategy?: "streaming" | "hash";
  strategy_why?: string;
  group_by?: string[];
  comparison?: Comparison;
  /** It must stream and cannot, so the pipeline does not run. */
  refused?: boolean;

  rows_in?: number;
  rows_out?: number;
  rows_by_port?: Record<string, number>;
  /** By the later node whose filter runs in this one. */
  rows_dropped_for?: Record<string, number>;
  busy_seconds?: number;
  bytes_spilled?: number;
}

export interface Edge extends Ordered {
  from: string;
  port: string;
  to: string;
}

/** Of a stage or a crossing that was measured. */
export interface Volume {
  seconds: number;
  rows: number;
  bytes: number;
  bytes_spilled: number;
  pieces: number;
  rows_per_piece: { min: number; mean: number; max: number; skew: number };
}

export interface Stage extends Partial<Volume> {
  id: number;
  steps: string[];
  width: number;
  width_why?: string;
}

export interface Crossing extends Partial<Volume> {
  from: number;
  to: number;
  kind: string;
  keys: string[];
  node: string;
}

export interface Rewrite {
  rule: string;
  node: string;
  applied: boolean;
  why: string;
  advice?: string;
}

export interface RunTotals {
  running_seconds: number;
  peak_memory: number;
  bytes_spilled: number;
  dead_letters: number;
  restarts: number;
}

export interface Plan {
  nodes: PlanNode[];
  edges: Edge[];
  stages: Stage[];
  crossings: Crossing[];
  rewrites: Rewrite[];
  run?: RunTotals;
}

export interface Sample {
  columns: Column[];
  rows: (string | null)[][];
  total: number;
  whole: boolean;
  partial_nodes: string[];
  dead_letters: number;
}

export interface Diagnostic {
  severity: "error" | "warning";
  code: string;
  /** As the command line prints it. */
  text: string;
  line?: number;
}

export interface Answer {
  diagnostics: Diagnostic[];
  /** Nothing was run, as it would call a function body. */
  needs_bodies?: boolean;
}

/** What an Aggregate did with the sample. */
export interface Totals {
  node: string;
  open_groups: number[];
  groups: number;
  sample: Sample;
}

export interface Plans extends Answer {
  yaml?: string;
  as_run?: Plan;
  as_written?: Plan;
}

export interface Peeked extends Answer {
  sample?: Sample;
}

/**
 * Without `yaml`, a question is about the opened file. With `as_read`, a Source's rows are filtered
 * and narrowed as in the plan that is run.
 */
export interface Questions {
  play: [{ yaml: string }, Answer & { plan?: Plan; totals?: Totals[] }];
  plan: [{ yaml?: string }, Plans];
  measure: [{ yaml?: string; rewrite: boolean; run_bodies: boolean }, Answer & { plan?: Plan }];
  peek: [{ yaml?: string; at: string; as_read: boolean; run_bodies: boolean }, Peeked];
}

/** What the HTML itself holds. `reads` are the samples with `as_read`. */
export type Start = { pipeline: string; rewrite: boolean } & (
  | { kind: "served" }
  | { kind: "report"; plans: Plans; samples: Record<string, Peeked>; reads: Record<string, Peeked> }
);

/** The rows that were measured on an edge. */
export function rowsOn(edge: Edge, from: PlanNode | undefined): number | undefined {
  return from?.rows_by_port ? from.rows_by_port[edge.port] : from?.rows_out;
}
