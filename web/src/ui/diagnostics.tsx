import type { Diagnostic } from "../model";
import { Icon } from "./icon";

/** A line of the author's, or the marks below it. They must not wrap, or they would not line up. */
const EXCERPT = /^(?: *\d+ \|.*| *\| *\^+)/;

function Text({ text }: { text: string }) {
  const [heading, ...lines] = text.split(/(?<=\n)/);
  return (
    <pre>
      <b>{heading}</b>
      {lines.map((line, i) => {
        const excerpt = EXCERPT.exec(line)?.[0] ?? "";
        return (
          <span key={i} class="line">
            <span class="excerpt">{excerpt}</span>
            {line.slice(excerpt.length)}
          </span>
        );
      })}
    </pre>
  );
}

/** Each is the command line's text, unchanged. Errors come first, and then those with a code. */
export function Diagnostics({ all }: { all: readonly Diagnostic[] }) {
  const gravestFirst = all.toSorted(
    (a, b) => a.severity.localeCompare(b.severity) || Number(!a.code) - Number(!b.code),
  );
  return (
    <div class="diagnostics" aria-live="polite">
      {gravestFirst.map(({ severity, text }) => (
        <div key={text} class={`diagnostic ${severity}`}>
          <Icon name={severity} />
          <Text text={text} />
        </div>
      ))}
    </div>
  );
}
