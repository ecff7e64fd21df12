#include "api/describe.h"

#include <algorithm>

#include "api/errors.h"
#include "api/job.h"
#include "dialect/document.h"
#include "storage/file_system.h"

namespace headrace::api {

const Outflow& outflow_of(const Frame& frame) {
  if (!frame.state().rows) throw Failed(frame.state().rows.error());
  return *frame.state().rows;
}

const std::vector<NodePtr>& nodes_of(const PipelineState& state) {
  if (!state.nodes) throw Failed(state.nodes.error());
  return *state.nodes;
}

Description::Description(std::string name, Place at)
    : name_(std::move(name)),
      at_(std::move(at)),
      span_{std::make_shared<const SourceText>(
          SourceText{.name = at_.file, .first_line = std::max(at_.line, 1U)})} {}

std::vector<Name> Description::names(std::span<const std::string> texts) const {
  std::vector<Name> names;
  for (const std::string& text : texts) names.push_back(name(text));
  return names;
}

Tree Description::tree(cxl::syntax::Node node) const {
  node.span = span_.part(trees_->size() + 1, trees_->size() + 1);
  node.name.span = node.span;
  return trees_->emplace_back(std::make_shared<const cxl::syntax::Node>(std::move(node)));
}

Statement Description::statement(Statement::Form form, std::string target, Tree value) const {
  return {form, span_, name(std::move(target)), std::move(value)};
}

Code Description::code(std::vector<Statement> statements) const {
  cxl::syntax::Program program{.statements = std::move(statements)};
  return {span_, std::make_shared<const cxl::syntax::Program>(std::move(program))};
}

Code Description::code(const Tree& expression) const {
  cxl::syntax::Program program{.expression = expression};
  return {expression->span, std::make_shared<const cxl::syntax::Program>(std::move(program))};
}

FrameNode Description::blank_node(std::vector<NodeInput> inputs) const {
  return {.sequence = next_sequence(),
          .name = name_,
          .entry = {.span = span_},
          .inputs = std::move(inputs),
          .described_at = at_,
          .trees = trees_};
}

Outflow Description::add(NodeSpec spec, std::vector<NodeInput> inputs) const {
  FrameNode node = blank_node(std::move(inputs));
  node.spec = std::move(spec);
  return checked(std::move(node));
}

FrameNode Description::draft(std::string type, Map config, std::vector<NodeInput> inputs) const {
  expose_unknown_keys(type, config);
  const Map entry = {
      {"type", type},
      {"config", config.empty() && type == "composition" ? Value() : std::move(config)}};
  FrameNode node = blank_node(std::move(inputs));
  node.entry = to_yaml_tree(entry, span_);
  node.base_dir = working_directory();
  return node;
}

NodeSpec Description::read(std::string type, Map config, const Outflow& input) const {
  return read_alone(draft(std::move(type), std::move(config), {{input}})).graph.nodes.front().spec;
}

Outflow Description::add(std::string type, Map config, const Outflow& input) const {
  return checked(draft(std::move(type), std::move(config), {{input}}));
}

Error Description::current_error() const {
  const FrameNode stand_in = blank_node({});
  const Authors authors({{name_, &stand_in}}, /*blames_first=*/true);
  return authors.current_error(Phase::Planning);
}

Frame describe(std::string name, const Place& at,
               const std::function<Outflow(const Description&)>& build) {
  const Description call(std::move(name), at);
  try {
    return Frame(std::make_shared<const FrameState>(build(call)));
  } catch (...) {
    return Frame(std::make_shared<const FrameState>(std::unexpected(call.current_error())));
  }
}

void expose_unknown_keys(std::string_view type, Map& settings) {
  for (auto& [key, value] : settings) {
    if (value.is_null() && !dialect::is_setting(type, key)) value = "";
  }
}

Value column_list(const Value& schema) {
  if (const std::string* file = schema.get<std::string>()) {
    return path_in(working_directory(), *file);
  }
  const Map* const types = schema.get<Map>();
  if (types == nullptr) return schema;
  List columns;
  for (const auto& [name, type] : *types) {
    Map column = {{"name", name}};
    const Map* const keys = type.get<Map>();
    if (keys != nullptr && find(*keys, "nullable") == nullptr) {
      column.insert(column.end(), keys->begin(), keys->end());
    } else {
      column.emplace_back("type", type);
    }
    columns.emplace_back(std::move(column));
  }
  return columns;
}

std::string working_directory() { return path_in(real_path("."), ""); }

}  // namespace headrace::api
