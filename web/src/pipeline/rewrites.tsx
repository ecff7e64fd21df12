import { capitalised } from "../format";
import type { Rewrite } from "../model";
import { Icon } from "../ui/icon";
import { Prose } from "../ui/order";

export function NodeLink({ name, onSelect }: { name: string; onSelect: (name: string) => void }) {
  return (
    <button type="button" class="node-link" onClick={() => onSelect(name)}>
      {name}
    </button>
  );
}

/** With `onSelect`, each names its node. */
export function RewriteList(props: { rewrites: Rewrite[]; onSelect?: (name: string) => void }) {
  return (
    <ul class="entries">
      {props.rewrites.map(({ rule, node, applied, why, advice }, i) => (
        <li key={i} class="rewrite">
          <div class="entry-head">
            <span class={`verdict ${applied ? "keeps" : "none"}`}>
              <Icon name={applied ? "keeps" : "none"} />
              {applied ? "Applied" : "Declined"}
            </span>
            <b>{capitalised(rule.replaceAll("_", " "))}</b>
            {props.onSelect && <NodeLink name={node} onSelect={props.onSelect} />}
          </div>
          <p>
            <Prose text={why} />
          </p>
          {advice && (
            <p class="fix">
              <b>You can</b> <Prose text={advice} />
            </p>
          )}
        </li>
      ))}
    </ul>
  );
}
