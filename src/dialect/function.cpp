// A function node's `config`.
#include <algorithm>
#include <cctype>

#include "base/paths.h"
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

}  // namespace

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

}  // namespace headrace::dialect
