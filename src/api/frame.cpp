// The describing calls that are one node, or little more.
#include "headrace/frame.h"

#include <algorithm>
#include <limits>
#include <ranges>

#include "api/columns.h"
#include "api/expr/lowering.h"
#include "base/paths.h"
#include "column/type_spelling.h"

namespace headrace::api {
namespace {

Frame one_node(const Frame& input, NodeKind kind, Map config, const Place& at) {
  return describe(std::string(node_kind_name(kind)), at, [&](const Description& call) {
    return call.add(kind, std::move(config), output_of(input));
  });
}

std::vector<NodeInput> inputs_of(const NamedFrames& frames) {
  std::vector<NodeInput> inputs;
  for (const auto& [name, frame] : frames) {
    if (name.empty()) Diagnostic::error("E451", "an input's name is empty").raise();
    inputs.emplace_back(output_of(frame), name);
  }
  return inputs;
}

Result<std::vector<Heading>> headings_of(const FrameState& state, std::string (*spell)(Type)) {
  if (!state.rows) return std::unexpected(state.rows.error());
  const FrameNode& node = *state.rows->node;
  try {
    std::vector<Heading> headings;
    for (const Field& field : state.rows->schema().fields) {
      headings.emplace_back(field.name, spell(field.type));
    }
    return headings;
  } catch (...) {
    return std::unexpected(Description(node.name, node.described_at).current_error());
  }
}

}  // namespace

Frame::Frame(std::shared_ptr<const FrameState> state) : state_(std::move(state)) {}

Result<void> Frame::check() const {
  return state_->rows.transform([](const NodeOutput& /*rows*/) {});
}

Result<std::vector<Heading>> Frame::schema() const { return headings_of(*state_, type_name); }

Result<std::vector<Heading>> Frame::types() const { return headings_of(*state_, spelling_of); }

Frame Frame::named(std::string name, const Place& at) const {
  return describe("named", at, [&](const Description& /*call*/) {
    const NodeOutput& rows = output_of(*this);
    return NodeOutput{renamed(*rows.node, std::move(name)), rows.port};
  });
}

Frame Frame::sort(const std::vector<SortBy>& keys, const Place& at) const {
  return describe("sort", at, [&](const Description& call) {
    const NodeOutput& input = output_of(*this);
    std::vector<NamedExpr> computed;
    TransformSpec without_keys;
    SortSpec spec;
    for (const SortBy& key : keys) {
      // CXL text may be a sort key without an alias, so it gets one here.
      const bool is_text = key.key.expr.node().arguments.empty() &&
                           key.key.expr.node().detail.get<std::string>() != nullptr;
      for (auto& [name, expr] :
           name_terms({is_text ? Term("key", key.key) : key.key}, input.schema())) {
        if (const std::string* column = column_name(expr)) {
          name = *column;
        } else {
          name = unused_name(formatted("_key_{}", spec.by.size() + 1), input.schema());
          computed.emplace_back(name, expr);
          without_keys.drop.push_back(call.name(name));
        }
        spec.by.push_back({call.name(name), key.descending,
                           key.nulls_last ? SortField::Nulls::Last : SortField::Nulls::First});
      }
    }
    if (spec.by.empty()) Diagnostic::error("E443", "there is no column to sort by").raise();
    NodeOutput sorted = call.add(spec, {{add_columns(call, input, computed)}});
    if (computed.empty()) return sorted;
    return call.add(without_keys, {{sorted}});
  });
}

Frame Frame::distinct(const std::vector<std::string>& subset, const Place& at) const {
  return describe("distinct", at, [&](const Description& call) {
    const NodeOutput& input = output_of(*this);
    const Lowering to(call, input);
    cxl::syntax::Node keys{.form = cxl::syntax::Node::Form::Array};
    for (const std::string& name : subset) keys.children.push_back(to.column(name).tree);
    Tree by = subset.empty() ? nullptr : subset.size() == 1 ? keys.children[0] : call.tree(keys);
    const Statement distinct = call.statement(Statement::Form::Distinct, "", std::move(by));
    return call.add(TransformSpec{.cxl = call.code({distinct})}, {{input}});
  });
}

Frame Frame::limit(std::uint64_t rows, const Place& at) const {
  constexpr std::uint64_t kMax = std::numeric_limits<std::int64_t>::max();
  return describe("limit", at, [&](const Description& call) {
    return call.add(LimitSpec{std::min(rows, kMax)}, {{output_of(*this)}});
  });
}

Frame Frame::slice(std::uint64_t offset, std::optional<std::uint64_t> rows, const Place& at) const {
  static constexpr std::uint64_t kMax = std::numeric_limits<std::int64_t>::max();
  return describe("slice", at, [&](const Description& call) {
    return call.add(
        LimitSpec{rows.transform([](std::uint64_t count) { return std::min(count, kMax); }),
                  std::min(offset, kMax)},
        {{output_of(*this)}});
  });
}

Frame Frame::transform(Map settings, const Place& at) const {
  return one_node(*this, NodeKind::Transform, std::move(settings), at);
}

Frame Frame::aggregate(Map settings, const Place& at) const {
  return one_node(*this, NodeKind::Aggregate, std::move(settings), at);
}

Frame Frame::reshape(Map settings, const Place& at) const {
  return one_node(*this, NodeKind::Reshape, std::move(settings), at);
}

Frame Frame::cull(Map settings, const Place& at) const {
  put_default(settings, "removed_to", "removed");
  return one_node(*this, NodeKind::Cull, std::move(settings), at);
}

Frame Frame::route(const std::vector<Term>& conditions, Map settings, const Place& at) const {
  return describe("route", at, [&](const Description& call) {
    const NodeOutput& input = output_of(*this);
    Lowering to(call, input);
    settings.insert(settings.begin(), {"conditions", Map{}});
    put_default(settings, "default", "default");
    auto spec = std::get<RouteSpec>(call.read(NodeKind::Route, std::move(settings), input));
    for (const auto& [name, expr] : name_terms(conditions, input.schema())) {
      spec.conditions.emplace_back(call.name(name),
                                   expr.node().function == "cxl"
                                       ? Code{Span::embedded(expr.node().text(), call.span())}
                                       : call.code(to.condition(expr).tree));
    }
    return call.add(std::move(spec), {{input}});
  });
}

std::vector<std::string> Frame::ports() const {
  if (!state_->rows) return {};
  return std::ranges::to<std::vector>(
      std::views::transform(state_->rows->node->ports, &FramePort::name));
}

Frame Frame::port(const std::string& name, const Place& at) const {
  return describe("port", at, [&](const Description& /*call*/) {
    const NodeOutput chosen{output_of(*this).node, name};
    return NodeOutput{chosen.node, chosen.rows().name};
  });
}

Frame concat(const std::vector<Frame>& frames, bool fill, const Place& at) {
  return describe("concat", at, [&](const Description& call) {
    if (frames.empty()) Diagnostic::error("E451", "there is no frame to concatenate").raise();
    const std::vector<std::string> names = output_of(frames.front()).schema().names();
    bool are_alike = true;
    bool are_shuffled = true;
    std::vector<NodeInput> inputs;
    inputs.reserve(frames.size());
    for (const Frame& frame : frames) {
      const std::vector<std::string> own =
          inputs.emplace_back(output_of(frame)).from.schema().names();
      are_alike &= own == names;
      are_shuffled &= std::ranges::is_permutation(own, names);
    }
    // If the columns differ by more than their sequence, binding the Merge reports that.
    return call.add(MergeSpec{.by_name = !are_alike && (fill || are_shuffled)}, std::move(inputs));
  });
}

Frame combine(const NamedFrames& inputs, Map settings, const Place& at) {
  return describe("combine", at, [&](const Description& call) {
    return checked(call.draft(NodeKind::Combine, std::move(settings), inputs_of(inputs)));
  });
}

Frame composition(std::string path, const NamedFrames& inputs, Map parameters, const Place& at) {
  return describe("composition", at, [&](const Description& call) {
    FrameNode node = call.draft(NodeKind::Composition, std::move(parameters), inputs_of(inputs));
    put(node.entry, "use", to_yaml_tree(path_in(node.base_dir, path), call.span()));
    return checked(std::move(node));
  });
}

}  // namespace headrace::api
