#include "api/describe.h"

#include <algorithm>
#include <atomic>
#include <map>

#include "api/errors.h"
#include "api/job.h"
#include "dialect/document.h"
#include "plan/graph.h"
#include "plan/steps/write.h"
#include "storage/file_system.h"

namespace headrace::api {
namespace {

/// As many as a plan may have.
constexpr std::size_t kMaxDepth = 5000;

Map written_columns(const Write& write, const Schema& input) {
  List selected;
  Map new_names;
  ColumnSet written;
  for (std::size_t i = 0; i < write.sources.size(); ++i) {
    const auto field = std::ranges::find(input.fields, write.sources[i].id, &Field::id);
    if (field == input.fields.end()) continue;
    const std::string& name = write.request.names[i];
    written.insert(field->id);
    selected.push_back(name == field->name ? Value(name) : Value(Map{{name, field->name}}));
    if (name != field->name) new_names.emplace_back(field->name, name);
  }
  for (const Field& key : write.partition_keys) {
    written.insert(key.id);
    selected.emplace_back(key.name);
  }
  if (!write.extras) return {{"select", std::move(selected)}};
  List dropped;
  for (const Field& field : input.fields) {
    if (!written.contains(field.id)) dropped.emplace_back(field.name);
  }
  return {{"drop", std::move(dropped)}, {"rename", std::move(new_names)}};
}

}  // namespace

const FramePort& Outflow::rows() const {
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
      span_(Span::of_file(at_.file, std::string(std::max(at_.line, 1U) - 1, '\n'))) {
  span_.begin = span_.end;
}

FrameNode Description::draft(std::string type, Map config, std::vector<NodeInput> inputs) const {
  expose_unknown_keys(type, config);
  const bool is_optional = type == "merge" || type == "composition";
  Map entry = {{"type", std::move(type)}};
  if (!config.empty() || !is_optional) entry.emplace_back("config", std::move(config));
  return {.sequence = next_sequence(),
          .name = name_,
          .entry = to_yaml_tree(std::move(entry), span_),
          .inputs = std::move(inputs),
          .base_dir = working_directory(),
          .described_at = at_};
}

Outflow Description::add(std::string type, Map config, const Outflow& input) const {
  return checked(draft(std::move(type), std::move(config), {{input}}));
}

Error Description::current_error() const {
  const FrameNode stand_in{.name = name_, .entry = {.span = span_}, .described_at = at_};
  const Authors authors({{name_, &stand_in}}, /*blames_first=*/true);
  return authors.current_error(Phase::Planning);
}

Outflow checked(FrameNode node) {
  for (const NodeInput& input : node.inputs) {
    node.depth = std::max(node.depth, input.from.node->depth + 1);
    node.preamble = common_preamble(node.preamble, input.from.node->preamble);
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
  if (const Write* write = plan.steps.back().as<Write>()) {
    node.written_columns = written_columns(*write, shapes.front().schema);
  }
  return {std::make_shared<const FrameNode>(std::move(node)), {}};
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

std::string working_directory() { return path_in(real_path("."), ""); }

}  // namespace headrace::api
