// What an Aggregate does with the order that reaches it, and with the sample.
import { counted, withCommas } from "../format";
import type { PlanNode, Totals } from "../model";
import { Compared, StrategyReason, strategyClass, strategyWords } from "../ui/order";

export function mostOpen(totals: Totals): number {
  return Math.max(0, ...totals.open_groups);
}

/** Its height stands for all the groups. */
function OpenGroupsChart({ totals }: { totals: Totals }) {
  const counts = totals.open_groups;
  const groups = Math.max(totals.groups, mostOpen(totals));
  const steps = counts.map((count, row) => `V${groups - count}H${row + 1}`).join("");
  const line = `M0 ${groups - (counts[0] ?? 0)}${steps}`;
  return (
    <figure class="chart">
      <div class="chart-scale" aria-hidden="true">
        <span>{withCommas(groups)}</span>
        <span>0</span>
      </div>
      <svg
        viewBox={`0 0 ${Math.max(counts.length, 1)} ${Math.max(groups, 1)}`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`At most ${counted(mostOpen(totals), "group")} open`}
      >
        <path class="area" d={`${line}V${groups}H0z`} />
        <path class="line" d={line} />
      </svg>
      <figcaption>Groups open, as {counted(counts.length, "row")} of the sample arrive</figcaption>
    </figure>
  );
}

export function Outcome({ node, totals }: { node: PlanNode; totals: Totals | undefined }) {
  return (
    <section class={`panel outcome ${strategyClass(node)}`} data-outcome={node.name}>
      <div aria-live="polite">
        <p class="eyebrow">
          Aggregate <code>{node.name}</code>
        </p>
        <h2 class="strategy">{strategyWords(node)}</h2>
        <p class="strategy-why">
          <StrategyReason node={node} />
        </p>
      </div>
      {node.comparison && <Compared comparison={node.comparison} planned={node.group_by ?? []} />}
      {totals && (
        <div class="held">
          <p>
            <b class="figure">{withCommas(mostOpen(totals))}</b> of{" "}
            <span class="all-groups">{counted(totals.groups, "group")}</span> held at a time
          </p>
          <OpenGroupsChart totals={totals} />
        </div>
      )}
    </section>
  );
}
