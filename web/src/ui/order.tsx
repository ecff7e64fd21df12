// An order, what a node does to it, and what an Aggregate makes of it.
import { capitalised, counted, keyText } from "../format";
import type { Comparison, Effect, Ordered, PlanNode } from "../model";
import { Icon } from "./icon";

export const EFFECT_WORDS: Record<Effect["kind"], string> = {
  keeps: "Keeps the order",
  drops: "Drops the order",
  adds: "Adds an order",
  none: "No order",
};

/** The class of a line: solid, double or dashed. */
export function lineOf({ order, per_file }: Ordered): "ordered" | "per-file" | "unordered" {
  if (order.length === 0) return "unordered";
  return per_file ? "per-file" : "ordered";
}

export function orderText({ order, per_file }: Ordered): string {
  if (order.length === 0) return "no order";
  return order.map(keyText).join(", ") + (per_file ? " in each file" : "");
}

/** The planner's words, with what it put in backticks as code. */
export function Prose({ text }: { text: string }) {
  return (
    <>{text.split("`").map((part, i) => (i % 2 === 1 ? <code key={i}>{part}</code> : part))}</>
  );
}

export function Verdict({ effect }: { effect: Effect }) {
  return (
    <span class={`verdict ${effect.kind}`}>
      <Icon name={effect.kind} />
      {EFFECT_WORDS[effect.kind]}
    </span>
  );
}

export function Reason({ effect }: { effect: Effect }) {
  return (
    <div class="reason">
      <p>
        It <Prose text={effect.why} />.{effect.joins_files && " The files become one stream here."}
      </p>
      {effect.fix && (
        <p class="fix">
          <b>Fix:</b> <Prose text={effect.fix} />.
        </p>
      )}
    </div>
  );
}

export function strategyWords(node: PlanNode): string {
  if (node.refused) return "Cannot stream";
  return node.strategy === "streaming" ? "Streaming" : "Hash";
}

export function strategyClass(node: PlanNode): string {
  return node.refused ? "refused" : (node.strategy ?? "");
}

export function StrategyReason({ node }: { node: PlanNode }) {
  return <Prose text={`${capitalised(node.strategy_why ?? "")}.`} />;
}

/** The front of the order, above the fields that it was compared with. */
export function Compared({ comparison, planned }: { comparison: Comparison; planned: string[] }) {
  const { order, fields, group_by } = comparison;
  const front = Array.from({ length: fields }, (_, i) => order[i]);
  const chip = (text: string) => (
    <span key={text} class="chip">
      {text}
    </span>
  );
  return (
    <div class="compared">
      <dl>
        <dt>Order</dt>
        <dd>
          {fields > 0 && (
            <span class="bracket prefix">
              {front.map((key, i) =>
                key ? (
                  chip(keyText(key))
                ) : (
                  <span key={i} class="chip lacking">
                    none
                  </span>
                ),
              )}
            </span>
          )}
          {order.slice(fields).map((key) => chip(keyText(key)))}
          {fields === 0 && order.length === 0 && <span class="muted">none</span>}
        </dd>
        <dt>group_by</dt>
        <dd>
          {fields > 0 ? (
            <span class="bracket">{group_by.map(chip)}</span>
          ) : (
            <span class="muted">none</span>
          )}
        </dd>
      </dl>
      <p class="hint">
        {fields === 0
          ? "There is nothing to compare."
          : `Compared: the first ${fields === 1 ? "field" : counted(fields, "field")} of the order.`}
        {planned.join() !== group_by.join() && ` The plan groups by ${planned.join(", ")}.`}
      </p>
    </div>
  );
}
