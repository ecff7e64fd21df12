#include "plan/bind/window.h"

#include "plan/bind/groups.h"
#include "plan/bind/totals.h"

namespace headrace {
namespace {

using Over = cxl::AggregateFunction;
using cxl::WindowFunction;

/// For a function that has one value for the whole partition.
std::optional<Over> as_total(WindowFunction function) {
  switch (function) {
    case WindowFunction::Count: return Over::Count;
    case WindowFunction::Sum: return Over::Sum;
    case WindowFunction::Avg: return Over::Avg;
    case WindowFunction::Min:
    case WindowFunction::Every: return Over::Min;
    case WindowFunction::Max:
    case WindowFunction::Any: return Over::Max;
    case WindowFunction::Collect:
    case WindowFunction::Distinct: return Over::Collect;
    case WindowFunction::FirstValue: return Over::First;
    case WindowFunction::LastValue: return Over::Last;
    default: return std::nullopt;
  }
}

}  // namespace

StepId bind_window(const Binder& binder, const TransformSpec::Window& window,
                   std::vector<cxl::WindowCall> calls, const Stream& input,
                   const FailureSite& site) {
  std::vector<ColumnId> keys = ids_of(binder.fields(input.schema, window.group_by, "group_by"));
  std::vector<SortKey> order = binder.sort_keys(input.schema, window.sort_by, "sort_by");
  if (calls.empty()) return input.step;

  GroupSteps steps(binder, input, std::move(keys), std::move(order), "the window");
  cxl::Statements arguments;
  for (cxl::WindowCall& call : calls) {
    if (call.function == WindowFunction::Any || call.function == WindowFunction::Every) {
      call.args[0] = cxl::apply(cxl::Op::Equal, {call.args[0], cxl::literal(Value(true))});
    }
    if (const std::optional<Over> function = as_total(call.function)) {
      steps.window().totals.push_back(
          make_total(binder, {*function, call.args, call.result, call.span}, arguments));
      if (call.function == WindowFunction::Distinct)
        steps.window().without_repeats.insert(call.result.id);
      continue;
    }
    std::optional<Field> arg;
    if (!call.args.empty()) arg = argument_column(binder, call.args[0], arguments);
    steps.window().running.push_back({call.function, arg, call.offset, call.result, call.span});
  }
  steps.add_window(std::move(arguments), site);
  return steps.in_row_sequence();
}

}  // namespace headrace
