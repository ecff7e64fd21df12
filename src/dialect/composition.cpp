// A call of a composition: its file, its ports and its parameters.
#include <algorithm>

#include "dialect/keys/table.h"
#include "dialect/readers.h"
#include "dialect/text.h"
#include "storage/file_system.h"

namespace headrace::dialect {
namespace {

constexpr std::size_t kMaxNesting = 50;

/// The one file of that name in the base folder or up to two folders below it, as a suggestion.
std::optional<std::string> find_by_file_name(const Yaml& use, const Context& context) {
  const std::string name(name_of(use.text));
  if (name.empty() || name.find_first_of("*?[\\") != std::string::npos) return {};
  std::vector<std::string> found;
  for (const char* folders : {"", "*/", "*/*/"}) {
    const FileSelection glob{FileSelection::Matcher::Glob, {{folders + name, use.span}}};
    for (const InputFile& file : select_files(glob, context.base_dir).files) {
      found.push_back(file.name);
    }
  }
  if (found.size() != 1) return {};
  return found.front();
}

std::string locate(const Yaml& call, const Context& context) {
  const Yaml& use = call["use"];
  if (const auto path = find_named_file(use, context)) return *path;
  Diagnostic error =
      Diagnostic::error("E103", formatted("`{}` uses `{}`, but there is no such file",
                                          printable(call["name"].text), printable(use.text)));
  if (const auto path = find_by_file_name(use, context)) {
    error.help(formatted("did you mean `use: {}`?", printable(*path, 1000)));
  }
  error.at(use.span).help("its path starts at the folder of the file that names it").raise();
}

void check_nesting(const Context::Call& call, std::span<const Context::Call> outer) {
  const auto first = std::ranges::find(outer, call.file, &Context::Call::file);
  if (first != outer.end()) {
    std::string chain;
    for (auto each = first; each != outer.end(); ++each) chain += each->use.text + " -> ";
    Diagnostic::error(
        "E107", formatted("a composition calls itself: {}", printable(chain + call.use.text, 2000)))
        .at(call.use.span, "this closes the cycle")
        .note("it is first called here", first->use.span)
        .raise();
  }
  if (outer.size() >= kMaxNesting) {
    Diagnostic::error("E446", formatted("compositions are nested more than {} deep", kMaxNesting))
        .at(call.use.span)
        .raise();
  }
}

const Yaml& read_definition(const std::string& path, const Context::Call& call, Context& context) {
  const auto known = context.compositions.find(call.file);
  if (known != context.compositions.end()) return known->second;
  if (context.files_read != nullptr) context.files_read->push_back(path);
  std::string_view code = "E101";
  try {
    Yaml file = parse_yaml(read_text(path));
    check_shape(file, kCompositionHeader, {path});
    code = "E115";
    check_shape(file["nodes"], kNodes, file.find("nodes")->key);
    return context.compositions[call.file] = std::move(file);
  } catch (const Error& error) {
    Diagnostic fault = error.diagnostic();
    if (is_general_code(fault.code)) fault.code = code;
    fault.note("the composition is called here", call.use.span).exits(ExitCode::Invalid).raise();
  }
}

/// Raises for the first name in `given` that `declared` lacks.
void check_declared(const Yaml& given, const Yaml& declared, std::string_view noun,
                    const Yaml& call) {
  for (const auto& [name, value] : given.entries) {
    if (declared.find(name.text) != nullptr) continue;
    Diagnostic::error("E103", formatted("`{}` has no {} `{}`", printable(call["use"].text), noun,
                                        printable(name.text)))
        .at(name.span)
        .suggest(name.text, declared.keys())
        .raise();
  }
}

[[noreturn]] void raise_unbound(const Name& name, std::string_view noun, std::string_view under,
                                const Yaml& call) {
  Diagnostic::error("E104", formatted("`{}` gives nothing for the {} `{}`",
                                      printable(call["name"].text), noun, printable(name.text)))
      .at(call["name"].span)
      .note("it is declared here", name.span)
      .help(formatted("add `{}` to the node's `{}`", printable(name.text), under))
      .raise();
}

/// Returns the node that each bound port reads.
std::vector<Name> bind_ports(const Yaml& call, const Yaml& ports, const Context& context,
                             CompositionSpec& spec) {
  check_declared(call["inputs"], ports, "port", call);
  const bool implied = call["inputs"].entries.empty() && ports.entries.size() == 1;
  std::vector<Name> inputs;
  for (const auto& [name, port] : ports.entries) {
    if (const Yaml& input = implied ? call["input"] : call["inputs"][name.text]) {
      inputs.push_back(input.name());
      spec.inputs.push_back({name, without_reading_keys(read_schema(port["schema"], context))});
    } else if (read_flag(port["required"], true)) {
      raise_unbound(name, "port", "inputs", call);
    }
  }
  return inputs;
}

Kind kind_of(const Yaml& parameter) {
  return kind_named(parameter["type"].text).value_or(Kind::String);
}

/// The values that a parameter's `enum` or `range` lists.
std::vector<Value> read_bounds(const Yaml& parameter, std::string_view key) {
  // An int may be bounded by fractions.
  const Kind kind = key == "range" ? Kind::Float : kind_of(parameter);
  std::vector<Value> values;
  for (const Yaml& item : parameter[key].items) {
    values.push_back(read_value(kind, item.name(), formatted("an item of `{}`", key), "E101"));
  }
  return values;
}

void check_allowed(const Value& value, const Yaml& given, const Yaml::Entry& declaration) {
  const auto& [name, parameter] = declaration;
  const auto refuse = [&](std::string_view key, std::string_view rule, std::string_view separator) {
    Diagnostic::error(
        "E103",
        formatted("the parameter `{}` must be {} {}, but is `{}`", printable(name.text), rule,
                  printable(join(read_texts(parameter[key]), separator)), printable(given.text)))
        .at(given.span)
        .note("it is limited here", parameter.find(key)->key.span)
        .raise();
  };
  const auto equals = [&](const Value& allowed) { return std::is_eq(compare(value, allowed)); };
  if (parameter["enum"] && std::ranges::none_of(read_bounds(parameter, "enum"), equals)) {
    refuse("enum", "one of", ", ");
  }
  if (!parameter["range"]) return;
  const std::vector<Value> range = read_bounds(parameter, "range");
  if (range.size() != 2 || !is_numeric(value.kind())) {
    Diagnostic::error("E101", "`range` must be `[least, greatest]`, on an `int` or a `float`")
        .at(parameter["range"].span)
        .raise();
  }
  if (std::is_lt(compare(value, range[0])) || std::is_gt(compare(value, range[1]))) {
    refuse("range", "from", " to ");
  }
}

/// A parameter with no value is null, if it is declared `required: false`. CXL that reads it must
/// then test for that.
Value bind_parameter(const Yaml& call, const Yaml::Entry& declaration) {
  const auto& [name, parameter] = declaration;
  const Yaml& passed = call["config"][name.text];
  const Yaml& given = passed ? passed : parameter["default"];
  if (!given) {
    if (read_flag(parameter["required"], true)) raise_unbound(name, "parameter", "config", call);
    return {};
  }
  Value value =
      read_value(kind_of(parameter), given.name(),
                 formatted("the parameter `{}`", printable(name.text)), passed ? "E103" : "E101");
  check_allowed(value, given, declaration);
  return value;
}

}  // namespace

Node read_composition_call(const Yaml& call, Context& context) {
  const std::string path = locate(call, context);
  const Context::Call frame{real_path(path), call["use"].name()};
  check_nesting(frame, context.calls);
  const Yaml& definition = read_definition(path, frame, context);
  const Yaml& header = definition["_compose"];

  CompositionSpec spec;
  std::vector<Name> inputs = bind_ports(call, header["inputs"], context, spec);
  for (const auto& [port, node] : header["outputs"].entries) {
    spec.outputs.emplace_back(port, (node.is_scalar() ? node : node["ref"]).name());
  }
  check_declared(call["config"], header["config_schema"], "parameter", call);
  for (const Yaml::Entry& declaration : header["config_schema"].entries) {
    spec.config.emplace_back(declaration.key.text, bind_parameter(call, declaration));
  }

  context.calls.push_back(frame);
  spec.body = read_nodes(definition["nodes"], context);
  context.calls.pop_back();
  return {call["name"].name(), std::move(inputs), std::move(spec)};
}

}  // namespace headrace::dialect
