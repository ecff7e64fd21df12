// A text area over a coloured copy of its text. Tab leaves it, as it does any other field.
import { useMemo } from "preact/hooks";
import type { Diagnostic } from "../model";

/** A comment, a key, or punctuation. It only colours, so it need not be exact. */
const TOKEN = /((?<=^|\s)#.*)|([\w-]+(?=:(?:\s|$)))|([[\]{},:|]|(?<=^\s*)-)/;
const CLASSES = [undefined, "comment", "key", "mark"];
/** Past this, a keystroke would be slow to draw. */
const MOST_LINES_COLOURED = 1500;

function coloured(line: string) {
  return line.split(TOKEN).map((part, i) => {
    const kind = CLASSES[i % CLASSES.length];
    return kind && part ? (
      <span key={i} class={kind}>
        {part}
      </span>
    ) : (
      part
    );
  });
}

function Line({ text, mark, plain }: { text: string; mark: string | undefined; plain: boolean }) {
  return useMemo(
    () => <div class={mark}>{plain ? text : coloured(text)}</div>,
    [text, mark, plain],
  );
}

export function Editor(props: {
  text: string;
  diagnostics: readonly Diagnostic[];
  /** Without it, the text cannot be changed. */
  onEdit?: (text: string) => void;
}) {
  const lines = props.text.split(/\r\n?|\n/);
  const marks = new Map(props.diagnostics.map(({ line, severity }) => [line, severity]));
  return (
    <div class="editor">
      <div class="editor-sheet">
        <div class="editor-lines" aria-hidden="true">
          {lines.map((line, i) => (
            <Line
              key={i}
              text={line}
              mark={marks.get(i + 1)}
              plain={lines.length > MOST_LINES_COLOURED}
            />
          ))}
        </div>
        <textarea
          aria-label="The pipeline's YAML"
          value={props.text}
          readOnly={!props.onEdit}
          wrap="off"
          spellcheck={false}
          autocapitalize="off"
          autocomplete="off"
          onInput={(event) => props.onEdit?.(event.currentTarget.value)}
        />
      </div>
    </div>
  );
}
