import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import { Icon } from "./icon";

export function IconButton(props: {
  icon: string;
  label: string;
  onClick: () => void;
  /** It can still hold the focus. */
  idle?: boolean;
}) {
  return (
    <button
      type="button"
      class="icon-button"
      aria-label={props.label}
      title={props.label}
      aria-disabled={props.idle}
      onClick={props.idle ? undefined : props.onClick}
    >
      <Icon name={props.icon} />
    </button>
  );
}

function Setting({ label, children }: { label: string; children: ComponentChildren }) {
  return (
    <fieldset class="setting" data-setting={label}>
      <legend>{label}</legend>
      {children}
    </fieldset>
  );
}

/** One of a few values, as radio buttons. */
export function Choice<T extends string>(props: {
  label: string;
  options: readonly T[];
  value: T;
  onChange: (value: T) => void;
}) {
  const group = useId();
  return (
    <Setting label={props.label}>
      <div class="segments">
        {props.options.map((option) => (
          <label key={option}>
            <input
              type="radio"
              name={group}
              checked={option === props.value}
              onChange={() => props.onChange(option)}
            />
            <span>{option}</span>
          </label>
        ))}
      </div>
    </Setting>
  );
}

/** A list of fields, in the sequence in which they are pressed. */
export function FieldPicker<T extends string>(props: {
  label: string;
  options: readonly T[];
  value: readonly T[];
  onChange: (value: T[]) => void;
  atLeastOne?: boolean;
}) {
  const flip = (field: T) => {
    const others = props.value.filter((each) => each !== field);
    if (!props.value.includes(field)) props.onChange([...others, field]);
    else if (others.length > 0 || !props.atLeastOne) props.onChange(others);
  };
  return (
    <Setting label={props.label}>
      <div class="picker">
        {props.options.map((field) => {
          const place = props.value.indexOf(field) + 1;
          return (
            <button key={field} type="button" aria-pressed={place > 0} onClick={() => flip(field)}>
              <span class="place">{place > 0 ? place : <Icon name="adds" />}</span>
              <span>{field}</span>
            </button>
          );
        })}
      </div>
    </Setting>
  );
}

/** Tabs and their panel. The arrow keys move between them. */
export function Tabs<T extends string>(props: {
  names: readonly T[];
  counts: Partial<Record<T, number>>;
  value: T;
  onChange: (name: T) => void;
  children: ComponentChildren;
}) {
  const id = useId();
  const step = (event: KeyboardEvent) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const next = by && props.names.at((props.names.indexOf(props.value) + by) % props.names.length);
    if (!next) return;
    props.onChange(next);
    document.getElementById(`${id}-${next}`)?.focus();
  };
  return (
    <>
      <div class="tabs" role="tablist" onKeyDown={step}>
        {props.names.map((name) => (
          <button
            key={name}
            id={`${id}-${name}`}
            type="button"
            role="tab"
            aria-selected={name === props.value}
            aria-controls={id}
            tabIndex={name === props.value ? 0 : -1}
            onClick={() => props.onChange(name)}
          >
            <span>{name}</span>
            {props.counts[name] !== undefined && <span class="count">{props.counts[name]}</span>}
          </button>
        ))}
      </div>
      <div
        key={props.value}
        id={id}
        class="tab-panel"
        role="tabpanel"
        aria-labelledby={`${id}-${props.value}`}
      >
        {props.children}
      </div>
    </>
  );
}
