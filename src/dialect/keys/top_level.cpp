// The keys at the top of a pipeline file and of a composition's file.
#include "dialect/keys/table.h"

namespace headrace::dialect {
namespace {

constexpr Key kMemory[] = {
    may("limit", kText, "the most memory that a run may use, by default `512M`"),
    may("backpressure", kChoice<"pause spill both">,
        "`spill` raises a limit that is too small to start"),
    may("resume_threshold", kFraction, "a tuning hint, with no effect"),
};

constexpr Key kConcurrency[] = {
    may("threads", kInteger<1, 1024>, "by default, one for each CPU"),
    may("chunk_size", kPositive, "a tuning hint, with no effect"),
};

constexpr Key kVariable[] = {
    must("type", kVariableType, "the variable's type"),
    may("default", kText, "its value unless `--var` gives one"),
};

constexpr Key kPipeline[] = {
    may("name", kText, "by default, the file's name"),
    may("vars", kMap<kBlock<"a variable", kVariable>>, "constants, read as `$vars.NAME`"),
    may("date_formats", kList<kText>, "strftime patterns to try first on a Source's dates"),
    may("rules_path", kText, "the folder of CXL modules, by default `rules`"),
    may("memory", kBlock<"`memory`", kMemory>, "the memory limit"),
    may("concurrency", kBlock<"`concurrency`", kConcurrency>, "the number of threads"),
    may("batch_size", kPositive, "the most rows in a batch"),
    refused("metrics", "Headrace writes no counters or metrics files"),
    refused("date_locale", "dates have no locale", "use `date_formats`", "E119"),
    refused("log_rules", "a pipeline does not set up logging", {}, "E124"),
    refused("include_provenance", "Headrace records no lineage", {}, "E125"),
};

constexpr Key kMaxRate = may("max_rate", kFraction, "fail if a larger share of the rows fails");
constexpr Key kMinRecords = may("min_records", kCount, "the rows to read before that applies");

constexpr Key kSourceDeadLetters[] = {
    may("path", kText, "a file for this Source's failed rows"),
    kMaxRate,
    kMinRecords,
};

constexpr Key kDeadLetters[] = {
    may("path", kText, "the CSV file for failed rows"),
    may("include_reason", kFlag, "write why each row failed"),
    may("include_source_row", kFlag, "write each row's columns"),
    kMaxRate,
    kMinRecords,
    may("per_source", kMap<kBlock<"`per_source`", kSourceDeadLetters>>, "settings by Source"),
};

constexpr Key kRefusedStrategies[] = {
    refused("best_effort", "the strategy is retired", "use `continue`"),
};
constexpr Shape kStrategy = choice("fail_fast continue", kRefusedStrategies);

constexpr Key kErrorHandling[] = {
    may("strategy", kStrategy, "stop at the first failed row, or set it aside"),
    may("dlq", kBlock<"`dlq`", kDeadLetters>, "where failed rows go"),
    may("type_error_threshold", kFraction, "fail if a larger share of a Source's rows is mistyped"),
    may("max_group_buffer", kPositive, "the most rows that may share a correlation key"),
    may("correlation_fanout_policy", kFanoutPolicy, "always `any`"),
};

constexpr Key kPipelineKeys[] = {
    refused("_compose", "this file is a composition, not a pipeline",
            "call it from a node with `type: composition`"),
    refused("channel", "Headrace has no channels", "vary a run with `--var` or `${NAME}`"),
    may("pipeline", kBlock<"`pipeline`", kPipeline>, "settings for the whole run"),
    must("nodes", kNodes, "the list of Sources, steps and Sinks"),
    may("error_handling", kBlock<"`error_handling`", kErrorHandling>, "what a failed row does"),
    may("_notes", kAnything, "for other tools"),
};

constexpr Key kPort[] = {
    may("schema", kSchema, "the columns that the input must have"),
    may("required", kFlag, "with `false`, a call need not bind it"),
    may("description", kText, "for readers"),
};

constexpr Key kOutputPort[] = {
    must("ref", kText, "the node in the body that gives its rows"),
    may("description", kText, "for readers"),
};

constexpr Key kParameter[] = {
    must("type", kChoice<"string int float bool path">, "the parameter's type"),
    may("required", kFlag, "every call must give it, unless it has a default"),
    may("default", kText, "its value unless the call gives one"),
    may("enum", kList<kText, 1>, "the only values allowed"),
    may("range", kList<kText>, "the least and the greatest value allowed"),
    may("description", kText, "for readers"),
};

constexpr Key kScopedVariables[] = {
    refused("pipeline", lacks::kScopedVariables, "pass the value as a parameter"),
    refused("source", lacks::kScopedVariables, "pass the value as a parameter"),
    may("record", kMap<kBlock<"a variable", kVariable>>, "the `$record` variables that it reads"),
};

constexpr Key kCompose[] = {
    must("name", kText, "what the composition is called"),
    may("description", kText, "for readers"),
    may("inputs", kMap<kBlock<"a port", kPort>>, "its input ports, which the body reads by name"),
    must("outputs", kMap<kEither<kText, kBlock<"a port", kOutputPort>>, 1>,
         "each output port and the node in the body that gives its rows"),
    may("config_schema", kMap<kBlock<"a parameter", kParameter>>, "read as `$config.NAME`"),
    may("scoped_vars", kBlock<"`scoped_vars`", kScopedVariables>, "the caller's variables"),
    refused("resources_schema", lacks::kResources, "pass the rows in through a port"),
};

constexpr Key kCompositionKeys[] = {
    refused("transformations", "that form of composition is retired",
            "declare ports under `_compose` and list the steps under `nodes`"),
    must("_compose", kBlock<"`_compose`", kCompose>, "the ports and parameters"),
    must("nodes", kList<kAnything, 1>, "the body"),
    may("_notes", kAnything, "for other tools"),
};

constexpr std::string_view kWholeGroups = "one failed row always rejects its whole group";
constexpr Key kRefusedPolicies[] = {refused("all", kWholeGroups), refused("primary", kWholeGroups)};

}  // namespace

constexpr Shape kPipelineFile = block("the pipeline file", kPipelineKeys);
constexpr Shape kCompositionHeader = block("a composition's file", kCompositionKeys);
constexpr Shape kFanoutPolicy = choice("any", kRefusedPolicies);
constexpr Shape kVariableType = choice("string int float decimal bool date date_time");

}  // namespace headrace::dialect
