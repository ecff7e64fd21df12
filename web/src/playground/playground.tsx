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
import { Chain, NodeList } from "./chain";
import { FIRST_DESIGN } from "./design";
import { download } from "./download";
import { mostOpen, Outcome } from "./outcome";
import { yamlOf } from "./yaml";

export function Playground({ sampleFolder, hidden }: { sampleFolder: string; hidden: boolean }) {
  const [design, setDesign] = useState(FIRST_DESIGN);
  const [edited, setEdited] = useState<string>();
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
              <button type="button" class="button" onClick={() => setEdited(undefined)}>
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
          <Editor text={yaml} diagnostics={diagnostics} onEdit={setEdited} />
          <p class="hint">
            The download holds the sample. To run a copy:{" "}
            <code class="command">headrace run pipeline.yaml --base-dir {sampleFolder}</code>
          </p>
        </section>
      </div>
    </main>
  );
}
