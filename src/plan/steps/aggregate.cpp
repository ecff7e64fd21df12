#include "plan/steps/aggregate.h"

#include <algorithm>

#include "base/strings.h"

namespace headrace {
namespace {

using Function = cxl::AggregateFunction;

bool carries_column(const Total& total) {
  return !total.args.empty() && total.args.front().id == total.result.id;
}

}  // namespace

bool Total::can_fail() const {
  const Kind kind = args.empty() ? Kind::Null : args.front().type.kind;
  switch (function) {
    case Function::Sum: return kind != Kind::Float && kind != Kind::Null;
    case Function::Avg:
    case Function::WeightedAvg:
    case Function::Median: return kind == Kind::Decimal || kind == Kind::Any;
    case Function::Stddev: return kind == Kind::Any;
    default: return false;
  }
}

bool Total::keeps_values() const {
  return function == Function::Collect || function == Function::CountDistinct ||
         function == Function::Median;
}

bool Total::needs_positions() const {
  if (function == Function::Min || function == Function::Max) {
    // In these kinds, values that tie can be told apart.
    const Kind kind = args.front().type.kind;
    return kind == Kind::Float || kind == Kind::Decimal || is_boxed(kind);
  }
  return function == Function::Collect || function == Function::First || function == Function::Last;
}

bool Aggregate::keeps_values() const { return std::ranges::any_of(totals, &Total::keeps_values); }

bool Aggregate::can_fail() const { return std::ranges::any_of(totals, &Total::can_fail); }

std::vector<ColumnId> Aggregate::key_ids() const {
  std::vector<ColumnId> ids(keys.size());
  std::ranges::transform(keys, ids.begin(), &Field::id);
  return ids;
}

ColumnSet Aggregate::inputs() const {
  ColumnSet ids(key_ids());
  for (const Total& total : totals) {
    for (const Field& arg : total.args) ids.insert(arg.id);
  }
  return ids;
}

std::string Aggregate::describe(const ColumnCatalog& columns) const {
  if (takes == Takes::Results) return "reject the groups whose totals failed";
  std::vector<ColumnId> named = key_ids();
  if (per_file) named.erase(named.begin());
  std::string text = method == Method::Hash ? "hash aggregate" : "streaming aggregate";
  if (!named.empty()) text += " by " + columns.names(named);
  if (per_file) text += ", per file";
  if (method == Method::Merging && !per_file) text += ", merging the files";
  if (method == Method::Hash && !partial_totals) text += ", no partial totals";

  if (gives == Gives::States) text += ", to partial totals";
  if (takes == Takes::States) text += ", of partial totals";
  std::vector<std::string> calls;
  for (const Total& total : totals) {
    if (!carries_column(total)) calls.push_back(total.result.name);
  }
  return calls.empty() ? text : text + ": " + join(calls);
}

std::vector<ColumnSet> Aggregate::narrow(const ColumnSet& wanted, bool keep_failures) {
  std::erase_if(totals, [&](const Total& total) {
    return !wanted.contains(total.result.id) && !carries_column(total) &&
           !(keep_failures && total.can_fail());
  });
  return {inputs()};
}

InputNeed Aggregate::need(std::size_t /*input*/) const {
  if (takes == Takes::Results) return {};
  if (keys.empty()) {
    const bool is_constant = method == Method::Streaming && !keeps_values();
    return {Need::AllRows, {}, is_constant ? Buffering::Consumes : Buffering::Blocks};
  }
  if (method == Method::Streaming) {
    return {Need::Runs, key_ids(), keeps_values() ? Buffering::Holds : Buffering::None};
  }
  return {method == Method::Hash ? Need::Groups : Need::Ranges, key_ids(), Buffering::Blocks};
}

}  // namespace headrace
