// Window functions. Each window that differs in its keys or its order takes one sort, and the rows
// return to their sequence once, after the last.

#include <algorithm>

#include "base/strings.h"
#include "column/calendar.h"
#include "plan/builder/group_builder.h"
#include "plan/steps/compute.h"

namespace headrace {
namespace {

using cxl::WindowCall;
using cxl::WindowFunction;

[[noreturn]] void refuse_range(const WindowCall& call, const std::string& why, std::string help) {
  Diagnostic::error("E630", "this frame is a range of values, " + why)
      .at(call.call.span)
      .help(std::move(help))
      .raise();
}

/// The value that lies so far from `key` in the window's order.
cxl::ExprPtr moved_key(cxl::ExprPtr key, const cxl::FrameBound& bound, bool descends,
                       const Span& span) {
  const std::int64_t sign = descends ? -1 : 1;
  const auto add = [&](Value amount) {
    return cxl::apply(cxl::Op::Add, {key, cxl::literal(std::move(amount))}, span);
  };
  if (bound.months != 0)
    key = cxl::call("add_months", {key, cxl::literal(Value(sign * bound.months))}, span);
  std::int64_t nanos = bound.nanos;
  if (key->type.kind == Kind::Duration) {
    nanos += bound.days * kSecondsPerDay * kNanosPerSecond;
  } else if (bound.days != 0) {
    key = cxl::call("add_days", {key, cxl::literal(Value(sign * bound.days))}, span);
  }
  if (nanos != 0) key = add(Value(Kind::Duration, sign * nanos));
  if (bound.amount.coefficient() == 0) return key;
  const Value amount(Decimal(sign * bound.amount.coefficient(), bound.amount.scale()));
  return add(key->type.kind == Kind::Int
                 ? Value(sign * bound.rows())
                 : cxl::convert(cxl::literal(amount), key->type.kind)->literal);
}

/// Gives a frame that has a distance in values the columns that hold its ends.
void add_range_ends(const PlanBuilder& builder, const WindowKeys& over, const WindowCall& call,
                    TotalsBuilder& totals, Window::Framed& framed) {
  const auto has_distance = [](const cxl::FrameBound& bound) {
    return !bound.is_unbounded && (!bound.is_current() || bound.is_open);
  };
  const auto& [by_range, start, end] = call.frame;
  if (!by_range || (!has_distance(start) && !has_distance(end))) return;
  if (over.order.size() != 1)
    refuse_range(call, "so its window must be sorted by just one key",
                 "or count rows in its place");
  cxl::ExprPtr key = cxl::column(builder.plan().columns[over.order[0].column]);
  const Kind kind = key->type.kind;
  const bool is_time = kind == Kind::Date || kind == Kind::DateTime || kind == Kind::Duration;
  for (const cxl::FrameBound& bound : {start, end}) {
    if (is_time ? bound.amount.coefficient() != 0 : !is_numeric(kind) || bound.is_span()) {
      refuse_range(call,
                   formatted("and its distance does not fit a key of type {}", kind_name(kind)),
                   "a number takes a number, and a date or a time takes a span such as 7 days");
    }
    if (kind == Kind::Duration && bound.months != 0)
      refuse_range(call, "and a duration has no months", "give the distance in days");
    if (kind == Kind::Date && bound.nanos != 0) key = cxl::convert(key, Kind::DateTime);
    if (kind == Kind::Int && bound.amount.scale() > 0) key = cxl::convert(key, Kind::Decimal);
  }
  framed.key = over.order[0];
  framed.key->column = totals.argument(key).id;
  const auto end_of = [&](const cxl::FrameBound& bound) -> std::optional<Field> {
    if (!has_distance(bound)) return std::nullopt;
    return totals.argument(moved_key(key, bound, framed.key->descending, call.call.span));
  };
  framed.start = end_of(start);
  framed.end = end_of(end);
}

/// The operator itself drops the repeats of such an array.
bool is_plain_distinct_array(const WindowCall& lifted) {
  const cxl::AggregateCall& call = lifted.call;
  return call.function == cxl::AggregateFunction::Collect && call.is_distinct && !call.filter &&
         call.order.empty();
}

void add_call(const PlanBuilder& builder, const WindowKeys& over, const WindowCall& lifted,
              GroupBuilder& groups) {
  const cxl::AggregateCall& call = lifted.call;
  if (lifted.function >= WindowFunction::RowNumber) {
    groups.window().running.push_back({lifted.function, call.result});
  } else if (lifted.function == WindowFunction::Total && lifted.frame.is_whole()) {
    groups.totals().add(call);
    if (call.is_distinct) groups.window().without_repeats.insert(call.result.id);
  } else {
    Window::Framed framed{groups.totals().total_of(call), lifted.frame};
    framed.skipped = lifted.offset;
    add_range_ends(builder, over, lifted, groups.totals(), framed);
    groups.window().framed.push_back(std::move(framed));
  }
}

bool ignores_order(const WindowCall& lifted) {
  return lifted.function == WindowFunction::Total && lifted.frame.is_whole() &&
         !cxl::follows_sequence(lifted.call.function);
}

/// The calls that one sort serves.
struct Pass {
  const WindowKeys* over;
  std::vector<const WindowCall*> calls;
};

std::vector<Pass> passes_for(std::span<const WindowKeys> windows,
                             std::span<const WindowCall> calls) {
  std::vector<Pass> passes;
  for (const bool takes_any_order : {false, true}) {
    for (const WindowCall& call : calls) {
      if (ignores_order(call) != takes_any_order) continue;
      const WindowKeys& over = windows[call.window];
      auto pass = std::ranges::find_if(passes, [&](const Pass& each) {
        return ColumnSet(each.over->keys) == ColumnSet(over.keys) &&
               (takes_any_order || each.over->order == over.order);
      });
      if (pass == passes.end()) pass = passes.insert(pass, {&over});
      pass->calls.push_back(&call);
    }
  }
  return passes;
}

}  // namespace

void PlanBuilder::window(Relation& rows, std::span<const WindowKeys> windows,
                         std::vector<WindowCall> calls, const FailureSite& site,
                         WindowOptions options) const {
  for (WindowCall& call : calls) {
    if (is_plain_distinct_array(call)) continue;
    const WindowKeys& over = windows[call.window];
    simplify_call(*this, rows, over, call.call, site);
  }
  const Order before = rows.order;
  const bool repeats_rows = options.readers != nullptr &&
                            std::ranges::contains(*options.readers, cxl::Statement::Action::Expand,
                                                  &cxl::Statement::action);
  std::optional<Field> arrival;
  const std::vector<Pass> passes = passes_for(windows, calls);
  for (const Pass& pass : passes) {
    GroupBuilder groups(*this, rows, pass.over->keys, pass.over->order, "the window", arrival);
    for (const WindowCall* call : pass.calls) add_call(*this, windows[call->window], *call, groups);
    groups.add_window(site);
    const bool is_last = &pass == &passes.back();
    if (is_last && options.readers != nullptr)
      compute(rows, std::exchange(*options.readers, {}), site);
    if (!options.keeps_sequence) {
      groups.end_as_sorted();
    } else if (is_last) {
      groups.end_in_row_sequence(repeats_rows);
      rows.order = before;
    } else if (groups.arrival()) {
      arrival = groups.arrival();
      rows.order = {};
    }
  }
}

void simplify_call(const PlanBuilder& builder, Relation& rows, const WindowKeys& groups,
                   cxl::AggregateCall& call, const FailureSite& site) {
  using cxl::AggregateFunction;
  if (is_simple(call)) return;
  TotalsBuilder values(builder);
  const auto computed = [&](const cxl::ExprPtr& value) { return values.argument(value).id; };
  const auto over = [&](WindowKeys keys, WindowCall lifted, std::string name) {
    builder.compute(rows, std::exchange(values.arguments, {}), site);
    lifted.call.result = builder.new_column(std::move(name), {Kind::Int});
    cxl::ExprPtr result = cxl::column(lifted.call.result);
    builder.window(rows, {&keys, 1}, {std::move(lifted)}, site);
    return result;
  };
  WindowKeys ordered = groups;
  if (!call.order.empty()) {
    ordered.order.clear();
    for (const auto& [value, descending, nulls_first] : call.order)
      ordered.order.push_back({computed(value), descending, nulls_first});
    call.order = {{over(ordered, {WindowFunction::RowNumber}, "$place in its order")}};
  }
  if (!call.is_distinct && call.function != AggregateFunction::Mode) return;

  WindowKeys by_value = ordered;
  for (cxl::ExprPtr& arg : call.args) {
    arg = cxl::column(values.argument(arg));
    by_value.keys.push_back(arg->column);
  }
  if (call.filter) by_value.keys.push_back(computed(call.filter));
  if (std::exchange(call.is_distinct, false)) {
    const cxl::ExprPtr is_first =
        cxl::apply(cxl::Op::Equal, {over(by_value, {WindowFunction::RowNumber}, "$repeat"),
                                    cxl::literal(Value(std::int64_t{1}))});
    if (cxl::sees_nulls(call.function)) {
      call.filter = call.filter ? cxl::apply(cxl::Op::And, {is_first, call.filter}) : is_first;
    } else {
      call.args[0] = cxl::apply(cxl::Op::If, {is_first, call.args[0]});
    }
  }
  if (call.function == AggregateFunction::Mode) {
    call.function = AggregateFunction::ArgMax;
    call.args.push_back(
        over(by_value, {.call = {AggregateFunction::Count, call.args}}, "$repeats"));
  }
}

}  // namespace headrace
