import type { Diagnostic } from "../model";
import { Icon } from "./icon";

/** Each is the command line's text, unchanged. Errors come first, and then those with a code. */
export function Diagnostics({ all }: { all: readonly Diagnostic[] }) {
  const errorsFirst = all.toSorted(
    (a, b) => a.severity.localeCompare(b.severity) || Number(!a.code) - Number(!b.code),
  );
  return (
    <div class="diagnostics" aria-live="polite">
      {errorsFirst.map(({ severity, text }) => {
        const end = text.indexOf("\n");
        return (
          <div key={text} class={`diagnostic ${severity}`}>
            <Icon name={severity} />
            <pre>
              <b>{text.slice(0, end + 1)}</b>
              {text
                .slice(end + 1)
                .split(/(?<=\n)/)
                .map((line, i) => (
                  <span key={i} class={/^[ \d]*\|/.test(line) ? "excerpt" : undefined}>
                    {line}
                  </span>
                ))}
            </pre>
          </div>
        );
      })}
    </div>
  );
}
