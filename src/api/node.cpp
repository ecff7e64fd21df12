#include "api/node.h"

#include <algorithm>
#include <atomic>

#include "api/job.h"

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

}  // namespace headrace::api
