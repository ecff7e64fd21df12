// A design as it comes back from the browser's storage.
import { type Design, FIELDS, NEW_STAGES, OPTIONS, type StageDesign } from "./design";

type Test = (value: unknown) => boolean;

function among(options: readonly unknown[]): Test {
  return (value) => options.includes(value);
}

function distinctList(test: Test, keyOf = (item: never): unknown => item): Test {
  return (value) =>
    Array.isArray(value) &&
    value.every(test) &&
    new Set((value as never[]).map(keyOf)).size === value.length;
}

function having(tests: Record<string, Test>): Test {
  return (value) =>
    typeof value === "object" &&
    value !== null &&
    Object.entries(tests).every(([key, test]) => test(Reflect.get(value, key)));
}

const isFieldList = distinctList(among(FIELDS));

const SETTINGS: Record<StageDesign["type"], Record<string, Test>> = {
  transform: { does: among(OPTIONS.does), emits: among(OPTIONS.emits) },
  composition: { body: among(OPTIONS.body) },
  merge: { inputs: among(OPTIONS.inputs) },
  combine: { joinsOn: among(OPTIONS.joinsOn) },
  sort: { by: isFieldList },
  route: {},
  reshape: {},
  cull: {},
};

const isStage: Test = (value) =>
  NEW_STAGES.some(({ type }) =>
    having({
      type: among([type]),
      name: (name) => typeof name === "string" && new RegExp(`^${type}_\\d+$`).test(name),
      ...SETTINGS[type],
    })(value),
  );

const isDesign = having({
  source: having({
    sortOrder: isFieldList,
    files: among(OPTIONS.files),
    data: among(OPTIONS.data),
    onUnsorted: among(OPTIONS.onUnsorted),
    correlationKey: among(OPTIONS.correlationKey),
  }),
  stages: distinctList(isStage, (stage: StageDesign) => stage.name),
  aggregate: having({
    groupBy: isFieldList,
    strategy: among(OPTIONS.strategy),
    totals: among(OPTIONS.totals),
  }),
});

export function asDesign(stored: unknown): Design | undefined {
  return isDesign(stored) ? (stored as Design) : undefined;
}
