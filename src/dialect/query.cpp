#include "dialect/query.h"

#include <algorithm>
#include <limits>
#include <ranges>

#include "base/paths.h"
#include "base/strings.h"
#include "column/parse.h"
#include "column/print.h"
#include "column/zone.h"
#include "dialect/document.h"
#include "dialect/inferred_schema.h"
#include "dialect/keys/table.h"
#include "dialect/query_variables.h"
#include "format/file_selection.h"
#include "sql/parse.h"

namespace headrace::dialect {
namespace {

using sql::ast::Expr;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// What a Source's key can hold: a literal or a parameter, or lists and structs of those.
Yaml setting_of(const Expr& value, const SqlSpec& spec) {
  if (value.form == Expr::Form::Literal) return yaml_of(value.value, value.span);
  if (value.form == Expr::Form::Parameter) {
    for (const auto& [name, given] : spec.parameters) {
      if (lower_case(name) == lower_case(value.name.text)) return yaml_of(given, value.span);
    }
    Diagnostic::error("E600",
                      formatted("the parameter `${}` has no value", printable(value.name.text)))
        .at(value.span)
        .help(
            "give it with `--param NAME=VALUE`, under a node's `params`, or as an argument of "
            "`sql`")
        .raise();
  }
  Yaml tree{.form = value.is_call("list_value") ? Yaml::Form::List : Yaml::Form::Map,
            .span = value.span};
  if (tree.form == Yaml::Form::Map &&
      (!value.is_call("struct_pack") || value.labels.size() != value.args.size())) {
    Diagnostic::error("E631", "this must be a constant or a parameter")
        .at(value.span)
        .help("a text stands in single quotes")
        .raise();
  }
  for (std::size_t i = 0; i < value.args.size(); ++i) {
    Yaml part = setting_of(*value.args[i], spec);
    if (tree.form == Yaml::Form::List) {
      tree.items.push_back(std::move(part));
    } else {
      put(tree, value.labels[i].text, std::move(part));
    }
  }
  return tree;
}

/// A struct of names and types, or of names and a column's keys, as a list of columns.
Yaml as_column_list(const Yaml& schema) {
  if (schema.form != Yaml::Form::Map) return schema;
  Yaml columns{.form = Yaml::Form::List, .span = schema.span};
  for (const auto& [name, type] : schema.entries) {
    Yaml& column =
        columns.items.emplace_back(type.form == Yaml::Form::Map ? type : Yaml{.span = type.span});
    put(column, "name", yaml_of(Value(name.text), type.span));
    if (type.form != Yaml::Form::Map) put(column, "type", type);
  }
  return columns;
}

/// The `type` that a function such as `read_csv` names by one of its endings.
std::string_view format_read_by(const Expr& call) {
  std::vector<std::string> names = {"delta_scan"};
  if (call.name.text == names.front()) return "delta";
  for (const FileFormat* format : all_formats()) {
    if (call.name.text == formatted("read_{}", format->name)) return format->name;
    for (const Extension& each : format->extensions) {
      const std::string& name = names.emplace_back(formatted("read_{}", each.ending.substr(1)));
      if (call.name.text == name || call.name.text == name + "_auto") return format->name;
    }
  }
  Diagnostic::error("E203", formatted("unknown table function `{}`", printable(call.name.text)))
      .at(call.name.span)
      .suggest(call.name.text, names)
      .raise();
}

/// DuckDB's options, and the nearest way here.
constexpr std::pair<std::string_view, std::string_view> kLackingOptions[] = {
    {"columns", "use `schema`, with Headrace's types: `{id: 'int', name: 'string'}`"},
    {"types", "use `schema_overrides`, with Headrace's types: `{id: 'int', name: 'string'}`"},
    {"all_varchar", "give the columns as `string` in `schema` or `schema_overrides`"},
    {"dateformat", "use `schema_overrides = {day: {type: 'date', format: '%d/%m/%Y'}}`"},
    {"timestampformat",
     "use `schema_overrides = {at: {type: 'date_time', format: '%d/%m/%Y %H:%M'}}`"},
    {"filename", "in a pipeline, emit `$source.file` in a Transform before the query"},
    {"union_by_name", "the columns of several files are always matched by name"},
    {"auto_detect", "the types are inferred unless there is a `schema`"}};

/// The keys of `options` stand beside the others. DuckDB's names for the commonest work too.
void add_setting(Yaml& config, const Name& written_key, Yaml value) {
  constexpr std::pair<std::string_view, std::string_view> kOtherNames[] = {
      {"delim", "delimiter"},
      {"sep", "delimiter"},
      {"header", "has_header"},
      {"quote", "quote_char"},
      {"nullstr", "null_values"},
      {"skip", "skip_rows"},
      {"hive_partitioning", "partitioned"}};
  std::string key = lower_case(written_key.text);
  for (const auto& [other, own] : kOtherNames) {
    if (key == other) key = own;
  }
  if ((key == "union_by_name" || key == "auto_detect") && value.text == "true") return;
  for (const auto& [lacking, way] : kLackingOptions) {
    if (key != lacking) continue;
    Diagnostic::error("E441", formatted("unknown option `{}`", key))
        .at(written_key.span)
        .help(std::string(way))
        .raise();
  }
  if (value.is_scalar() && (key == "sort_order" || key == "exclude" || key == "null_values"))
    value = {.form = Yaml::Form::List, .span = value.span, .items = {value}};
  if (key == "schema" || key == "schema_overrides") value = as_column_list(value);
  if (!is_setting("source", key) && key != "schema_overrides" && key != "infer_schema_length") {
    std::vector<std::string> known = {"schema", "schema_overrides", "infer_schema_length",
                                      "sort_order"};
    for (const config::Key& option : kSourceConfig.find("options")->shape->keys) {
      if (option.use != config::Key::Use::Refused) known.emplace_back(option.name);
    }
    Diagnostic::error("E441", formatted("unknown option `{}`", printable(key)))
        .at(written_key.span)
        .suggest(key, known)
        .raise();
  }
  const bool is_option = is_read_option(key);
  if (is_option && !config["options"])
    put(config, "options", {.form = Yaml::Form::Map, .span = value.span});
  Yaml& block = is_option ? *find(config, "options") : config;
  if (block.find(key) != nullptr)
    Diagnostic::error("E440", formatted("`{}` is given twice", printable(key)))
        .at(written_key.span)
        .raise();
  block.entries.push_back({{std::move(key), written_key.span}, std::move(value)});
}

Yaml written_config(const Expr& source, const SqlSpec& spec, const Context& context) {
  const bool is_call = source.form == Expr::Form::Call;
  const std::string_view format = is_call ? format_read_by(source) : "";
  if (is_call && source.args.size() != source.labels.size() + 1) {
    Diagnostic::error(
        "E631",
        formatted("`{}` takes a path or a list of paths, and then named options", source.name.text))
        .at(source.span)
        .raise();
  }
  Yaml config{.span = source.span};
  const Yaml files = setting_of(is_call ? *source.args.front() : source, spec);
  const bool is_table = is_call && format_named(format) == nullptr;
  const char* const key = !is_table && is_glob(files.text, context.base_dir) ? "glob" : "path";
  put(config, files.form == Yaml::Form::List ? "paths" : key, files);
  if (!is_call) {
    infer_format(config, context);
    return config;
  }
  // An ending such as `.tsv` stands for an option only where no `type` is written.
  const auto is_ending = [&](const Extension& each) {
    return !each.key.empty() && extension_of(files.text).starts_with(each.ending);
  };
  if (is_table || std::ranges::none_of(format_named(format)->extensions, is_ending))
    put(config, "type", yaml_of(Value(format), source.span));
  for (std::size_t i = 0; i < source.labels.size(); ++i)
    add_setting(config, source.labels[i], setting_of(*source.args[i + 1], spec));
  return config;
}

Yaml taken(Yaml& config, std::string_view key) {
  Yaml value = config[key];
  std::erase_if(config.entries, [&](const Yaml::Entry& entry) { return entry.key.text == key; });
  return value;
}

QueryFile read_file_of_query(const sql::ast::From& from, const SqlSpec& spec,
                             const Context& context) {
  QueryFile file{from.name, written_config(*from.call, spec, context)};
  Yaml& config = file.config;
  const Yaml overrides = taken(config, "schema_overrides");
  const Yaml length = taken(config, "infer_schema_length");
  if (length) config::check_shape(length, config::kPositive, {"infer_schema_length", length.span});
  if (overrides) config::check_shape(overrides, kColumns, {"schema_overrides", overrides.span});
  Yaml trial = config;
  if (!config["schema"]) put(trial, "schema", yaml_of(Value(Value::Array()), config.span));
  config::check_shape(trial, kSourceConfig, {"config", config.span});
  if (!config["schema"] && !read_source(trial, from.name, context).read.format->has_schema) {
    file.inferred_from = read_count(length).value_or(kInferredRows);
    infer_schema(config, overrides, file.inferred_from, context, TimesInDoubt::AreTyped);
  } else if (overrides || length) {
    Diagnostic::error("E604", "these columns are not inferred, so this has no effect")
        .at((overrides ? overrides : length).span)
        .raise();
  }
  return file;
}

Value read_parameter(const Yaml::Entry& entry) {
  const auto& [name, written] = entry;
  if (written.form != Yaml::Form::Map) return read_untyped(written);
  const Kind kind = *kind_named(written["type"].text);
  if (kind != Kind::DateTime) refuse_key(written, "zone", "is for a `date_time`", "remove it");
  const Yaml& text = written["value"];
  if (!text) return {};
  for (const double number : {kInfinity, -kInfinity, std::numeric_limits<double>::quiet_NaN()}) {
    if (kind == Kind::Float && text.text == to_text(Value(number))) return Value(number);
  }
  Value value = read_value(kind, text.name(), formatted("the value of `{}`", printable(name.text)));
  if (!written["zone"]) return value;
  const std::optional<Zone> zone = zone_named(written["zone"].text);
  if (!zone) {
    Diagnostic::error("E443", formatted("`{}` is not a time zone", printable(written["zone"].text)))
        .at(written["zone"].span)
        .raise();
  }
  const auto time = value.as<DateTime>();
  return Value(DateTime(time.seconds, time.nanos, *zone));
}

/// A flag's value as a node's `params` would have it. A number is one, as it would be in the query,
/// but an id such as `01220` stays text.
Value typed_parameter(const std::string& text) {
  const std::optional<Value> whole = parse_scalar(Kind::Int, text);
  if (whole && to_text(*whole) == text) return *whole;
  if (!text.contains('.') || !parse_scalar(Kind::Decimal, text)) return Value(text);
  return Value(Value::Map{{"type", Value("decimal")}, {"value", Value(text)}});
}

/// A name for the Source of a file, which tells it from the node's other files.
std::string source_name(const Name& node, const Yaml& config, std::span<const Node> earlier) {
  const std::string& path = config[config["glob"] ? "glob" : "path"].text;
  std::string stem(
      stem_of(path.ends_with('/') ? std::string_view(path).substr(0, path.size() - 1) : path));
  stem = stem.substr(0, stem.find('.'));
  std::string name = formatted("{}:{}", node.text, stem.empty() ? "files" : stem);
  return std::ranges::contains(earlier, name, [](const Node& each) { return each.name.text; })
             ? formatted("{} ({})", name, earlier.size() + 1)
             : name;
}

const FileFormat& format_of_output(const std::string& path) {
  if (const std::optional<FormatChoice> shown = format_shown(path, false)) return *shown->format;
  std::vector<std::string> endings;
  for (const FileFormat* format : all_formats()) {
    for (const Extension& each : format->extensions) endings.emplace_back(each.ending);
  }
  Diagnostic::error("E448",
                    formatted("the name `{}` does not show a format", printable(name_of(path))))
      .help(formatted("end it in {}", listed(endings, "or")))
      .raise();
}

}  // namespace

std::vector<QueryFile> files_of_query(const SqlSpec& spec, const Context& context) {
  std::vector<QueryFile> files;
  for (const sql::ast::FromPtr& from : sql::parse(spec.query).files) {
    if (!std::ranges::contains(spec.tables, from->name.text, &Name::text))
      files.push_back(read_file_of_query(*from, spec, context));
  }
  return files;
}

std::vector<Node> read_sql(const Yaml& node, const Context& context) {
  const Yaml& query = node["config"]["query"];
  // A query that is a file of its own stands in no YAML.
  const bool is_whole = query.span && query.span.source->text == query.text;
  SqlSpec spec{is_whole ? query.span : read_code(query).span};
  check_query_variables(query);
  for (const Yaml::Entry& entry : node["config"]["params"].entries)
    spec.parameters.push_back({entry.key.text, read_parameter(entry)});
  std::vector<Name> inputs;
  if (const Yaml& input = node["input"]) {
    spec.tables.push_back(inputs.emplace_back(input.name()));
  }
  for (const auto& [table, input] : node["inputs"].entries) {
    spec.tables.push_back(table);
    inputs.push_back(input.name());
  }
  const Name name = node["name"].name();
  std::vector<Node> nodes;
  for (const QueryFile& file : files_of_query(spec, context)) {
    const Name source{source_name(name, file.config, nodes), file.table.span};
    nodes.push_back({source, {}, read_source(file.config, source, context)});
    spec.tables.push_back(file.table);
    inputs.push_back(source);
  }
  nodes.push_back({name, std::move(inputs), std::move(spec)});
  return nodes;
}

Yaml query_document(const Span& query, const QueryOptions& options) {
  const auto entries = [](std::initializer_list<std::pair<std::string, Value>> all) {
    return Value(Value::Map(all));
  };
  Value::Map parameters;
  for (const auto& [name, text] : options.parameters) {
    std::erase_if(parameters, [&](const auto& earlier) { return earlier.first == name; });
    parameters.emplace_back(name, typed_parameter(text));
  }
  Value::Map sink = {{"path", Value(options.output)}};
  if (options.output == "-") {
    sink.emplace_back("type", Value(default_format().name));
  } else if (format_of_output(options.output).has_keyed_rows) {
    sink.emplace_back("preserve_nulls", Value(true));
  }
  const Value nodes(Value::Array{entries({{"type", Value("sql")},
                                          {"name", Value("query")},
                                          {"config", entries({{"params", Value(parameters)}})}}),
                                 entries({{"type", Value("sink")},
                                          {"name", Value("output")},
                                          {"input", Value("query")},
                                          {"config", Value(sink)}})});
  Yaml document = yaml_of(entries({{"nodes", nodes}}), {});
  put(*find(find(document, "nodes")->items.front(), "config"), "query",
      {.form = Yaml::Form::Scalar,
       .quoted = true,
       .text = std::string(query.text()),
       .span = query});
  if (options.dead_letters) {
    put(document, "error_handling",
        yaml_of(entries({{"strategy", Value("continue")},
                         {"dlq", entries({{"path", Value(*options.dead_letters)}})}}),
                {}));
  }
  return document;
}

}  // namespace headrace::dialect
