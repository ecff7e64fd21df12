// The controls on each card.
import { Choice, FieldPicker } from "../ui/controls";
import {
  type AggregateDesign,
  FIELDS,
  OPTIONS,
  type SourceDesign,
  type StageDesign,
} from "./design";

interface Props<T> {
  value: T;
  onChange: (value: T) => void;
}

export function SourceSettings({ value, onChange }: Props<SourceDesign>) {
  return (
    <>
      <FieldPicker
        label="sort_order"
        options={FIELDS}
        value={value.sortOrder}
        onChange={(sortOrder) => onChange({ ...value, sortOrder })}
      />
      <Choice
        label="Files"
        options={OPTIONS.files}
        value={value.files}
        onChange={(files) => onChange({ ...value, files })}
      />
      <Choice
        label="The data is"
        options={OPTIONS.data}
        value={value.data}
        onChange={(data) => onChange({ ...value, data })}
      />
      <Choice
        label="on_unsorted"
        options={OPTIONS.onUnsorted}
        value={value.onUnsorted}
        onChange={(onUnsorted) => onChange({ ...value, onUnsorted })}
      />
      <Choice
        label="correlation_key"
        options={OPTIONS.correlationKey}
        value={value.correlationKey}
        onChange={(correlationKey) => onChange({ ...value, correlationKey })}
      />
    </>
  );
}

export function StageSettings({ value, onChange }: Props<StageDesign>) {
  switch (value.type) {
    case "transform":
      return (
        <>
          <Choice
            label="Statement"
            options={OPTIONS.does}
            value={value.does}
            onChange={(does) => onChange({ ...value, does })}
          />
          {value.does === "emit" && (
            <Choice
              label="Emit to"
              options={OPTIONS.emits}
              value={value.emits}
              onChange={(emits) => onChange({ ...value, emits })}
            />
          )}
        </>
      );
    case "composition":
      return (
        <Choice
          label="Its body"
          options={OPTIONS.body}
          value={value.body}
          onChange={(body) => onChange({ ...value, body })}
        />
      );
    case "merge":
      return (
        <Choice
          label="Inputs"
          options={OPTIONS.inputs}
          value={value.inputs}
          onChange={(inputs) => onChange({ ...value, inputs })}
        />
      );
    case "combine":
      return (
        <Choice
          label="Joins on"
          options={OPTIONS.joinsOn}
          value={value.joinsOn}
          onChange={(joinsOn) => onChange({ ...value, joinsOn })}
        />
      );
    case "sort":
      return (
        <FieldPicker
          label="by"
          options={FIELDS}
          value={value.by}
          atLeastOne
          onChange={(by) => onChange({ ...value, by })}
        />
      );
    default:
      return null;
  }
}

export function AggregateSettings(props: Props<AggregateDesign> & { severalFiles: boolean }) {
  const { value, onChange } = props;
  return (
    <>
      <FieldPicker
        label="group_by"
        options={FIELDS}
        value={value.groupBy}
        onChange={(groupBy) => onChange({ ...value, groupBy })}
      />
      <Choice
        label="strategy"
        options={OPTIONS.strategy}
        value={value.strategy}
        onChange={(strategy) => onChange({ ...value, strategy })}
      />
      {props.severalFiles && (
        <Choice
          label="Totals"
          options={OPTIONS.totals}
          value={value.totals}
          onChange={(totals) => onChange({ ...value, totals })}
        />
      )}
    </>
  );
}
