import { useState } from "preact/hooks";
import { counted } from "../format";
import { useAnswer } from "../server";
import { CopyButton } from "../ui/copy";
import { Diagnostics } from "../ui/diagnostics";
import { Editor } from "../ui/editor";
import { TYPING_PAUSE_MS, useLastKnown } from "../ui/hooks";
import { Icon } from "../ui/icon";
import { strategyClass, strategyWords } from "../ui/order";
import { Rows } from "../ui/rows";
import { asText, oneOf, useStored } from "../ui/stored";
import { Chain, NodeList } from "./chain";
import { FIRST_DESIGN } from "./design";
import { download, RUN_COMMAND } from "./download";
import { mostOpen, Outcome } from "./outcome";
import { asDesign } from "./revive";
import { yamlOf } from "./yaml";

export function Playground({ hidden }: { hidden: boolean }) {
  const [design, setDesign] = useStored("design", asDesign, FIRST_DESIGN);
  const [typed, setTyped] = useStored<string | undefined>("typed", asText, undefined);
  // Typed YAML is kept while the controls are on show, until it is discarded.
  const [setAside, setSetAside] = useStored("set aside", oneOf([true, false]), false);
  const edited = setAside ? undefined : typed;
  const isKept = setAside && typed !== undefined;
  const edit = (text: string | undefined) => {
    setTyped(text);
    setSetAside(false);
  };
  const [downloadFailed, setDownloadFailed] = useState(false);
  const yaml = edited ?? yamlOf(design);
  const delayMs = edited === undefined ? 0 : TYPING_PAUSE_MS;
  const { answer, pending } = useAnswer("play", { yaml }, { delayMs });
  const plan = useLastKnown(answer?.plan);
  const stale = answer?.plan ? "" : "stale";
  const diagnostics = answer?.diagnostics ?? [];
  const aggregates = answer?.plan?.nodes.filter(({ strategy }) => strategy) ?? [];
  const totalsOf = (name: string) => answer?.totals?.find(({ node }) => node === name);
  const last = aggregates.at(-1);
  const lastTotals = last && totalsOf(last.name);

  return (
    <main class="playground" hidden={hidden} aria-busy={pending}>
      <div class="intro">
        <h1>Follow the sort order</h1>
        <p>
          An Aggregate whose rows arrive sorted needs only one group in memory. Change any stage:
          the planner checks the pipeline and runs it on a sample.
        </p>
      </div>

      <section class="chain" aria-label="Stages">
        {edited === undefined ? (
          <Chain plan={answer?.plan} design={design} onChange={setDesign} />
        ) : (
          <>
            <p class="notice">
              <span>These are the nodes of your edited YAML.</span>
              <button type="button" class="button" onClick={() => setSetAside(true)}>
                Back to the controls
              </button>
            </p>
            <div class={stale}>{plan && <NodeList plan={plan} />}</div>
          </>
        )}
        {answer && (
          <a class={`summary-bar ${last ? strategyClass(last) : "refused"}`} href="#results">
            <b>{last ? strategyWords(last) : "Results"}</b>
            <span>{lastTotals && `${counted(mostOpen(lastTotals), "group")} at a time`}</span>
            {diagnostics.length > 0 && (
              <span>
                <Icon name="warning" />
                {counted(diagnostics.length, "message")}
              </span>
            )}
            <Icon name="down" />
          </a>
        )}
      </section>

      <div class="beside">
        <section class="results" id="results" aria-label="Results">
          {aggregates.map((node) => (
            <Outcome key={node.name} node={node} totals={totalsOf(node.name)} />
          ))}
          <Diagnostics all={diagnostics} />
          {lastTotals && (
            <section class="panel result-rows">
              <h2 class="eyebrow">Its rows</h2>
              <Rows sample={lastTotals.sample} />
            </section>
          )}
        </section>

        <section class="panel yaml" aria-label="YAML">
          <header>
            <h2>pipeline.yaml</h2>
            <CopyButton text={yaml} />
            <button
              type="button"
              class="button"
              onClick={() => download(yaml).catch(() => setDownloadFailed(true))}
            >
              <Icon name="sink" />
              {downloadFailed ? "No server" : "Download"}
            </button>
          </header>
          {isKept && (
            <p class="notice">
              <span>Your edited YAML is kept. To type here, go back to it or discard it.</span>
              <span class="notice-buttons">
                <button type="button" class="button" onClick={() => setSetAside(false)}>
                  Back to your YAML
                </button>
                <button type="button" class="button" onClick={() => edit(undefined)}>
                  Discard it
                </button>
              </span>
            </p>
          )}
          <Editor text={yaml} diagnostics={diagnostics} onEdit={isKept ? undefined : edit} />
          <p class="hint">
            The download holds this file and the sample. Unpack it, and run{" "}
            <code class="command">{RUN_COMMAND}</code>
          </p>
        </section>
      </div>
    </main>
  );
}
