#include "api/describe.h"

#include <algorithm>

#include "api/errors.h"
#include "api/job.h"
#include "cxl/limits.h"

namespace headrace::api {

const NodeOutput& output_of(const Frame& frame) {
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
  for (const Tree& child : node.children) node.depth = std::max(node.depth, child->depth + 1);
  if (node.depth > cxl::kMaxDepth) cxl::fail_too_large(span_);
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

NodeOutput Description::add(NodeSpec spec, std::vector<NodeInput> inputs) const {
  FrameNode node = blank_node(std::move(inputs));
  node.kind = static_cast<NodeKind>(spec.index());
  node.spec = std::move(spec);
  return checked(std::move(node));
}

FrameNode Description::draft(NodeKind kind, Map config, std::vector<NodeInput> inputs) const {
  expose_unknown_keys(node_kind_name(kind), config);
  const bool is_left_out = config.empty() && kind == NodeKind::Composition;
  const Map entry = {{"type", node_kind_name(kind)},
                     {"config", is_left_out ? Value() : std::move(config)}};
  FrameNode node = blank_node(std::move(inputs));
  node.kind = kind;
  node.entry = to_yaml_tree(entry, span_);
  node.base_dir = working_directory();
  return node;
}

NodeSpec Description::read(NodeKind kind, Map config, const NodeOutput& input) const {
  return read_alone(draft(kind, std::move(config), {{input}})).graph.nodes.front().spec;
}

NodeOutput Description::add(NodeKind kind, Map config, const NodeOutput& input) const {
  return checked(draft(kind, std::move(config), {{input}}));
}

Error Description::current_error() const {
  const FrameNode placeholder = blank_node({});
  const ErrorTranslator translator({{name_, &placeholder}}, /*blames_first=*/true);
  return translator.current_error(Phase::Planning);
}

}  // namespace headrace::api
