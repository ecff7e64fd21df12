import { counted, withCommas } from "../format";
import type { Sample } from "../model";

const NUMERIC = /^(nullable\()?(int|float|decimal)/;

function coverage({ rows, total, whole, partial_nodes, dead_letters }: Sample): string {
  const shown = rows.length < total ? `The first ${withCommas(rows.length)} of ` : "";
  return [
    `${shown}${counted(total, "row")}${whole ? "" : ", from the first rows of the input"}.`,
    partial_nodes.length > 0 &&
      `${partial_nodes.join(", ")} saw only those, so a run may give other rows.`,
    dead_letters > 0 && `A run would dead-letter ${counted(dead_letters, "row")}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function Rows({ sample }: { sample: Sample }) {
  const side = sample.columns.map(({ type }) => (NUMERIC.test(type) ? "number" : undefined));
  return (
    <>
      <div class="rows">
        <table>
          <thead>
            <tr>
              {sample.columns.map(({ name, type }, i) => (
                <th key={name} scope="col" class={side[i]} title={type}>
                  {name}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {sample.rows.map((row, r) => (
              <tr key={r}>
                {row.map((cell, i) => (
                  <td key={i} class={side[i]}>
                    {cell ?? <i>null</i>}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <p class="hint">{coverage(sample)}</p>
    </>
  );
}
