// The stages as a chain of cards, with the order on the line between each and the next.
import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { capitalised, counted } from "../format";
import { type Plan, rowsOn } from "../model";
import { IconButton } from "../ui/controls";
import { Icon } from "../ui/icon";
import { lineOf, orderText, Reason, Verdict } from "../ui/order";
import {
  AGGREGATE_NAME,
  type Design,
  moved,
  NEW_STAGES,
  SOURCE_NAME,
  type StageDesign,
  withStage,
} from "./design";
import { AggregateSettings, SourceSettings, StageSettings } from "./settings";

function Card(props: {
  plan: Plan | undefined;
  type: string;
  name: string;
  tools?: ComponentChildren;
  children?: ComponentChildren;
}) {
  const effect = props.plan?.nodes.find(({ name }) => name === props.name)?.effect;
  return (
    <section class={`card ${effect?.kind ?? ""}`} data-node={props.name} aria-label={props.name}>
      <header>
        <span class="badge">
          <Icon name={props.type} />
        </span>
        <h3>{capitalised(props.type)}</h3>
        <code class="node-name">{props.name}</code>
        <span class="tools">{props.tools}</span>
      </header>
      <div class="settings">{props.children}</div>
      <footer>
        {effect && <Verdict effect={effect} />}
        {effect && <Reason effect={effect} />}
      </footer>
    </section>
  );
}

/** What leaves `from`, by the port that the chain follows: the first. */
function Link({ plan, from }: { plan: Plan | undefined; from: string }) {
  const node = plan?.nodes.find(({ name }) => name === from);
  if (!node) return <div class="link unordered" />;
  const port = node.ports[0]?.name ?? "";
  const rows = rowsOn({ ...node, from, port, to: "" }, node);
  return (
    <div class={`link ${lineOf(node)}`} data-from={from}>
      <span class="link-order">
        {node.order.length > 0 && "sorted by "}
        <b>{orderText(node)}</b>
      </span>
      {rows !== undefined && <span class="link-rows">{counted(rows, "row")}</span>}
    </div>
  );
}

export function Chain(props: {
  plan: Plan | undefined;
  design: Design;
  onChange: (design: Design) => void;
}) {
  const { plan, design, onChange } = props;
  const { stages } = design;
  const adder = useRef<HTMLFieldSetElement>(null);
  const setStages = (next: StageDesign[]) => onChange({ ...design, stages: next });
  const move = (from: number, to: number) => {
    const pressed = document.activeElement;
    setStages(moved(stages, from, to));
    // An element that is moved loses the focus.
    requestAnimationFrame(() => pressed instanceof HTMLElement && pressed.focus());
  };
  const remove = (index: number) => {
    setStages(stages.toSpliced(index, 1));
    adder.current?.querySelector("button")?.focus({ preventScroll: true });
  };
  return (
    <>
      <Card plan={plan} type="source" name={SOURCE_NAME}>
        <SourceSettings
          value={design.source}
          onChange={(source) => onChange({ ...design, source })}
        />
      </Card>
      <Link plan={plan} from={SOURCE_NAME} />
      {stages.map((stage, i) => (
        <div key={stage.name}>
          <Card
            plan={plan}
            type={stage.type}
            name={stage.name}
            tools={
              <>
                <IconButton
                  icon="up"
                  label={`Move ${stage.name} up`}
                  idle={i === 0}
                  onClick={() => move(i, i - 1)}
                />
                <IconButton
                  icon="down"
                  label={`Move ${stage.name} down`}
                  idle={i === stages.length - 1}
                  onClick={() => move(i, i + 1)}
                />
                <IconButton icon="drops" label={`Remove ${stage.name}`} onClick={() => remove(i)} />
              </>
            }
          >
            <StageSettings value={stage} onChange={(next) => setStages(stages.with(i, next))} />
          </Card>
          <Link plan={plan} from={stage.name} />
        </div>
      ))}
      <fieldset class="adder" ref={adder} aria-label="Add a stage">
        {NEW_STAGES.map((settings) => (
          <button
            key={settings.type}
            type="button"
            aria-label={`Add ${capitalised(settings.type)}`}
            onClick={() => setStages(withStage(stages, settings))}
          >
            <Icon name="adds" />
            {capitalised(settings.type)}
          </button>
        ))}
      </fieldset>
      <Stub plan={plan} />
      <Card plan={plan} type="aggregate" name={AGGREGATE_NAME}>
        <AggregateSettings
          value={design.aggregate}
          severalFiles={design.source.files !== "one"}
          onChange={(aggregate) => onChange({ ...design, aggregate })}
        />
      </Card>
    </>
  );
}

/** The line from the buttons that add a stage, on to the Aggregate. */
function Stub({ plan }: { plan: Plan | undefined }) {
  const edge = plan?.edges.find(({ to }) => to === AGGREGATE_NAME);
  return <div class={`link stub ${edge ? lineOf(edge) : "unordered"}`} />;
}

/** For YAML that was edited, which can be any graph: a card for each node, without controls. */
export function NodeList({ plan }: { plan: Plan }) {
  return (
    <div class="node-list">
      {plan.nodes.map(({ name, type }) => (
        <div key={name}>
          <Card plan={plan} type={type} name={name} />
          {type !== "sink" && <Link plan={plan} from={name} />}
        </div>
      ))}
    </div>
  );
}
