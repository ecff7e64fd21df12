// The plan cut at its crossings, with time and skew once it is measured.
import { byteSize, counted, crossingText, duration, percent, withCommas } from "../format";
import type { Crossing, Plan, RunTotals, Stage } from "../model";
import { Icon } from "../ui/icon";
import { Prose } from "../ui/order";
import { NodeLink } from "./rewrites";

function spilled(bytes: number | undefined): string {
  return bytes ? `, spilled ${byteSize(bytes)}` : "";
}

function Run({ run }: { run: RunTotals }) {
  const figures = [
    ["Ran in", duration(run.running_seconds)],
    ["Peak memory", byteSize(run.peak_memory)],
    ["Spilled", byteSize(run.bytes_spilled)],
    ...(run.dead_letters > 0 ? [["Dead letters", withCommas(run.dead_letters)]] : []),
    ...(run.restarts > 0 ? [["Restarts", withCommas(run.restarts)]] : []),
  ];
  return (
    <dl class="figures">
      {figures.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function Measured({ stage, allSeconds }: { stage: Stage; allSeconds: number }) {
  const { seconds, pieces, rows_per_piece: sizes } = stage;
  if (seconds === undefined || pieces === undefined || !sizes) return null;
  const range = pieces > 1 ? `${withCommas(sizes.min)} to ` : "";
  return (
    <div class="measured">
      <span>Time</span>
      <span class="bar">
        <i style={{ width: percent(seconds, allSeconds) }} />
      </span>
      <b>{duration(seconds)}</b>
      <span>Skew</span>
      <span class="bar spread" title="The smallest, the mean and the largest piece">
        <i style={{ left: percent(sizes.min, sizes.max) }} />
        <u style={{ left: percent(sizes.mean, sizes.max) }} />
      </span>
      <b>{sizes.skew.toFixed(1)}×</b>
      <p class="hint">
        {pieces === 0
          ? "No rows"
          : `${counted(pieces, "piece")} of ${range}${counted(sizes.max, "row")}`}
        {spilled(stage.bytes_spilled)}
      </p>
    </div>
  );
}

function Exit({ crossing }: { crossing: Crossing }) {
  const { to, rows, bytes, bytes_spilled } = crossing;
  return (
    <p class="crossing">
      <Icon name="crossing" />
      <span>
        To stage {to}: {crossingText(crossing)}
        {rows !== undefined && (
          <span class="muted">
            {` · ${counted(rows, "row")}, ${byteSize(bytes ?? 0)}${spilled(bytes_spilled)}`}
          </span>
        )}
      </span>
    </p>
  );
}

export function Stages(props: {
  plan: Plan;
  lit: number | undefined;
  onLight: (stage: number | undefined) => void;
  onSelect: (name: string) => void;
}) {
  const { stages, crossings, run } = props.plan;
  const allSeconds = stages.reduce((sum, { seconds }) => sum + (seconds ?? 0), 0);
  return (
    <>
      {run && <Run run={run} />}
      <p class="hint">
        A stage takes each piece of its input through all its nodes, on as many workers as it is
        wide. Rows pass between workers at a crossing.
      </p>
      <ul class="entries">
        {stages.map((stage) => (
          <li key={stage.id} class="stage" data-stage={stage.id}>
            <div class="entry-head">
              <b>Stage {stage.id}</b>
              <span class="width">width {stage.width}</span>
              <button
                type="button"
                class="button small"
                aria-pressed={props.lit === stage.id}
                aria-label={`Highlight stage ${stage.id}`}
                onClick={() => props.onLight(props.lit === stage.id ? undefined : stage.id)}
              >
                Highlight
              </button>
            </div>
            {stage.width_why && (
              <p class="muted">
                One worker, as <Prose text={stage.width_why} />.
              </p>
            )}
            <p class="chips">
              {stage.steps.map((name) => (
                <NodeLink key={name} name={name} onSelect={props.onSelect} />
              ))}
            </p>
            <Measured stage={stage} allSeconds={allSeconds} />
            {crossings.map(
              (crossing, i) => crossing.from === stage.id && <Exit key={i} crossing={crossing} />,
            )}
          </li>
        ))}
      </ul>
    </>
  );
}
