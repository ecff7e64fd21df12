// The codes that Clinker's dialect gives, and those numbered among them.
#include "plan/explain/codes.h"

namespace headrace {
namespace {

// clang-format off
constexpr CodeEntry kDialectCodes[] = {
    // The graph.
    {"E001", "two nodes have one name",
     "Nodes are found by name, so no two in a pipeline, or in a composition's body, may share one.",
     "- {type: source, name: sales, ...}\n- {type: transform, name: sales, ...}",
     "Rename one of them, also in each `input` that means it."},
    {"E003", "the nodes form a cycle",
     "Rows flow one way, from Sources to Sinks. The message lists nodes that each wait for the next.",
     "- {type: transform, name: a, input: b, ...}\n- {type: transform, name: b, input: a, ...}",
     "Point the first node of the chain at the Source or the node that it should read."},
    {"E004", "no such node or output",
     "An `input`, or `peek --at`, names a node that does not exist, or an output that the node lacks. "
     "The outputs of a Route, a Cull or a composition are written `node.port`.",
     "- {type: sink, name: out, input: by_size.larg, ...}",
     "Use one of the names that the message offers."},
    {"E010", "a node's name cannot be used",
     "A name may not be empty or hold a dot, as a dot separates a node from its port.",
     "- {type: source, name: sales.2024, ...}",
     "Use another sign, as in `sales_2024`."},

    // Compositions.
    {"E101", "a composition's `_compose` block is wrong",
     "The block that declares a composition's ports and parameters has an unknown key, or a default, "
     "`enum` or `range` that does not fit the parameter's type.",
     "config_schema: {region: {type: string, range: [0, 10]}}",
     "Correct the declaration in the composition's own file. A `range` is for an int or a float."},
    {"E102", "rows do not fit a composition's port",
     "A port's `schema` is the least that its input must have. A field is missing or of another type.",
     "inputs: {orders: {schema: [{name: total, type: float}]}}   # but the input has `amount`",
     "Give the field its name and type in a Transform before the call."},
    {"E103", "a call does not fit its composition",
     "The file in `use` is not there, or the call names a port or a parameter that the composition "
     "lacks, or gives a value outside a parameter's type, `enum` or `range`.",
     "- {type: composition, name: sized, use: large.comp.yaml, input: a, config: {lest: 5}}",
     "Compare the call with the `_compose` block of the file."},
    {"E104", "a call leaves out a port or a parameter",
     "Each port, and each parameter without a default, must be given, unless it has `required: false`.",
     "- {type: composition, name: matched, use: match.comp.yaml, inputs: {left: a}}   # no `right`",
     "Add it under `inputs` or `config`, or give the parameter a `default`."},
    {"E107", "a composition calls itself",
     "Bodies are inlined when the job is planned, so a call that leads back to its own file has no end.",
     "# in clean.comp.yaml\n- {type: composition, name: again, use: clean.comp.yaml, input: rows}",
     "Move the nodes that both need into a third composition."},
    {"E115", "a node in a composition's body is wrong",
     "The nodes of a body are checked as those of a pipeline are. One has an unknown or misplaced key.",
     "# in clean.comp.yaml\n- {type: transform, name: trim, input: rows, config: {clx: emit a = 1}}",
     "Correct the key at the place that the message shows."},

    // Settings that are refused.
    {"E119", "`date_locale` is not supported",
     "Dates are read and written in the same way on every machine, so there is no locale to set.",
     "pipeline: {name: sales, date_locale: de_DE}",
     "Remove it, and spell the dates out: `date_formats: [\"%d.%m.%Y\"]`."},
    {"E124", "`log_rules` is not supported",
     "A pipeline does not decide where messages go. All of them go to standard error.",
     "pipeline: {name: sales, log_rules: {...}}",
     "Remove it. Use `trace` statements, and choose among them with `--log-level`."},
    {"E125", "`include_provenance` is not supported",
     "No columns of lineage are added to the output by a setting.",
     "pipeline: {name: sales, include_provenance: true}",
     "Remove it, and emit what you need: `emit from_file = $source.file`."},

    // Sources and schemas.
    {"E126", "a row does not fit its Source's schema",
     "A value is not of its declared type, or the row has too few or too many cells, has text after a "
     "closing quote, or is not UTF-8. Every declared column is checked, also one that no node uses. A cell "
     "with two readings, such as `01/02/2024`, ends the run under either strategy.",
     "schema: [{name: qty, type: int}]   # row 7 holds `n/a`",
     "Correct the file or the type. For empty cells, use `nullable(int)` or a `default`, and for short "
     "rows `short_rows: pad`. To set such rows aside, use `error_handling: {strategy: continue, dlq: {path: rejected.csv}}`."},
    {"E153", "a correlation key is not in the schema",
     "Rows that share a `correlation_key` fail together, so the key must be a declared column.",
     "correlation_key: order_id\nschema: [{name: order, type: string}]",
     "Declare the column, or correct the key's name."},
    {"E157", "a schema file cannot be used",
     "The file that `schema` names is missing, or does not hold a list of columns.",
     "schema: schemas/order.yaml   # the file is schemas/orders.yaml",
     "Correct the path, which starts at the folder of the file that names it, or the file's content."},
    {"E158", "a column's type is not concrete",
     "`numeric` leaves open how values are read and added up.",
     "schema: [{name: amount, type: numeric}]",
     "Use `int` for counts, `decimal` for money, and `float` for measures."},
    {"E159", "generated schemas are not supported",
     "They exist only for EDI formats, which Headrace does not read.",
     "schema: generated",
     "List the columns."},

    // CXL.
    {"E200", "a type error",
     "An operator, a method or a key is given a type that it cannot work on, or an expression is used "
     "where it has no meaning, such as a total outside an Aggregate.",
     "emit total = price * \"3\"",
     "Convert the value, as in `text.to_int()`, or declare the column with the type that it holds."},
    {"E202", "CXL cannot be parsed",
     "The text breaks the grammar, or nests too deeply. Each statement starts with a word such as `emit`, "
     "`let` or `filter`.",
     "total = price * qty",
     "Correct the marked place, here to `emit total = price * qty`. `headrace eval -e` tries a statement."},
    {"E203", "an unknown name",
     "No field, variable, function or module has this name here. Only declared and emitted fields can be "
     "read, and an Aggregate or a Combine passes on only what it emits.",
     "emit total = prise * qty",
     "Correct the spelling, or declare the column in the Source's `schema`. Put a name with spaces in "
     "backticks."},
    {"CXL0419", "an Aggregate cannot stream",
     "`strategy: streaming` needs the rows of each group to be neighbours, so the `group_by` fields must "
     "be the front of the order that the planner can prove. Writing to a sort field drops that order.",
     "- {type: transform, name: clean, input: sales, config: {cxl: emit dept = dept.upper()}}\n"
     "- {type: aggregate, name: t, input: clean, config: {group_by: [dept], strategy: streaming}}",
     "Declare the Source's `sort_order`, emit changed values under a new name, or use `strategy: auto`. "
     "`headrace explain` shows where the order is lost."},

    // Choosing files.
    {"E210", "a Source names its files in two ways",
     "Only one of `path`, `paths`, `glob` and `regex` may be given.",
     "config: {path: sales.csv, glob: \"sales/*.csv\"}",
     "Keep one. To read both, list the files in `paths`, or use two Sources and a Merge."},
    {"E211", "a Source names no file",
     "It needs one of `path`, `paths`, `glob` and `regex`, and that may not be empty.",
     "config: {type: csv, schema: [...]}",
     "Add `path: sales.csv`."},
    {"E216", "an input is missing",
     "A named file does not exist, or a pattern selects none. That stops a run; `check` and `explain` "
     "only warn. Relative paths start at the pipeline's folder, or at `--base-dir`.",
     "config: {glob: \"sales/*.cvs\"}",
     "Correct the path. If the job may run without the file, set `files: {on_no_match: skip}`."},

    // Combine.
    {"E300", "a Combine has the wrong number of inputs",
     "It takes at least two, and no more than the message says. `on_miss_build` needs exactly two, and "
     "cannot be used with `match: collect`. Semi, anti and as-of joins take exactly two.",
     "- {type: combine, name: priced, input: {o: orders}, ...}",
     "Name each input, as in `input: {o: orders, p: products}`, or chain two Combines."},
    {"E301", "a Combine's input has a name that cannot be used",
     "The name qualifies fields in CXL, so it must be a plain word that has no meaning there yet.",
     "input: {$source: orders, p: products}",
     "Choose a short word, such as `o`."},
    {"E303", "a Combine's `where` is not a condition",
     "It must be true or false for each pair of rows.",
     "where: o.product",
     "Compare fields of two inputs: `where: o.product == p.product`."},
    {"E304", "an unknown field in a Combine's `where`",
     "The input that the qualifier names has no such field.",
     "where: o.produkt == p.product",
     "Correct the name, or declare the column in that input's schema."},
    {"E305", "nothing ties an input of a Combine to the others",
     "`where` compares no field of this input with one of another, so each row would meet every other.",
     "where: o.qty > 0",
     "Add an equality or a range between the inputs: `o.product == p.product and o.qty > 0`. "
     "If every pair is meant, write `kind: cross` in place of `where`."},
    {"E306", "`drive` names no input",
     "It picks the input whose rows lead, by the name that the Combine gives it.",
     "input: {o: orders, p: products}\nconfig: {drive: orders, ...}",
     "Use the qualifier: `drive: o`."},
    {"E308", "an unknown field in a Combine's `cxl`",
     "The qualifier is not one of the inputs, or that input has no such field.",
     "input: {o: orders, p: products}\nconfig: {cxl: emit price = products.price, ...}",
     "Use the input's qualifier and one of its fields: `p.price`."},
    {"E309", "a Combine emits nothing",
     "Unlike a Transform, a Combine carries no field through by itself.",
     "cxl: filter o.qty > 0",
     "Add `emit o.*`, or single fields."},
    {"E311", "`match: collect` is used with what it cannot do",
     "It gives each driver row with an array of its matches. So it takes no `cxl`, and no further input "
     "can be tied to the one that is collected.",
     "config: {match: collect, where: o.id == l.order, cxl: emit id = o.id}",
     "Move the statements to a Transform after it, or use `match: all`."},
    {"E313", "a Combine would test every pair of rows",
     "`where` relates the inputs, but by no equality or range that an index can answer.",
     "where: o.product == p.product or o.sku == p.sku",
     "Join an equality or a range to it with `and`, or use a Combine for each side of the `or`."},
    {"E314", "an as-of join cannot be made of this",
     "It compares one number, date, time or text of each input, both of one type. `where` may add "
     "equalities and conditions on one input. `nearest` and `tolerance` need a distance, so not text.",
     "as_of: {driver: t.time, build: q.day}",
     "Convert one side, as in `driver: t.time.to_date()`."},
    {"E319", "a driver row has no match",
     "With `on_miss: error`, this ends the run under either error strategy. The message shows the key.",
     "config: {where: o.product == p.product, on_miss: error, ...}",
     "Add the missing row to the other input, or use `on_miss: null_fields` or `skip`."},
    {"E325", "a Combine gives too many rows",
     "It has passed its own `max_output_rows`. Most often a key repeats on both sides.",
     "config: {match: all, max_output_rows: 1000, ...}",
     "Make `where` stricter, remove repeated keys with `distinct by`, or raise the limit."},
    {"E328", "a driver row has a second match",
     "Unless `match` says what several matches mean, only one is allowed, and the other input repeats a key.",
     "config: {where: o.product == p.product, ...}   # `p` lists a product twice",
     "Remove the repeats, or say what they mean: `match: first`, `all` or `collect`."},

    // Memory.
    {"E310", "one group's values do not fit in memory",
     "Steps spill to disk, but one value, such as the array that a group, a window or a Combine collects, must be held whole. So must a group that a function takes.",
     "group_by: [country]\ncxl: emit orders = collect(order_id)",
     "Group by more fields, use `count_distinct` if a count is enough, or raise `--memory-limit`. In a Combine, use `match: all`."},
    {"E312", "the memory limit is too small to start",
     "The limit covers the whole process, its code and its buffers included.",
     "headrace run pipeline.yaml --memory-limit 4M",
     "Give at least what the message says. The default is 512M, or half of a smaller container's memory."},

    // Failures and dead letters.
    {"E315", "a Merge's inputs differ, or too many rows are dead-lettered",
     "When planning: the inputs of a Merge must have the same fields in the same sequence. When running: "
     "the share of dead letters has passed `dlq.max_rate`, and no output was changed.",
     "- {type: merge, name: all, inputs: [web, shop]}   # only `web` has `coupon`\n"
     "error_handling: {strategy: continue, dlq: {max_rate: 0.01}}",
     "For a Merge, emit the missing field in a Transform before it. For the rate, mend the rows that "
     "fail, or raise `max_rate`."},
    {"E316", "too many rows of one Source are dead-lettered",
     "Their share has passed that Source's own `max_rate`. No output was changed.",
     "dlq: {per_source: {orders: {max_rate: 0.01}}}",
     "Run once without the limit and read the reasons in the dead letters, or raise `max_rate`."},
    {"E317", "`dlq.per_source` names no Source",
     "Its keys are the names of Source nodes.",
     "dlq: {per_source: {orders.csv: {path: bad_orders.csv}}}",
     "Use the node's `name`."},
    {"E344", "files cannot be rejected when the first failure ends the run",
     "`dlq_granularity: document` dead-letters each file that has a failed row, so the run must go on.",
     "config: {glob: \"in/*.csv\", dlq_granularity: document}   # and no `error_handling`",
     "Set `error_handling.strategy: continue`, or remove `dlq_granularity`."},
    {"E368", "too many rows do not fit their types",
     "Their share has passed `type_error_threshold`. Most often the file's layout has changed.",
     "error_handling: {strategy: continue, type_error_threshold: 0.05}",
     "Compare the file with the schema, or raise the threshold."},
    {"E370", "rows fail together in two ways",
     "A pipeline can reject whole files or whole correlation groups, but not both.",
     "config: {dlq_granularity: document, correlation_key: order_id, ...}",
     "Remove one of them, from every Source."},

    // Several values in one field.
    {"E358", "`split_values` or `split_to_rows` is wrong",
     "A field is listed twice, does not fit its column, or is split in a way that the format cannot be. "
     "`split_to_rows` is for JSON.",
     "config: {path: orders.csv, split_to_rows: [lines]}",
     "For CSV, use `split_values` on a column with `multiple: true`, then `emit each` in a Transform."},
    {"E359", "an array would be an XML attribute",
     "A name that starts with the attribute prefix is written as an attribute, which holds one value.",
     "mapping: [{\"@tags\": tags}]",
     "Give the column a name without the prefix, so that it is written as repeated elements."},
    {"E360", "`array_paths` is retired",
     "What it did is now three separate settings.",
     "config: {path: orders.json, array_paths: [lines]}",
     "Use `split_to_rows` for a row for each element, `split_values` to cut text, or `multiple: true`."},
    {"E361", "a CSV column is `multiple`, but is not split",
     "A cell holds one text, and nothing says where to cut it.",
     "schema: [{name: tags, type: string, multiple: true}]",
     "Add `split_values: [{field: tags, delimiter: \";\"}]` to the Source."},
    {"E362", "`join_values` is wrong",
     "It says how a CSV or XML Sink writes an array. A field is listed twice, the delimiter or the "
     "escape would not let the cell be split again, or the Sink has no such key.",
     "join_values: [{field: tags, delimiter: \"\"}]",
     "List each field once, with a delimiter of one character, or use `on_conflict: encode_json`."},
    {"E363", "`record_path` is not a path of keys",
     "It is the keys that lead to the array of records, with dots between them. For XML it is elements, with slashes. "
     "It is neither JSONPath nor XPath.",
     "options: {record_path: \"$.data.rows[*]\"}",
     "Write only the keys: `record_path: data.rows`."},

    // Sinks.
    {"E322", "an output would overwrite another file of the job",
     "Two outputs have one path, or an output is a file that this run reads, such as an input, a schema "
     "or a module, or would be an input of the next. Dead letters and the report count as outputs.",
     "- {type: source, name: in, config: {glob: \"*.csv\"}}\n"
     "- {type: sink, name: out, input: in, config: {path: totals.csv}}",
     "Give each output a path of its own, best in another folder than the inputs."},
    {"E364", "a Sink's `mapping`, or a choice of fields, contradicts itself",
     "Two columns would have one name, or `mapping` reads a column that `exclude` removes, or an item "
     "is not a name or one `output: input` pair.",
     "mapping: [{total: net}, {total: gross}]",
     "Give each written column its own name. A renamed column need not be excluded."},
    {"E365", "a Sink's `mapping` reads a column that cannot arrive",
     "Its input has no such field, or no written row had it and another column has a like name. "
     "An item is `output: input`, with the new name first.",
     "mapping: [{amount: Total}]   # meant to write `amount` as `Total`",
     "Correct the name, or turn the item round: `{Total: amount}`."},
    {"W365", "a mapped column was empty in every row",
     "`mapping` reads an undeclared column, and no written row had it.",
     "mapping: [{Note: comment}]   # the file has no such column",
     "Correct the name. If you declare the column in the Source, it is checked before the run."},
    {"W366", "a mapped column replaced an undeclared one",
     "An input file has an undeclared column with a name that `mapping` gives. Its values were left out.",
     "mapping: [{total: net}]   # the file also has a column `total`",
     "Choose another name, map the other column too, or `exclude` it."},

    // Order.
    {"W307", "a file was not in its declared order, and was sorted",
     "A `sort_order` is checked as the file is read. This file broke it, so the run started again and "
     "sorted it. The results are right, but the run took longer. The message shows the first two rows "
     "that are out of order.",
     "sort_order: [dept]   # row 3 has `toys`, and row 4 has `art`",
     "Sort the file beforehand, or correct or remove `sort_order`. To refuse such files, set "
     "`on_unsorted: error`."},
    {"E366", "a file is not in its declared order",
     "A `sort_order` is checked as the file is read, and `on_unsorted: error` forbids a repair. Text is "
     "ordered by its bytes, so `Z` comes before `a`. No output was changed.",
     "config: {sort_order: [dept], on_unsorted: error, ...}   # `art` comes after `toys`",
     "Sort the file, correct `sort_order`, or set `on_unsorted: warn` to have it sorted."},

    // Clusters.
    {"E391", "the cluster cannot run the job",
     "The scheduler cannot be reached, no worker is left or all are paused, or a worker has another "
     "version of Headrace or of the time zone rules, or does not see the caller's files. No output was changed.",
     "headrace run pipeline.yaml --cluster tcp://scheduler:8786   # with /tmp as the spill folder",
     "Start the scheduler and its workers with the same version, and give `--spill-dir` a folder "
     "that they all share."},
    {"W390", "a body that is not declared pure may run twice on a cluster",
     "When a worker is lost, its pieces are computed again. A body that reads the clock, draws random "
     "numbers or calls a service then gives other rows, and has its effects twice. The rows of only one "
     "run are kept, and the run names each piece that ran twice.",
     "- {type: function, name: score, input: sales, config: {function: 'model:score'}}",
     "Set `pure: true` if each result depends on its input alone. Otherwise make the body safe to repeat."},

    // Retired forms.
    {"E376", "the node type `output` is retired",
     "The node that writes files is a Sink. Its settings are the same.",
     "- {type: output, name: out, input: totals, config: {path: totals.csv}}",
     "Write `type: sink`."},
    {"E377", "a call cannot have `outputs` or `alias`",
     "A composition declares its own ports, and a call has one name.",
     "- {type: composition, name: sized, use: large.comp.yaml, alias: s}",
     "Remove the key, and read the ports as `sized.PORT`."},
};
// clang-format on

}  // namespace

std::span<const CodeEntry> dialect_codes() { return kDialectCodes; }

}  // namespace headrace
