#include "plan/steps/merge.h"

#include <algorithm>

#include "plan/bind/binder.h"
#include "plan/steps/compute.h"

namespace headrace {
namespace {

void check_same_fields(const Binder& binder, std::span<const Stream> inputs) {
  const std::vector<std::string> first = inputs.front().schema.names();
  const auto input_name = [&](std::size_t input) {
    return binder.plan().nodes[binder.node().inputs[input]].name;
  };
  for (std::size_t i = 1; i < inputs.size(); ++i) {
    const std::vector<std::string> names = inputs[i].schema.names();
    if (names == first) continue;
    Diagnostic::error("E315", formatted("the inputs of Merge `{}` must have the same fields in the "
                                        "same sequence",
                                        binder.name()))
        .at(binder.node().span)
        .note(formatted("`{}` has: {}", input_name(0), join(first)))
        .note(formatted("`{}` has: {}", input_name(i), join(names)))
        .raise();
  }
}

/// Makes one output column of the inputs' columns, converting those of another kind.
class ColumnMerger {
 public:
  ColumnMerger(const Binder& binder, std::size_t input_count)
      : binder_(binder), merge_(std::make_unique<Merge>()), conversions_(input_count) {
    merge_->input_count = input_count;
  }

  /// An input that lacks the column gives null.
  Field add(const std::string& name, std::span<const Field* const> fields) {
    std::optional<Type> common;
    for (const Field* field : fields) {
      const Type type = field != nullptr ? field->type : Type{Kind::Null, true};
      common = common ? cxl::common_type(*common, type) : type;
    }
    std::vector<ColumnId> from;
    for (const Field* field : fields) {
      if (field != nullptr && field->type.kind == common->kind) {
        from.push_back(field->id);
        continue;
      }
      const Field& converted = binder_.new_column(name, *common);
      cxl::ExprPtr value = field != nullptr ? cxl::column(*field) : cxl::literal(Value());
      conversions_[from.size()].push_back(
          assignment(converted, cxl::convert(std::move(value), common->kind)));
      from.push_back(converted.id);
    }
    // A correlation key that no input has overwritten stays the same column as its field.
    const auto same = std::ranges::find(merge_->outputs, from, &Merge::Output::from);
    if (same != merge_->outputs.end()) return {name, *common, same->id};
    const Field& merged = binder_.new_column(name, *common);
    merge_->outputs.push_back({merged.id, std::move(from)});
    return merged;
  }

  StepId finish(std::span<Stream> inputs) {
    std::vector<StepId> steps;
    for (Stream& input : inputs) {
      cxl::Statements& conversions = conversions_[steps.size()];
      FailureSite site;
      if (Compute(conversions).can_fail()) {
        site = binder_.failure_site(input, "merge:" + binder_.name(), "type_coercion_failure");
      }
      steps.push_back(binder_.compute(input.step, std::move(conversions), std::move(site)));
    }
    return binder_.add(std::move(merge_), std::move(steps));
  }

 private:
  const Binder& binder_;
  std::unique_ptr<Merge> merge_;
  std::vector<cxl::Statements> conversions_;
};

/// Where the inputs took different branches of a Route, gives each row its own, for dead letters.
/// Returns whether they did.
bool carry_routes(const Binder& binder, std::span<Stream> inputs) {
  const auto route_of = [&](const Stream& input) {
    return binder.plan().steps[input.step].failure.route;
  };
  const auto has_column = [](const Stream& input) {
    return input.schema.find_hidden(hidden_name::kRoute) != nullptr;
  };
  const auto is_like_first = [&](const Stream& input) {
    return !has_column(input) && route_of(input) == route_of(inputs.front());
  };
  if (!binder.dead_letters() || std::ranges::all_of(inputs, is_like_first)) return false;
  for (Stream& input : inputs) {
    if (has_column(input)) continue;
    const Field& route = binder.new_column(std::string(hidden_name::kRoute), {Kind::String});
    input.step =
        binder.compute(input.step, {assignment(route, cxl::literal(Value(route_of(input))))});
    input.schema.hidden.push_back(route);
  }
  return true;
}

Order merged_order(const Binder& binder, std::span<const Stream> inputs) {
  const auto sorted =
      std::ranges::find_if(inputs, [](const Stream& input) { return !input.order.keys.empty(); });
  Order order = (sorted != inputs.end() ? *sorted : inputs.front())
                    .order.dropped(binder.loss(
                        "puts its inputs one after the other, which is not one sorted stream",
                        "add a `sort` node after the Merge, or total each input before it"));
  order.per_file = false;
  return order;
}

}  // namespace

Stream bind_node(const Binder& binder, const MergeSpec& /*spec*/, std::vector<Stream> inputs) {
  check_same_fields(binder, inputs);
  const bool mixes_routes = carry_routes(binder, inputs);
  ColumnMerger merger(binder, inputs.size());
  Stream output{.order = merged_order(binder, inputs)};
  std::vector<const Field*> fields(inputs.size());
  for (std::size_t column = 0; column < inputs.front().schema.fields.size(); ++column) {
    for (std::size_t i = 0; i < inputs.size(); ++i) fields[i] = &inputs[i].schema.fields[column];
    output.schema.fields.push_back(merger.add(fields.front()->name, fields));
  }
  for (const Stream& input : inputs) {
    for (const Field& hidden : input.schema.hidden) {
      if (output.schema.find_hidden(hidden.name) != nullptr) continue;
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        fields[i] = inputs[i].schema.find_hidden(hidden.name);
      }
      output.schema.hidden.push_back(merger.add(hidden.name, fields));
    }
  }
  output.step = merger.finish(inputs);
  if (mixes_routes) binder.plan().steps[output.step].failure.route.clear();
  return output;
}

}  // namespace headrace
