// The list of nodes, and those that stand between Sources and Sinks.
#include <algorithm>
#include <cctype>

#include "base/paths.h"
#include "dialect/fingerprint.h"
#include "dialect/readers.h"

namespace headrace::dialect {
namespace {

/// Python names joined by dots. Letters beyond ASCII are left for Python to judge.
bool is_dotted_name(std::string_view text) {
  bool starts_name = true;
  for (const unsigned char letter : text) {
    const bool is_letter = std::isalpha(letter) != 0 || letter == '_' || letter >= 0x80;
    if (!is_letter && (starts_name || (letter != '.' && std::isdigit(letter) == 0))) return false;
    starts_name = letter == '.';
  }
  return !starts_name;
}

void check_reference(const Yaml& reference) {
  const std::string_view text = reference.text;
  const std::size_t colon = text.find(':');
  const std::string_view module = text.substr(0, colon);
  if (colon != std::string_view::npos && is_dotted_name(module) && !module.ends_with(".py") &&
      is_dotted_name(text.substr(colon + 1))) {
    return;
  }
  Diagnostic::error("E443", formatted("`{}` does not name a Python function", printable(text)))
      .at(reference.span)
      .help("write `module:function`, such as `scoring:score` for `score` in scoring.py")
      .raise();
}

/// The key that declares the result, which depends on the form of the body.
std::string_view result_key(const Yaml& config) {
  if (config["group_by"]) {
    refuse_key(config, "writes",
               "is for a body that gives a row for each row, and not one over groups",
               "declare the columns that it gives in `schema`");
    refuse_key(config, "batch_size", "has no meaning for a body over groups", "remove it");
    return "schema";
  }
  refuse_key(config, "order_by", "orders the rows of a group, but there is no `group_by`",
             "add `group_by`, or put a `sort` node before the function");
  if (config["reads"]) {
    refuse_key(config, "schema", "is for a body that makes whole records, but this one has `reads`",
               "declare the fields that it adds or replaces in `writes`");
    return "writes";
  }
  refuse_key(config, "writes", "needs `reads`",
             "list the fields that the body reads, or declare its whole output in `schema`");
  return "schema";
}

/// Calls within calls multiply, so the size of the files is no bound.
constexpr std::size_t kMaxNodes = 100'000;

std::vector<std::pair<Name, Code>> read_codes(const Yaml& map) {
  std::vector<std::pair<Name, Code>> codes;
  codes.reserve(map.entries.size());
  for (const auto& [name, value] : map.entries) codes.emplace_back(name, read_code(value));
  return codes;
}

TransformSpec::Validation read_validation(const Yaml& item) {
  TransformSpec::Validation validation{.name = read_text_or(item["name"], ""),
                                       .field = read_name(item["field"]),
                                       .check = read_code(item["check"]),
                                       .warns_only = item["severity"].text == "warn",
                                       .message = read_text_or(item["message"], "")};
  for (const auto& [name, value] : item["args"].entries) {
    validation.args.emplace_back(name, read_untyped(value));
  }
  return validation;
}

TransformSpec::Variable read_declaration(const Yaml& item) {
  TransformSpec::Variable variable{item["name"].name(), *kind_named(item["type"].text)};
  if (const Yaml& initial = item["default"]) {
    variable.initial = read_value(variable.kind, initial.name(), "the `default`");
  }
  return variable;
}

TransformSpec::Log read_log(const Yaml& item, const Yaml& config) {
  using When = TransformSpec::Log::When;
  TransformSpec::Log log{.when = read_word<When>(item["when"], {{"per_record", When::EachRow},
                                                                {"before_transform", When::Start},
                                                                {"after_transform", When::End},
                                                                {"on_error", When::FailedRow}}),
                         .level = item["level"].text,
                         .message = formatted("{}: {}", item["name"].text, item["message"].text),
                         .every = read_count(item["every"]).value_or(1),
                         .fields = read_names(item["fields"])};
  if (item["condition"]) log.condition = read_code(item["condition"]);
  for (const std::string_view key : {"every", "condition", "fields"}) {
    const bool applies =
        log.when == When::EachRow || (log.when == When::FailedRow && key == "fields");
    if (applies) continue;
    refuse_key(item, key, formatted("has no meaning with `when: {}`", item["when"].text),
               "remove it, or write `when: per_record`", "E604");
  }
  if (log.when == When::FailedRow && (config["analytic_window"] || config["windows"])) {
    Diagnostic::error("E604", "`when: on_error` cannot log the failures of an `analytic_window`")
        .at(item["when"].span)
        .help("remove the directive: `error_handling.dlq` keeps every failed row")
        .raise();
  }
  return log;
}

TransformSpec::Alias read_selected(const Yaml& item) {
  if (item.is_scalar()) return {item.name(), item.name()};
  if (item.entries.size() == 1) return {item.entries[0].key, item.entries[0].value.name()};
  Diagnostic::error("E443", "an item of `select` must name one field")
      .at(item.span)
      .help("start each `new_name: name` with its own `- `")
      .raise();
}

void read_choice_of_fields(const Yaml& config, TransformSpec& spec) {
  const bool changes_fields = config["drop"] || config["rename"];
  if (!config["cxl"] && !config["select"] && !changes_fields) {
    Diagnostic::error("E442", "a Transform's `config` needs `cxl`")
        .at(config.span)
        .note("`cxl`: the statements to run on each row")
        .raise();
  }
  if (changes_fields) {
    refuse_key(config, "select", "lists the whole output, so it takes no `drop` or `rename`",
               "rename a field there with `new_name: name`");
  }
  for (const Yaml& item : config["select"].items) spec.select.push_back(read_selected(item));
  spec.drop = read_names(config["drop"]);
  for (const auto& [old, name] : config["rename"].entries)
    spec.rename.push_back({name.name(), old});
}

TransformSpec::Window read_window(std::string name, const Yaml& block) {
  TransformSpec::Window window{std::move(name), read_names(block["group_by"]),
                               read_sort_fields(block["sort_by"])};
  if (const Yaml& frame = block["frame"]) {
    const std::string& closed = frame["closed"].text;
    window.frame = {frame["unit"].text == "range",
                    read_name(frame["preceding"]).value_or(Name{"unbounded"}),
                    read_name(frame["following"]).value_or(Name{"0"}),
                    closed == "right" || closed == "none", closed == "left" || closed == "none"};
  }
  return window;
}

TransformSpec read_transform(const Yaml& config, const Name& node) {
  TransformSpec spec{.cxl = config["cxl"] ? read_code(config["cxl"])
                                          : Code{Span::embedded("", node.span)}};
  read_choice_of_fields(config, spec);
  if (const Yaml& window = config["analytic_window"])
    spec.windows.push_back(read_window("", window));
  for (const auto& [name, window] : config["windows"].entries)
    spec.windows.push_back(read_window(name.text, window));
  for (const Yaml& item : config["validations"].items) {
    spec.validations.push_back(read_validation(item));
  }
  for (const Yaml& item : config["declares"].items) spec.declares.push_back(read_declaration(item));
  spec.max_expansion = read_count(config["max_expansion"]).value_or(spec.max_expansion);
  for (const Yaml& item : config["log"].items) spec.logs.push_back(read_log(item, config));
  return spec;
}

AggregateSpec read_aggregate(const Yaml& config) {
  using enum AggregateSpec::Strategy;
  std::vector<std::vector<Name>> sets;
  for (const Yaml& set : config["grouping_sets"].items) sets.push_back(read_names(set));
  if (sets.empty()) {
    refuse_key(config, "grouping_id", "has no meaning without `grouping_sets`", "remove it");
  } else {
    for (const std::string_view key : {"strategy", "across_files"})
      refuse_key(config, key, "has no meaning with `grouping_sets`", "remove it");
  }
  return {.group_by = read_names(config["group_by"]),
          .cxl = read_code(config["cxl"]),
          .strategy = read_word<AggregateSpec::Strategy>(
              config["strategy"], {{"auto", Auto}, {"hash", Hash}, {"streaming", Streaming}}),
          .strategy_span = config["strategy"].span,
          .across_files = read_flag(config["across_files"], true),
          .grouping_sets = std::move(sets),
          .grouping_id = read_name(config["grouping_id"])};
}

MergeSpec read_merge(const Yaml& config) {
  using enum SetOperation::Kind;
  const std::string operation = read_text_or(config["operation"], "union_all");
  return {{operation.starts_with("union") ? Union
                                          : (operation.starts_with("except") ? Except : Intersect),
           operation.ends_with("_all")},
          read_flag(config["by_name"], false)};
}

LimitSpec read_limit(const Yaml& config) {
  if (!config["rows"] && !config["offset"]) {
    Diagnostic::error("E442", "a Limit's `config` needs `rows`")
        .at(config.span)
        .note("`rows`: how many rows to keep")
        .raise();
  }
  return {read_count(config["rows"]), read_count(config["offset"]).value_or(0)};
}

RouteSpec read_route(const Yaml& config) {
  return {read_codes(config["conditions"]), config["default"].name(),
          config["mode"].text == "inclusive"};
}

void check_kind_of_combine(const Yaml& config) {
  const std::string& kind = config["kind"].text;
  for (const std::string_view key : {"match", "on_miss", "on_miss_build", "as_of"}) {
    if (config["kind"])
      refuse_key(config, key, formatted("has no meaning with `kind: {}`", kind), "remove it");
  }
  for (const std::string_view key : {"match", "on_miss_build"}) {
    if (config["as_of"]) refuse_key(config, key, "has no meaning with `as_of`", "remove it");
  }
  if (kind == "cross") {
    refuse_key(config, "where", "has no meaning with `kind: cross`, which pairs all rows",
               "test the pairs with `filter` in `cxl`");
  } else if (!config["where"] && !config["as_of"]) {
    Diagnostic::error("E442", "a Combine's `config` needs `where`")
        .at(config.span)
        .note("`where`: the CXL condition under which rows match")
        .raise();
  }
}

CombineSpec::AsOf read_as_of(const Yaml& block) {
  using enum AsOfDirection;
  return {
      read_code(block["driver"]), read_code(block["build"]),
      read_word<AsOfDirection>(
          block["direction"], {{"backward", Backward}, {"forward", Forward}, {"nearest", Nearest}}),
      read_name(block["tolerance"]), read_flag(block["allow_exact_matches"], true)};
}

JoinKind read_join_kind(const Yaml& config) {
  if (const Yaml& kind = config["kind"]) {
    return read_word<JoinKind>(
        kind, {{"cross", JoinKind::Inner}, {"semi", JoinKind::Semi}, {"anti", JoinKind::Anti}});
  }
  const bool keeps_driver = read_text_or(config["on_miss"], "null_fields") == "null_fields";
  if (config["on_miss_build"].text == "null_fields")
    return keeps_driver ? JoinKind::Full : JoinKind::Right;
  return keeps_driver ? JoinKind::Left : JoinKind::Inner;
}

CombineSpec read_combine(const Yaml& node) {
  using Match = CombineSpec::Match;
  using Propagate = CombineSpec::Propagate;
  const Yaml& config = node["config"];
  const Yaml& keys = config["propagate_ck"];
  check_kind_of_combine(config);
  CombineSpec spec{
      .cxl = config["cxl"] ? read_code(config["cxl"]) : Code{Span::embedded("", node["name"].span)},
      .kind = read_join_kind(config),
      .requires_match = config["on_miss"].text == "error",
      .drive = read_name(config["drive"]),
      .max_output_rows = read_count(config["max_output_rows"]),
      .propagate_ck =
          read_word<Propagate>(keys, {{"driver", Propagate::Driver}, {"all", Propagate::All}}),
      .propagated_keys = read_names(keys["named"])};
  if (config["where"]) spec.where = read_code(config["where"]);
  if (config["as_of"]) spec.as_of = read_as_of(config["as_of"]);
  if (config["kind"]) spec.match = Match::All;
  if (keys["named"]) spec.propagate_ck = Propagate::Named;
  if (const Yaml& match = config["match"]) {
    spec.match = read_word<Match>(match, {{"first", Match::First},
                                          {"all", Match::All},
                                          {"collect", Match::Collect},
                                          {"one", Match::One}});
  }
  for (const Yaml::Entry& input : node["input"].entries) spec.qualifiers.push_back(input.key);
  return spec;
}

ReshapeSpec read_reshape(const Yaml& config) {
  ReshapeSpec spec{read_names(config["partition_by"]), read_sort_fields(config["order_by"])};
  for (const Yaml& item : config["rules"].items) {
    ReshapeSpec::Rule& rule = spec.rules.emplace_back(item["name"].name(), read_code(item["when"]),
                                                      read_codes(item["mutate"]["set"]));
    if (const Yaml& added = item["synthesize"]) {
      rule.synthesize = {added["copy_from"].text == "trigger", read_codes(added["overrides"])};
    }
  }
  return spec;
}

CullSpec read_cull(const Yaml& config) {
  CullSpec spec{.partition_by = read_names(config["partition_by"]),
                .order_by = read_sort_fields(config["order_by"]),
                .removed_to = config["removed_to"].name()};
  for (const Yaml& rule : config["rules"].items) {
    spec.rules.emplace_back(rule["name"].name(), read_code(rule["drop_group_when"]));
  }
  return spec;
}

FunctionSpec read_function(const Yaml& config, const Name& node, const Context& context) {
  const std::string_view result = result_key(config);
  FunctionSpec spec{.writes = without_reading_keys(read_schema(config[result], context)),
                    .order_by = read_sort_fields(config["order_by"]),
                    .pure = read_flag(config["pure"], false),
                    .processes = static_cast<unsigned>(read_count(config["processes"]).value_or(0)),
                    .batch_rows = read_count(config["batch_size"]).value_or(0)};
  if (spec.writes.empty()) {
    Diagnostic::error("E442", formatted("`{}` needs `{}`, with at least one column",
                                        printable(node.text), result))
        .at(config[result] ? config[result].span : node.span)
        .note("the plan is checked without running the body, so its result must be declared")
        .raise();
  }
  if (const Yaml& reference = config["function"]) {
    check_reference(reference);
    spec.function = reference.name();
    if (reference.span) spec.folder = folder_of(reference.span.in_file().source->name);
  }
  if (config["reads"]) spec.reads = read_names(config["reads"]);
  if (config["group_by"]) spec.group_by = read_names(config["group_by"]);
  return spec;
}

decltype(Node::spec) read_spec(const Yaml& node, Context& context) {
  const std::string& type = node["type"].text;
  const Yaml& config = node["config"];
  if (type == "source") return read_source(config, node["name"].name(), context);
  if (type == "transform") return read_transform(config, node["name"].name());
  if (type == "aggregate") return read_aggregate(config);
  if (type == "route") return read_route(config);
  if (type == "merge") return read_merge(config);
  if (type == "combine") return read_combine(node);
  if (type == "reshape") return read_reshape(config);
  if (type == "cull") return read_cull(config);
  if (type == "sort") return SortSpec{read_sort_fields(config["by"])};
  if (type == "limit") return read_limit(config);
  if (type == "function") return read_function(config, node["name"].name(), context);
  HEADRACE_CHECK(type == "sink");
  return read_sink(config, context);
}

std::vector<Name> read_inputs(const Yaml& node) {
  std::vector<Name> inputs = read_names(node[node["inputs"] ? "inputs" : "input"]);
  for (const Yaml::Entry& qualified : node["input"].entries) {
    inputs.push_back(qualified.value.name());
  }
  return inputs;
}

}  // namespace

Code read_code(const Yaml& value) {
  Span written = value.span;
  if (value.quoted && (written.text().starts_with('"') || written.text().starts_with('\''))) {
    ++written.begin;
  }
  return {Span::embedded(value.text, written)};
}

void refuse_key(const Yaml& block, std::string_view key, std::string_view why, std::string help,
                std::string_view code) {
  if (!block[key]) return;
  Diagnostic::error(code, formatted("`{}` {}", key, why))
      .at(block.find(key)->key.span)
      .help(std::move(help))
      .raise();
}

std::vector<SortField> read_sort_fields(const Yaml& list) {
  using enum SortField::Nulls;
  std::vector<SortField> fields;
  fields.reserve(list.items.size());
  for (const Yaml& item : list.items) {
    fields.push_back({field_of(item).name(), item["order"].text == "desc",
                      read_word<SortField::Nulls>(
                          item["null_order"], {{"last", Last}, {"first", First}, {"drop", Drop}})});
  }
  return fields;
}

std::vector<Node> read_nodes(const Yaml& list, Context& context) {
  std::vector<Node> nodes;
  for (const Yaml& node : list.items) {
    if (++context.nodes_read > kMaxNodes) {
      Diagnostic::error("E446",
                        formatted("with its compositions expanded, the pipeline has over {}",
                                  counted(kMaxNodes, "node")))
          .at(node["name"].span)
          .raise();
    }
    if (node["type"].text == "sql") {
      nodes.append_range(read_sql(node, context));
    } else if (node["type"].text == "composition") {
      nodes.push_back(read_composition_call(node, context));
    } else {
      nodes.push_back({node["name"].name(), read_inputs(node), read_spec(node, context)});
    }
    nodes.back().fingerprint = fingerprint_of(node, context);
  }
  return nodes;
}

}  // namespace headrace::dialect
