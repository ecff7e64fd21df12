import { useState } from "preact/hooks";
import type { Start } from "./model";
import { PipelineView } from "./pipeline/view";
import { Playground } from "./playground/playground";
import { IconButton } from "./ui/controls";
import { Icon } from "./ui/icon";
import { oneOf, useStored } from "./ui/stored";

const VIEWS = ["Pipeline", "Playground"] as const;

/** The page follows the system until this is pressed. */
function ThemeSwitch() {
  const [dark, setDark] = useState(matchMedia("(prefers-color-scheme: dark)").matches);
  const flip = () => {
    document.documentElement.dataset.theme = dark ? "light" : "dark";
    setDark(!dark);
  };
  const label = `Use the ${dark ? "light" : "dark"} theme`;
  return <IconButton icon={dark ? "sun" : "moon"} label={label} onClick={flip} />;
}

export function App({ start }: { start: Start }) {
  const opened = start.pipeline !== "";
  const hasViews = opened && start.kind === "served";
  const [view, setView] = useStored(hasViews && "view", oneOf(VIEWS), VIEWS[opened ? 0 : 1]);
  // Once shown it is only hidden, and so keeps what was built in it.
  const [played, setPlayed] = useState(view === "Playground");
  return (
    <>
      <header class="masthead">
        <span class="brand">
          <Icon name="brand" />
          Headrace
        </span>
        {hasViews ? (
          <nav aria-label="Views">
            {VIEWS.map((name) => (
              <button
                key={name}
                type="button"
                aria-current={name === view ? "page" : undefined}
                onClick={() => {
                  setView(name);
                  setPlayed(true);
                }}
              >
                {name}
              </button>
            ))}
          </nav>
        ) : (
          <span class="masthead-note">{opened ? "Plan" : "Playground"}</span>
        )}
        <ThemeSwitch />
      </header>
      {opened && <PipelineView start={start} hidden={view !== "Pipeline"} />}
      {played && start.kind === "served" && <Playground hidden={view !== "Playground"} />}
    </>
  );
}
