import { useId } from "preact/hooks";
import type { Plan } from "../model";
import { Icon } from "../ui/icon";

/** A whole name chooses its node at once. Enter chooses the first that holds the text. */
export function Finder({ plan, onFind }: { plan: Plan; onFind: (name: string) => void }) {
  const list = useId();
  const find = (matches: (name: string) => boolean) => {
    const found = plan.nodes.find(({ name }) => matches(name));
    if (found) onFind(found.name);
  };
  return (
    <label class="finder">
      <Icon name="search" />
      <input
        type="search"
        list={list}
        placeholder="Find a node"
        aria-label="Find a node"
        onInput={({ currentTarget: { value } }) => find((name) => name === value)}
        onKeyDown={({ key, currentTarget: { value } }) => {
          if (key !== "Enter" || plan.nodes.some(({ name }) => name === value)) return;
          find((name) => name.toLowerCase().includes(value.toLowerCase()));
        }}
      />
      <datalist id={list}>
        {plan.nodes.map(({ name }) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </label>
  );
}
