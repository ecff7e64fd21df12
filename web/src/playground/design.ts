// What the playground's controls are set to.

export const FIELDS = ["department", "day", "region"] as const;
export type Field = (typeof FIELDS)[number];

export const OPTIONS = {
  files: ["one", "glob", "regex", "paths"],
  data: ["sorted", "shuffled"],
  onUnsorted: ["warn", "error"],
  correlationKey: ["none", ...FIELDS],
  does: ["filter", "emit", "distinct"],
  emits: [...FIELDS, "amount", "new field"],
  body: ["filters rows", "writes department"],
  inputs: ["two, sorted alike", "one"],
  joinsOn: ["equal keys", "a range"],
  strategy: ["auto", "streaming", "hash"],
  totals: ["over all files", "for each file"],
} as const;
type Option<Name extends keyof typeof OPTIONS> = (typeof OPTIONS)[Name][number];

export interface SourceDesign {
  sortOrder: Field[];
  files: Option<"files">;
  data: Option<"data">;
  onUnsorted: Option<"onUnsorted">;
  correlationKey: Option<"correlationKey">;
}

export type StageSettings =
  | { type: "transform"; does: Option<"does">; emits: Option<"emits"> }
  | { type: "composition"; body: Option<"body"> }
  | { type: "merge"; inputs: Option<"inputs"> }
  | { type: "combine"; joinsOn: Option<"joinsOn"> }
  | { type: "sort"; by: Field[] }
  | { type: "route" | "reshape" | "cull" };

export type StageDesign = StageSettings & { name: string };

export interface AggregateDesign {
  groupBy: Field[];
  strategy: Option<"strategy">;
  totals: Option<"totals">;
}

export interface Design {
  source: SourceDesign;
  stages: StageDesign[];
  aggregate: AggregateDesign;
}

export const SOURCE_NAME = "sales";
export const AGGREGATE_NAME = "totals";

export const NEW_STAGES: StageSettings[] = [
  { type: "transform", does: "filter", emits: "department" },
  { type: "route" },
  { type: "composition", body: "filters rows" },
  { type: "merge", inputs: "two, sorted alike" },
  { type: "combine", joinsOn: "equal keys" },
  { type: "reshape" },
  { type: "cull" },
  { type: "sort", by: ["department"] },
];

export const FIRST_DESIGN: Design = {
  source: {
    sortOrder: ["department", "day"],
    files: "one",
    data: "sorted",
    onUnsorted: "warn",
    correlationKey: "none",
  },
  stages: [{ type: "transform", name: "transform_1", does: "filter", emits: "department" }],
  aggregate: { groupBy: ["department"], strategy: "auto", totals: "over all files" },
};

export function withStage(stages: StageDesign[], settings: StageSettings): StageDesign[] {
  const taken = new Set(stages.map(({ name }) => name));
  let number = 1;
  while (taken.has(`${settings.type}_${number}`)) ++number;
  return [...stages, { ...settings, name: `${settings.type}_${number}` }];
}

export function moved(stages: StageDesign[], from: number, to: number): StageDesign[] {
  return stages.toSpliced(from, 1).toSpliced(to, 0, ...stages.slice(from, from + 1));
}
