// What there is to say before a node is chosen.
import type { Plan } from "../model";
import { Reason, StrategyReason, strategyClass, strategyWords, Verdict } from "../ui/order";
import { NodeLink } from "./rewrites";

export function Overview({ plan, onSelect }: { plan: Plan; onSelect: (name: string) => void }) {
  const losses = plan.nodes.filter(({ effect }) => effect.kind === "drops");
  const aggregates = plan.nodes.filter(({ strategy }) => strategy);
  return (
    <>
      <p class="hint">Choose a node in the graph to see its schema and its first rows.</p>
      <h3 class="eyebrow">Where order is lost</h3>
      {losses.length === 0 && <p class="muted">No node drops an order.</p>}
      <ul class="entries">
        {losses.map(({ name, effect }) => (
          <li key={name}>
            <div class="entry-head">
              <Verdict effect={effect} />
              <NodeLink name={name} onSelect={onSelect} />
            </div>
            <Reason effect={effect} />
          </li>
        ))}
      </ul>
      {aggregates.length > 0 && <h3 class="eyebrow">Aggregates</h3>}
      <ul class="entries">
        {aggregates.map((node) => (
          <li key={node.name} class={strategyClass(node)}>
            <div class="entry-head">
              <b class="strategy">{strategyWords(node)}</b>
              <NodeLink name={node.name} onSelect={onSelect} />
            </div>
            <p>
              <StrategyReason node={node} />
            </p>
          </li>
        ))}
      </ul>
    </>
  );
}
