// A user's own pipeline: served and followed as it is saved, or from a file that holds the answers.
import { useCallback, useLayoutEffect, useState } from "preact/hooks";
import { counted } from "../format";
import type { Diagnostic, Start } from "../model";
import { useAnswer, useFollowing } from "../server";
import { Choice, Tabs } from "../ui/controls";
import { CopyButton } from "../ui/copy";
import { Diagnostics } from "../ui/diagnostics";
import { Editor } from "../ui/editor";
import { TYPING_PAUSE_MS, useLastKnown } from "../ui/hooks";
import { Icon } from "../ui/icon";
import { asText, useStored } from "../ui/stored";
import { Canvas } from "./canvas";
import { BodiesNotice, Details } from "./details";
import { Finder } from "./finder";
import { MOST_NODES } from "./layout";
import { useMeasuring } from "./measuring";
import { Overview } from "./overview";
import { RewriteList } from "./rewrites";
import { Stages } from "./stages";

const WAYS = ["As written", "As run"] as const;
const TABS = ["Node", "Stages", "Rewrites", "YAML"] as const;

/** Open by itself if there is an error. */
function Messages({ all }: { all: Diagnostic[] }) {
  const distinct = [...new Map(all.map((each) => [each.text, each])).values()];
  const errors = distinct.filter(({ severity }) => severity === "error").length;
  const warnings = distinct.length - errors;
  if (distinct.length === 0) return null;
  const counts = [errors && counted(errors, "error"), warnings && counted(warnings, "warning")];
  return (
    <details class={`messages ${errors > 0 ? "error" : "warning"}`} open={errors > 0}>
      <summary>{counts.filter(Boolean).join(", ")}</summary>
      <Diagnostics all={distinct} />
    </details>
  );
}

export function PipelineView({ start, hidden }: { start: Start; hidden: boolean }) {
  const served = start.kind === "served";
  const [rewrite, setRewrite] = useState(start.rewrite);
  const draftName = served && `draft of ${start.pipeline}`;
  const [draft, setDraft] = useStored<string | undefined>(draftName, asText, undefined);
  const [selected, setSelected] = useState<string>();
  const [litStage, setLitStage] = useState<number>();
  const [tab, setTab] = useState<(typeof TABS)[number]>("Node");
  const { saves, connected, returns } = useFollowing(served);
  const shown = { start, saves, draft };

  const asked = useAnswer("plan", served ? { yaml: draft } : undefined, {
    // A question that was asked while the server was away is asked again.
    version: saves + returns,
    delayMs: draft === undefined ? 0 : TYPING_PAUSE_MS,
  });
  const answer = served ? asked.answer : start.plans;
  const saved = useLastKnown(answer?.yaml);
  const planned = useLastKnown(answer?.as_written && answer);
  const measuring = useMeasuring(shown, rewrite);
  const measured = measuring.answer?.plan;
  const plan = measured ?? (rewrite ? planned?.as_run : planned?.as_written);
  const stale = planned !== answer ? "stale" : "";
  const diagnostics = [...(answer?.diagnostics ?? []), ...(measuring.answer?.diagnostics ?? [])];
  const node = plan?.nodes.find(({ name }) => name === selected);
  const lit = tab === "Stages" ? plan?.stages.find(({ id }) => id === litStage)?.steps : undefined;

  const select = useCallback((name: string) => {
    setSelected(name);
    setTab("Node");
  }, []);
  useLayoutEffect(() => measured && setTab("Stages"), [measured]);

  let status = served ? "follows the file as it is saved" : plan?.run ? "measured" : "not measured";
  if (draft !== undefined) status = "with your edits, which are not saved";
  if (!connected) status = "headrace explore does not answer; trying again";
  return (
    <main class="pipeline" hidden={hidden} aria-busy={asked.pending || measuring.running}>
      <div class="toolbar">
        <div class="title">
          <h1 title={start.pipeline}>{start.pipeline.split("/").at(-1)}</h1>
          <p role="status">
            {plan && `${counted(plan.nodes.length, "node")} · `}
            {status}
          </p>
        </div>
        {plan && <Finder plan={plan} onFind={select} />}
        <Choice
          label="Show the plan"
          options={WAYS}
          value={WAYS[rewrite ? 1 : 0]}
          onChange={(way) => setRewrite(way === "As run")}
        />
        {served && (
          <button
            type="button"
            class="button primary"
            title="Runs the whole pipeline, and writes no output"
            onClick={() => (measuring.running ? measuring.stop() : measuring.start(false))}
          >
            {measuring.running ? <span class="spinner" /> : <Icon name="measure" />}
            {measuring.running ? "Stop" : "Measure"}
          </button>
        )}
      </div>

      <div class="workspace">
        <div class="drawing">
          <Messages all={diagnostics} />
          {measuring.answer?.needs_bodies && !measuring.running && (
            <BodiesNotice onRun={() => measuring.start(true)} />
          )}
          <div class={`canvas ${stale}`}>
            {plan && plan.nodes.length <= MOST_NODES && (
              <Canvas plan={plan} selected={selected} lit={lit} onSelect={select} />
            )}
            {plan && plan.nodes.length > MOST_NODES && (
              <p class="empty">
                A graph of over {MOST_NODES} nodes is not drawn. Find one by name.
              </p>
            )}
            {!plan && answer && <p class="empty">The graph appears once the pipeline is valid.</p>}
          </div>
        </div>

        <aside class="inspector">
          <Tabs
            names={TABS}
            counts={{ Stages: plan?.stages.length, Rewrites: plan?.rewrites.length }}
            value={tab}
            onChange={setTab}
          >
            {tab === "Node" && plan && node && (
              <Details
                key={node.name}
                node={node}
                plan={plan}
                shown={shown}
                onClose={() => setSelected(undefined)}
              />
            )}
            {tab === "Node" && plan && !node && <Overview plan={plan} onSelect={select} />}
            {tab === "Stages" && plan && (
              <Stages plan={plan} lit={litStage} onLight={setLitStage} onSelect={select} />
            )}
            {tab === "Rewrites" && plan && (
              <>
                <p class="hint">
                  {rewrite
                    ? "What the planner changed, and what it had to leave. No rewrite changes an output."
                    : "As written, each node runs on its own and nothing is rewritten."}
                </p>
                <RewriteList rewrites={plan.rewrites} onSelect={select} />
              </>
            )}
            {tab === "YAML" && (
              <div class="yaml">
                <header>
                  <p class="hint">{served && "Try an edit here. The file is never changed."}</p>
                  {draft !== undefined && (
                    <button type="button" class="button" onClick={() => setDraft(undefined)}>
                      Discard
                    </button>
                  )}
                  <CopyButton text={draft ?? saved ?? ""} />
                </header>
                <Editor
                  text={draft ?? saved ?? ""}
                  diagnostics={diagnostics}
                  onEdit={served ? setDraft : undefined}
                />
              </div>
            )}
          </Tabs>
        </aside>
      </div>
    </main>
  );
}
