#include "api/describe.h"

#include <algorithm>
#include <atomic>

#include "api/errors.h"
#include "api/job.h"
#include "cxl/limits.h"

namespace headrace::api {

const FramePort& NodeOutput::rows() const {
  std::vector<std::string> names;
  for (const FramePort& each : node->ports) {
    if (each.name == port || (port.empty() && node->ports.size() == 1)) return each;
    if (!each.name.empty()) names.push_back(each.name);
  }
  Diagnostic::error(
      "E004", port.empty()
                  ? formatted("name the output of `{}` that is meant", printable(node->name))
                  : formatted("`{}` has no output `{}`", printable(node->name), printable(port)))
      .suggest(port, names)
      .raise();
}

NodeOutput checked(FrameNode node) {
  constexpr std::size_t kMaxDepth = 5000;  // As many nodes as a plan may have.
  for (const NodeInput& input : node.inputs) {
    node.depth = std::max(node.depth, input.from.node->depth + 1);
    node.settings = common_settings(node.settings, input.from.node->settings);
  }
  if (node.depth > kMaxDepth) {
    Diagnostic::error(
        "E446", formatted("the frame has more than the limit of {}", counted(kMaxDepth, "step")))
        .help("give many columns to one `with_columns`, and many frames to one `concat`")
        .raise();
  }

  const LoneNode alone = read_alone(node);
  std::vector<RowShape> shapes;
  shapes.reserve(alone.inputs.size());
  for (const std::size_t input : alone.inputs) {
    shapes.push_back(node.inputs[input].from.rows().shape);
  }
  Plan plan;
  auto ports = bind_alone(alone.graph, shapes, plan);
  for (auto& [name, shape] : ports) node.ports.emplace_back(std::move(name), std::move(shape));
  return {std::make_shared<const FrameNode>(std::move(node)), {}};
}

NodePtr renamed(const FrameNode& node, std::string name) {
  if (name.empty() || name.contains('.')) {
    Diagnostic::error("E010", formatted("`{}` cannot name a step", printable(name)))
        .help("a name is not empty, and has no dot")
        .raise();
  }
  auto copy = std::make_shared<FrameNode>(node);
  copy->name = std::move(name);
  copy->is_named = true;
  return copy;
}

std::uint64_t next_sequence() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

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
