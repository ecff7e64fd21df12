// The few lines that a node or an edge shows in the graph.
import { capitalised, counted, crossingText, duration } from "../format";
import { type Edge, type Plan, type PlanNode, rowsOn } from "../model";
import { orderText, strategyWords } from "../ui/order";

export interface Fact {
  icon: string;
  text: string;
  tone?: "drops" | "keeps";
}

export function factsOf(node: PlanNode, plan: Plan): Fact[] {
  const facts: Fact[] = [];
  const add = (icon: string, text: string, tone?: Fact["tone"]) => facts.push({ icon, text, tone });
  if (node.strategy) {
    const keys = node.group_by?.length ? ` by ${node.group_by.join(", ")}` : "";
    const streams = node.strategy === "streaming";
    add("aggregate", strategyWords(node) + keys, streams ? "keeps" : undefined);
  }
  if (node.effect.kind === "drops") add("drops", "Order lost here", "drops");
  if (node.skips?.length) add("skip", `Skips ${node.skips.join(", ")}`);
  if (node.skipped_files?.length)
    add("skip", `Skips ${counted(node.skipped_files.length, "file")}`);
  if (node.filters?.length) add("transform", node.filters.join("; "));
  const crossings = plan.crossings.filter((each) => each.node === node.name).map(crossingText);
  for (const text of [...new Set(crossings)].slice(0, 2)) add("crossing", capitalised(text));
  const rewrites = plan.rewrites.filter((each) => each.node === node.name);
  const declined = rewrites.filter(({ applied }) => !applied).length;
  if (rewrites.length > declined) {
    const rest = declined > 0 ? `, ${declined} declined` : "";
    add("rewrite", counted(rewrites.length - declined, "rewrite") + rest);
  } else if (declined > 0) add("rewrite", `${counted(declined, "rewrite")} declined`);
  if (node.busy_seconds !== undefined) add("measure", `Busy ${duration(node.busy_seconds)}`);
  return facts;
}

export function stagesText(node: PlanNode, plan: Plan): string {
  const ids = plan.stages.filter(({ steps }) => steps.includes(node.name)).map(({ id }) => id);
  if (ids.length === 0) return node.type === "composition" ? "inlined" : "not run";
  return `stage ${ids.length > 2 ? `${ids[0]} … ${ids.at(-1)}` : ids.join(" → ")}`;
}

export interface EdgeLabel {
  order: string;
  /** The port and the rows. */
  detail: string;
  rows: number | undefined;
}

export function labelOf(edge: Edge, from: PlanNode | undefined): EdgeLabel {
  const rows = rowsOn(edge, from);
  return {
    order: edge.order.length > 0 ? `by ${orderText(edge)}` : "",
    detail: [edge.port, rows !== undefined && counted(rows, "row")].filter(Boolean).join(" · "),
    rows,
  };
}
