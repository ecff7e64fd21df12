// The keys of nodes.
#include "dialect/keys/table.h"

namespace headrace::dialect {
namespace {

constexpr std::string_view kUseCombine = "look values up in another input with a Combine";
constexpr Key kFrame[] = {
    must("unit", kChoice<"rows range">, "count rows, or go by the value of the one sort key"),
    may("preceding", kText,
        "how far back: a number, a span such as `6d`, or by default `unbounded`"),
    may("following", kText, "how far ahead, by default 0"),
    may("closed", kChoice<"both left right none">, "which ends are inside, by default both"),
};

constexpr Key kWindow[] = {
    refused("source", "a window cannot read another Source", kUseCombine),
    refused("on", "a window cannot read another Source", kUseCombine),
    must("group_by", kList<kText>, "the fields that make a partition"),
    may("sort_by", kList<kSortField>, "the order within a partition"),
    may("frame", kBlock<"a `frame`", kFrame>, "the rows that a total sees, by default all"),
};

constexpr Key kValidation[] = {
    must("check", kText, "a CXL condition, or the name of a check such as `not_empty`"),
    may("field", kText, "the field that is checked"),
    may("args", kMap<kAnything>, "the arguments of a named check"),
    may("severity", kChoice<"error warn">, "fail the row, or only warn"),
    may("message", kText, "what a failure says"),
    may("name", kText, "what a failure calls the check"),
};

constexpr std::string_view kUseVars = "for a constant, use `pipeline.vars` and `$vars.NAME`";
constexpr Key kRefusedScopes[] = {
    refused("pipeline", lacks::kScopedVariables, kUseVars),
    refused("source", lacks::kScopedVariables, kUseVars),
};
constexpr Shape kScope = choice("record", kRefusedScopes);
constexpr Key kDeclaration[] = {
    must("scope", kScope, "always `record`"),
    must("name", kText, "read and written as `$record.NAME`"),
    must("type", kVariableType, "the variable's type"),
    may("default", kText, "its value until it is written"),
};

constexpr Key kRefusedPhases[] = {refused("init", lacks::kScopedVariables, kUseVars)};
constexpr Shape kPhase = choice("runtime", kRefusedPhases);

constexpr Key kLogDirective[] = {
    must("name", kText, "the event's name"),
    must("level", kChoice<"trace debug info warn error">, "its severity"),
    must("when", kChoice<"before_transform after_transform per_record on_error">, "its occasion"),
    must("message", kText, "its text"),
    may("every", kPositive, "one event for so many rows"),
    may("fields", kList<kText>, "the fields that it carries"),
    may("condition", kText, "the rows that it is for"),
};

constexpr Key kTransform[] = {
    may("cxl", kText, "the statements to run on each row"),
    may("select", kList<kEither<kText, kMap<kText>>, 1>,
        "the only fields to keep, each `name` or `new_name: name`"),
    may("drop", kList<kText>, "fields to leave out"),
    may("rename", kMap<kText>, "each field and its new name"),
    may("analytic_window", kBlock<"`analytic_window`", kWindow>, "the rows that `$window` sees"),
    may("windows", kMap<kBlock<"a window", kWindow>>, "more windows, each read as `$window.NAME`"),
    may("validations", kList<kBlock<"a validation", kValidation>>, "checks on each row"),
    may("declares", kList<kBlock<"a declaration", kDeclaration>>, "the variables that it writes"),
    may("phase", kPhase, "always `runtime`"),
    may("max_expansion", kCount, "the most rows that `emit each` may make of one"),
    may("batch_size", kPositive, "a tuning hint, with no effect"),
    may("log", kList<kBlock<"a log directive", kLogDirective>>, "lines to log, as `trace` does"),
};

constexpr std::string_view kUseTruncate = "group by a time that a Transform cuts with `truncate`";
constexpr Key kAggregate[] = {
    refused("time_window", lacks::kTimeWindows, kUseTruncate),
    refused("allowed_lateness", lacks::kTimeWindows),
    must("group_by", kList<kText>, "the fields that make a group, or `[]` for one total"),
    must("cxl", kText, "what to emit for each group"),
    may("strategy", kChoice<"auto hash streaming">, "`streaming` fails unless the input is sorted"),
    may("across_files", kFlag, "false gives a result for each file of a Source, not one for all"),
    may("grouping_sets", kList<kList<kText>, 1>,
        "lists of `group_by` fields, each totalled in turn"),
    may("grouping_id", kText,
        "a field that shows, a bit each, the keys that a row's set leaves out"),
};

constexpr Key kRoute[] = {
    must("conditions", kMap<kText>, "each branch and its CXL condition"),
    must("default", kText, "the branch for rows that meet no condition"),
    may("mode", kChoice<"exclusive inclusive">, "a row takes its first match, or all of them"),
};

constexpr Key kMerge[] = {
    may("mode", kChoice<"concat interleave">, "both give the inputs' rows as they are listed"),
    may("operation", kChoice<"union_all union intersect intersect_all except except_all">,
        "which rows go on, by default all"),
    may("by_name", kFlag, "pair fields by name, with nulls for those that an input lacks"),
    may("interleave_seed", kText, "no effect: the sequence is always repeatable"),
};

constexpr Key kNamedKeys[] = {must("named", kList<kText>, "the fields of the key to carry")};
constexpr Key kAsOf[] = {
    must("driver", kText, "the driver's time, or other ordered value, as CXL"),
    must("build", kText, "the same of the other input"),
    may("direction", kChoice<"backward forward nearest">, "where to look, by default backward"),
    may("tolerance", kText, "the greatest distance: a number, or a span such as `5m` or `2d`"),
    may("allow_exact_matches", kFlag, "`false` passes over rows with the driver's own time"),
};

constexpr Key kCombine[] = {
    may("where", kText, "the CXL condition under which rows match"),
    may("kind", kChoice<"semi anti cross">,
        "keep the driver rows with a match, or those without, or pair all rows"),
    may("as_of", kBlock<"`as_of`", kAsOf>, "match each driver row with the closest in time"),
    may("cxl", kText, "what to emit for each match"),
    may("match", kChoice<"first all collect one">, "what to do with several matches"),
    may("on_miss", kChoice<"null_fields skip error">, "what to do with a driver row that has none"),
    may("on_miss_build", kChoice<"skip null_fields">, "`null_fields` keeps unmatched build rows"),
    may("drive", kText, "the input that drives the join, by default the first"),
    may("max_output_rows", kCount, "fail rather than give more rows"),
    may("propagate_ck", kEither<kChoice<"driver all">, kBlock<"`propagate_ck`", kNamedKeys>>,
        "whose correlation keys the output carries"),
    may("strategy", kChoice<"auto grace_hash">, "a tuning hint, with no effect"),
    may("correlation_fanout_policy", kFanoutPolicy, "always `any`"),
};

constexpr Key kPartitionBy = must("partition_by", kList<kText>, "the fields that make a group");
constexpr Key kOrderBy = may("order_by", kList<kSortField>, "the order within a group");
constexpr Key kRuleName = must("name", kText, "what messages call the rule");

constexpr Key kMutate[] = {must("set", kMap<kText>, "each field and its new value, in CXL")};
constexpr Key kSynthesize[] = {
    must("copy_from", kChoice<"trigger none">, "start from a copy of the row, or from nothing"),
    may("overrides", kMap<kText>, "each field and its value, in CXL"),
};
constexpr Key kReshapeRule[] = {
    kRuleName,
    must("when", kText, "the CXL condition that triggers the rule"),
    may("mutate", kBlock<"`mutate`", kMutate>, "change the row"),
    may("synthesize", kBlock<"`synthesize`", kSynthesize>, "add a row"),
};
constexpr Key kReshape[] = {
    kPartitionBy,
    kOrderBy,
    must("rules", kList<kBlock<"a Reshape's rule", kReshapeRule>>, "what to change or add"),
};

constexpr Key kCullRule[] = {
    kRuleName,
    must("drop_group_when", kText, "a CXL condition on the group's totals"),
};
constexpr Key kCull[] = {
    kPartitionBy,
    kOrderBy,
    must("rules", kList<kBlock<"a Cull's rule", kCullRule>, 1>, "which groups to remove"),
    must("removed_to", kText, "the port that gives the removed rows"),
};

constexpr Key kSort[] = {must("by", kList<kSortField, 1>, "the fields to sort by")};
constexpr Key kLimit[] = {
    may("rows", kCount, "how many rows to keep"),
    may("offset", kCount, "how many rows to drop before those"),
};

constexpr Key kTypedValue[] = {
    must("type", kChoice<"string int float decimal bool date date_time time duration uuid binary">,
         "the value's type"),
    may("value", kText, "the value, by default null"),
    may("zone", kText, "the time zone of a `date_time`, whose `value` is then in UTC"),
};
constexpr Shape kParameterValue = kEither<kText, kBlock<"a parameter", kTypedValue>>;
constexpr Key kSql[] = {
    must("query", kText, "one SELECT statement"),
    may("params", kMap<kParameterValue>, "each parameter and its value, read as `$NAME`"),
};

constexpr Key kFunction[] = {
    may("function", kText, "the Python function to call, as `module:function`"),
    may("reads", kList<kText>, "the only fields that it gets, in batches or groups"),
    may("writes", kSchema, "with `reads`: the fields that it adds or replaces"),
    may("schema", kSchema, "the columns of the records or groups that it makes"),
    may("group_by", kList<kText>, "call it once for each group of these fields"),
    kOrderBy,
    may("pure", kFlag, "each result depends on its own row or group alone"),
    may("processes", kInteger<1, 1024>, "run it in so many worker processes"),
    may("batch_size", kInteger<1, 1'000'000>, "the most rows in a call"),
};

constexpr Key kType = must("type", kText, "the kind of node");
constexpr Key kName = must("name", kText, "what other nodes call it");
constexpr Key kDescription = may("description", kText, "for readers");
constexpr Key kNotes = may("_notes", kAnything, "for other tools");
constexpr Key kInput = must("input", kText, "the node that it reads, as `node` or `node.port`");

template <const Shape& Config>
constexpr Key kConfig = must("config", Config, "the node's settings");
template <const Shape& Config>
constexpr Key kNodeKeys[] = {kType, kName, kDescription, kNotes, kInput, kConfig<Config>};

constexpr Key kSourceNode[] = {kType, kName, kDescription, kNotes, kConfig<kSourceConfig>};
constexpr Key kMergeNode[] = {
    kType,
    kName,
    kDescription,
    kNotes,
    must("inputs", kList<kText, 1>, "the nodes that it reads"),
    may("config", kBlock<"a Merge's `config`", kMerge>, "the node's settings"),
};
constexpr Key kCombineNode[] = {
    kType,
    kName,
    kDescription,
    kNotes,
    must("input", kMap<kText>, "each qualifier and the node that it stands for"),
    kConfig<kBlock<"a Combine's `config`", kCombine>>,
};
constexpr Key kSqlNode[] = {
    kType,
    kName,
    kDescription,
    kNotes,
    may("input", kText, "a node that the query reads by its own name"),
    may("inputs", kMap<kText>, "each table's name and the node that it stands for"),
    kConfig<kBlock<"a query's `config`", kSql>>,
};
constexpr Key kCompositionNode[] = {
    kType,
    kName,
    kDescription,
    kNotes,
    must("use", kText, "the composition's file"),
    may("input", kText, "the node that its only port reads, if there is no `inputs`"),
    may("inputs", kMap<kText>, "each port and the node that it reads"),
    may("config", kMap<kText>, "each parameter and its value"),
    refused("resources", lacks::kResources, "pass the rows in through a port"),
    refused("outputs", "a call cannot name ports", "declare them in `_compose.outputs`", "E377"),
    refused("alias", "a call has one name", "use the node's `name`", "E377"),
};

constexpr Key kNodeTypes[] = {
    may("source", kBlock<"a Source", kSourceNode>, "reads files"),
    may("transform", kBlock<"a Transform", kNodeKeys<kBlock<"a Transform's `config`", kTransform>>>,
        "computes fields and filters rows"),
    may("aggregate",
        kBlock<"an Aggregate", kNodeKeys<kBlock<"an Aggregate's `config`", kAggregate>>>,
        "totals groups of rows"),
    may("route", kBlock<"a Route", kNodeKeys<kBlock<"a Route's `config`", kRoute>>>,
        "sends rows down branches"),
    may("merge", kBlock<"a Merge", kMergeNode>, "appends inputs with the same columns"),
    may("combine", kBlock<"a Combine", kCombineNode>, "joins inputs"),
    may("reshape", kBlock<"a Reshape", kNodeKeys<kBlock<"a Reshape's `config`", kReshape>>>,
        "changes and adds rows within groups"),
    may("cull", kBlock<"a Cull", kNodeKeys<kBlock<"a Cull's `config`", kCull>>>,
        "removes whole groups"),
    may("sort", kBlock<"a Sort", kNodeKeys<kBlock<"a Sort's `config`", kSort>>>, "sorts rows"),
    may("limit", kBlock<"a Limit", kNodeKeys<kBlock<"a Limit's `config`", kLimit>>>,
        "keeps the first rows"),
    may("function", kBlock<"a function", kNodeKeys<kBlock<"a function's `config`", kFunction>>>,
        "calls Python code"),
    may("sql", kBlock<"a query", kSqlNode>, "runs an SQL query"),
    may("composition", kBlock<"a composition call", kCompositionNode>, "runs another file's nodes"),
    may("sink", kBlock<"a Sink", kNodeKeys<kSinkConfig>>, "writes files"),
    refused("envelope", lacks::kEnvelopes),
    refused("output", "the node type is retired", "write `type: sink`", "E376"),
};
constexpr Shape kNode = {.form = Shape::Form::Tagged, .noun = "a node", .keys = kNodeTypes};

}  // namespace

constexpr Shape kNodes = kList<kNode, 1>;

}  // namespace headrace::dialect
