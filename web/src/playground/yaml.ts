// A design as a pipeline file. src/explore/page.cpp makes the files that it names.
import {
  AGGREGATE_NAME,
  type Design,
  FIELDS,
  SOURCE_NAME,
  type SourceDesign,
  type StageDesign,
} from "./design";

const NEW_FIELD = "bonus";
const STORE_FILES = ["store-1.csv", "store-2.csv", "store-3.csv"];

type Lines = (string | false)[];

const list = (items: readonly string[]) => `[${items.join(", ")}]`;
const indented = (lines: Lines) => lines.flatMap((line) => (line ? [`  ${line}`] : []));
const block = (key: string, lines: Lines) => [key, ...indented(lines)];
const schema = (types: Record<string, string>) =>
  block(
    "schema:",
    Object.entries(types).map(([name, type]) => `- { name: ${name}, type: ${type} }`),
  );

function node(type: string, name: string, wiring: Lines, config: Lines = []): string {
  const lines = [
    `name: ${name}`,
    ...wiring,
    ...(config.length > 0 ? block("config:", config) : []),
  ];
  return indented(block(`- type: ${type}`, lines)).join("\n");
}

function sink(name: string, input: string): string {
  return node("sink", name, [`input: ${input}`], [`path: out/${name}.csv`]);
}

function files({ sortOrder, files, data }: SourceDesign): string[] {
  const sequence = [...new Set([...sortOrder, ...FIELDS])];
  const folder = `data/${data === "sorted" ? sequence.join("-") : "shuffled"}`;
  switch (files) {
    case "one":
      return [`path: ${folder}/sales.csv`];
    case "glob":
      return [`glob: ${folder}/store-*.csv`];
    case "regex":
      return [`regex: ^${folder}/store-.*\\.csv`];
    case "paths":
      return block(
        "paths:",
        STORE_FILES.map((file) => `- ${folder}/${file}`),
      );
  }
}

function source(name: string, design: SourceDesign): string {
  const declares = design.sortOrder.length > 0;
  return node(
    "source",
    name,
    [],
    [
      ...files(design),
      declares && `sort_order: ${list(design.sortOrder)}`,
      declares && `on_unsorted: ${design.onUnsorted}`,
      design.correlationKey !== "none" && `correlation_key: ${design.correlationKey}`,
      ...schema({ department: "string", day: "date", region: "string", amount: "int" }),
    ],
  );
}

function transform(name: string, input: string, cxl: string): string {
  return node("transform", name, [`input: ${input}`], [`cxl: ${cxl}`]);
}

const EMIT_NEW_FIELD = `emit ${NEW_FIELD} = amount * 2`;

function emitsNewField(stage: StageDesign): boolean {
  return stage.type === "transform" && stage.does === "emit" && stage.emits === "new field";
}

function statement(stage: StageDesign & { type: "transform" }): string {
  if (stage.does === "filter") return "filter amount > 5";
  if (stage.does === "distinct") return "distinct";
  return emitsNewField(stage) ? EMIT_NEW_FIELD : `emit ${stage.emits} = ${stage.emits}`;
}

/** The second input needs the same fields as the first. */
function mergeWithMore(name: string, input: string, design: Design, before: StageDesign[]) {
  const more = `${name}_sales`;
  const widened = before.some(emitsNewField) ? [`${name}_${NEW_FIELD}`] : [];
  return [
    source(more, { ...design.source, files: "one", data: "sorted" }),
    ...widened.map((each) => transform(each, more, EMIT_NEW_FIELD)),
    node("merge", name, [`inputs: ${list([input, widened[0] ?? more])}`]),
  ];
}

function combine(name: string, input: string, onRange: boolean): string[] {
  const lookup = `${name}_departments`;
  const columns = schema({ department: "string", since: "date", until: "date" });
  const where = onRange ? "s.day >= d.since and s.day < d.until" : "s.department == d.department";
  return [
    node("source", lookup, [], ["path: data/departments.csv", ...columns]),
    node(
      "combine",
      name,
      [`input: { s: ${input}, d: ${lookup} }`],
      [`where: ${where}`, "match: first", "cxl: emit s.*"],
    ),
  ];
}

function stageNodes(stage: StageDesign, input: string, design: Design): string[] {
  const { name, type } = stage;
  const plain = (...config: string[]) => node(type, name, [`input: ${input}`], config);
  switch (stage.type) {
    case "transform":
      return [transform(name, input, statement(stage))];
    case "route":
      return [
        plain("conditions: { large: amount >= 15 }", "default: small"),
        sink(`${name}_small`, `${name}.small`),
      ];
    case "composition": {
      const part = stage.body === "filters rows" ? "large" : "upper";
      return [node(type, name, [`use: parts/${part}.comp.yaml`, `input: ${input}`])];
    }
    case "merge":
      if (stage.inputs === "one") return [node(type, name, [`inputs: [${input}]`])];
      return mergeWithMore(
        name,
        input,
        design,
        design.stages.slice(0, design.stages.indexOf(stage)),
      );
    case "combine":
      return combine(name, input, stage.joinsOn === "a range");
    case "reshape":
      return [
        plain(
          "partition_by: [department]",
          ...block(
            "rules:",
            block("- name: cap", ["when: amount > 50", 'mutate: { set: { amount: "50" } }']),
          ),
        ),
      ];
    case "cull":
      return [
        plain(
          "partition_by: [department]",
          "removed_to: removed",
          ...block("rules:", block("- name: quiet", ["drop_group_when: count(*) < 3"])),
        ),
        sink(`${name}_removed`, `${name}.removed`),
      ];
    case "sort":
      return [plain(`by: ${list(stage.by)}`)];
  }
}

export function yamlOf(design: Design): string {
  const nodes = [source(SOURCE_NAME, design.source)];
  let input = SOURCE_NAME;
  for (const stage of design.stages) {
    nodes.push(...stageNodes(stage, input, design));
    input = stage.type === "route" ? `${stage.name}.large` : stage.name;
  }
  const { groupBy, strategy, totals } = design.aggregate;
  nodes.push(
    node(
      "aggregate",
      AGGREGATE_NAME,
      [`input: ${input}`],
      [
        `group_by: ${list(groupBy)}`,
        `strategy: ${strategy}`,
        design.source.files !== "one" && totals === "for each file" && "across_files: false",
        ...block("cxl: |", ["emit sales = count(*)", "emit revenue = sum(amount)"]),
      ],
    ),
    sink("report", AGGREGATE_NAME),
  );
  return `nodes:\n${nodes.join("\n\n")}\n`;
}
