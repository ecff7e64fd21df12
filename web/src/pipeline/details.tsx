// All about one node.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { byteSize, counted, duration, typeTitle, withCommas } from "../format";
import type { Plan, PlanNode, Start } from "../model";
import { useAnswer } from "../server";
import { Choice, IconButton } from "../ui/controls";
import { Diagnostics } from "../ui/diagnostics";
import { Icon } from "../ui/icon";
import {
  Compared,
  orderText,
  Reason,
  StrategyReason,
  strategyClass,
  strategyWords,
  Verdict,
} from "../ui/order";
import { Rows } from "../ui/rows";
import { stagesText } from "./facts";
import { RewriteList } from "./rewrites";

/** Which pipeline is on show: the file after so many saves, or YAML that was typed over it. */
export interface Shown {
  start: Start;
  saves: number;
  draft: string | undefined;
}

const MAIN_PORT = "main";

export function BodiesNotice({ onRun }: { onRun: () => void }) {
  return (
    <p class="notice">
      <span>This runs the pipeline's function bodies, which are Python code.</span>
      <button type="button" class="button" onClick={onRun}>
        Run them
      </button>
    </p>
  );
}

/** Whether the node is a Source whose read leaves out rows or columns. */
function readsPart({ filters, skips }: PlanNode): boolean {
  return Boolean(filters?.length || skips?.length);
}

function FirstRows(props: { at: string; asRead: boolean; shown: Shown }) {
  const { at, asRead } = props;
  const { start, saves, draft } = props.shown;
  const [runBodies, setRunBodies] = useState(false);
  const question = { yaml: draft, at, as_read: asRead, run_bodies: runBodies };
  const asked = useAnswer("peek", start.kind === "served" ? question : undefined, {
    version: saves,
  });
  const answer =
    start.kind === "report"
      ? new Map(Object.entries(asRead ? start.reads : start.samples)).get(at)
      : asked.answer;
  if (asked.pending) {
    return (
      <p class="muted" aria-busy="true">
        Reading…
      </p>
    );
  }
  if (!answer) {
    return (
      <p class="muted">
        This file holds no rows of this node. <code>headrace peek</code> shows them.
      </p>
    );
  }
  return (
    <>
      {answer.needs_bodies && <BodiesNotice onRun={() => setRunBodies(true)} />}
      {answer.sample && <Rows sample={answer.sample} />}
      {answer.sample && asRead && (
        <p class="hint">
          This is what the read gives, after its filters and skips. <b>As written</b> shows all.
        </p>
      )}
      <Diagnostics all={answer.diagnostics} />
    </>
  );
}

function Part({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section data-part={title}>
      <h3 class="eyebrow">{title}</h3>
      {children}
    </section>
  );
}

function Pairs({ pairs }: { pairs: [string, string | undefined | false][] }) {
  return (
    <dl class="pairs">
      {pairs.map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

function Output({ node, shown }: { node: PlanNode; shown: Shown }) {
  const [chosen, setChosen] = useState<string>();
  const labelOf = ({ name }: { name: string }) => name || MAIN_PORT;
  const port = node.ports.find((each) => labelOf(each) === chosen) ?? node.ports[0];
  if (!port) return null;
  const at = port.name && node.ports.length > 1 ? `${node.name}.${port.name}` : node.name;
  return (
    <>
      <Part title="First rows">
        {node.ports.length > 1 && (
          <Choice
            label="Output"
            options={node.ports.map(labelOf)}
            value={labelOf(port)}
            onChange={setChosen}
          />
        )}
        {/* Leave to run bodies ends with the version of the file that it was given for. */}
        <FirstRows key={`${shown.saves} ${at}`} at={at} asRead={readsPart(node)} shown={shown} />
      </Part>
      <Part title="Schema">
        <div class="schema">
          <Pairs pairs={port.schema.map(({ name, type }) => [name, type])} />
        </div>
      </Part>
    </>
  );
}

export function Details(props: { node: PlanNode; plan: Plan; shown: Shown; onClose: () => void }) {
  const { node, plan } = props;
  const rewrites = plan.rewrites.filter((each) => each.node === node.name);
  const skippedFiles = node.skipped_files?.length ?? 0;
  return (
    <div class="details">
      <header class="node-head">
        <span class="badge">
          <Icon name={node.type} />
        </span>
        <h2>{node.name}</h2>
        <small>
          {typeTitle(node.type)} · {stagesText(node, plan)}
        </small>
        <IconButton icon="drops" label="Back to the overview" onClick={props.onClose} />
      </header>
      <Part title="Order">
        <p class="entry-head">
          <Verdict effect={node.effect} />
          {node.order.length > 0 && <b>{orderText(node)}</b>}
        </p>
        <Reason effect={node.effect} />
      </Part>
      {(node.comparison || node.strategy) && (
        <Part title="Strategy">
          <div class={strategyClass(node)}>
            <p>
              <b class="strategy">{strategyWords(node)}.</b> <StrategyReason node={node} />
            </p>
            {node.comparison && (
              <Compared comparison={node.comparison} planned={node.group_by ?? []} />
            )}
          </div>
        </Part>
      )}
      {node.reads && (
        <Part title="The read">
          <Pairs
            pairs={[
              ["Builds", node.reads.join(", ") || "no values"],
              ["Skips", node.skips?.join(", ") || "no column"],
              ["Filters", node.filters?.join("; ")],
              ["Files", `${node.files}${skippedFiles > 0 ? `, and skips ${skippedFiles}` : ""}`],
            ]}
          />
        </Part>
      )}
      {node.rows_in !== undefined && (
        <Part title="Measured">
          <Pairs
            pairs={[
              ["Rows", `${counted(node.rows_in, "row")} in, ${withCommas(node.rows_out ?? 0)} out`],
              ["Busy", duration(node.busy_seconds ?? 0)],
              ["Spilled", !!node.bytes_spilled && byteSize(node.bytes_spilled)],
            ]}
          />
          {Object.entries(node.rows_dropped_for ?? {}).map(([author, rows]) => (
            <p key={author} class="hint">
              The filter of <code>{author}</code> runs here, and drops {counted(rows, "row")}.
            </p>
          ))}
        </Part>
      )}
      <Output node={node} shown={props.shown} />
      {node.actions.length > 0 && (
        <Part title="Steps">
          <pre class="actions">{node.actions.join("\n")}</pre>
        </Part>
      )}
      {rewrites.length > 0 && (
        <Part title="Rewrites">
          <RewriteList rewrites={rewrites} />
        </Part>
      )}
    </div>
  );
}
