#include "cxl/functions/overload.h"

#include <algorithm>
#include <ranges>

#include "column/print.h"
#include "cxl/checker/typing.h"
#include "cxl/kernels/conversion.h"

namespace headrace::cxl {
namespace {

bool widens(Kind from, Kind to) {
  if (from == Kind::Int) return to == Kind::Float || to == Kind::Decimal;
  return from == Kind::Date && to == Kind::DateTime;
}

/// Whether an argument of `kind` can, at least in some rows, be given to `parameter`.
bool fits(Kind kind, Kind parameter) {
  return kind == parameter || parameter == Kind::Any || kind == Kind::Any || kind == Kind::Null ||
         widens(kind, parameter);
}

bool fits(std::span<const Kind> kinds, const Overload& overload) {
  return std::ranges::equal(kinds, overload.parameters, [](Kind a, Kind b) { return fits(a, b); });
}

/// `column` as a parameter that it fits takes it.
Column as_parameter(const Column& column, Kind parameter) {
  if (parameter == column.kind() || parameter == Kind::Any) return column;
  if (column.kind() == Kind::Int && parameter == Kind::Float) return nearest_floats(column);
  RowFailures none;
  return converted(column, {column.kind()}, {parameter}, none);
}

Column run(const Overload& overload, std::span<const Column> args, RowFailures& failures) {
  if (std::ranges::equal(args, overload.parameters, {}, &Column::kind)) {
    return overload.kernel(args, failures);
  }
  std::vector<Column> fitted;
  fitted.reserve(args.size());
  for (std::size_t i = 0; i < args.size(); ++i) {
    fitted.push_back(as_parameter(args[i], overload.parameters[i]));
  }
  return overload.kernel(fitted, failures);
}

/// The rows of a batch whose arguments have the same kinds.
struct KindGroup {
  std::vector<Kind> kinds;
  std::vector<Row> rows;
};

std::vector<KindGroup> group_by_kinds(std::span<const Column> args) {
  std::vector<KindGroup> groups;
  std::vector<Kind> kinds(args.size());
  for (Row row = 0; row < args[0].size(); ++row) {
    std::ranges::transform(args, kinds.begin(), [row](const Column& arg) {
      if (arg.kind() != Kind::Any) return arg.kind();
      return arg.is_null(row) ? Kind::Null : arg.values<Value>()[row].kind();
    });
    auto group = std::ranges::find(groups, kinds, &KindGroup::kinds);
    if (group == groups.end()) group = groups.insert(group, {kinds, {}});
    group->rows.push_back(row);
  }
  return groups;
}

/// Null in, null out, whatever the other arguments are.
void fail_misfits(std::string_view name, const KindGroup& group, const Column& receiver,
                  RowFailures& failures) {
  if (std::ranges::contains(group.kinds, Kind::Null)) return;
  const auto kinds = std::ranges::to<std::vector>(std::views::transform(group.kinds, with_article));
  const std::string message = formatted(
      "`{}` has no meaning for {}; declare the column's type, convert the value, or test its "
      "`type_of()` first",
      name, join(kinds, " with "));
  for (const Row row : group.rows) {
    failures.add({.row = row, .message = message, .value = to_text(receiver.value(row))});
  }
}

Column run_by_kind(std::string_view name, std::span<const Overload> overloads, Kind result_kind,
                   std::span<const Column> args, RowFailures& failures) {
  Column result = Column::nulls(result_kind, args[0].size());
  for (const KindGroup& group : group_by_kinds(args)) {
    const auto overload = std::ranges::find_if(
        overloads, [&](const Overload& candidate) { return fits(group.kinds, candidate); });
    if (overload == overloads.end()) {
      fail_misfits(name, group, args[0], failures);
      continue;
    }
    std::vector<Column> typed;
    for (std::size_t i = 0; i < args.size(); ++i) {
      Column part = take(args[i], group.rows);
      if (part.kind() == Kind::Any) part = Column::of(group.kinds[i], part.values<Value>());
      typed.push_back(std::move(part));
    }
    RowFailures group_failures;
    const Column values = run(*overload, typed, group_failures);
    failures.add_selected(std::move(group_failures), group.rows);
    for (std::size_t i = 0; i < group.rows.size(); ++i) result.set(group.rows[i], values.value(i));
  }
  return result;
}

BoundFunction bind_by_kind(const CallSite& call, std::vector<Overload> overloads) {
  BoundFunction bound{call.name, {overloads[0].result.kind, true}, true};
  if (overloads.size() == 1 && overloads[0].result.has_members())
    bound.result = overloads[0].result.or_null();
  for (const Overload& overload : overloads) {
    if (overload.result.kind != bound.result.kind) bound.result.kind = Kind::Any;
  }
  bound.kernel = [name = call.name, overloads = std::move(overloads), kind = bound.result.kind](
                     std::span<const Column> args, RowFailures& failures) {
    return run_by_kind(name, overloads, kind, args, failures);
  };
  return bound;
}

BoundFunction bind_one(const CallSite& call, Overload overload) {
  BoundFunction bound{call.name, overload.result, overload.can_fail};
  for (std::size_t i = 0; i < call.args.size(); ++i) {
    if (overload.parameters[i] == Kind::Any || call.args[i]->op == Op::Closure) continue;
    bound.result.nullable |= may_be_null(call.args[i]->type);
  }
  bound.kernel = [overload = std::move(overload)](std::span<const Column> args,
                                                  RowFailures& failures) {
    return run(overload, args, failures);
  };
  return bound;
}

std::string signature_help(const CallSite& call) {
  return formatted("it is called as `{}`", find_function(call.name)->signature);
}

}  // namespace

Overload Overload::safe_if(bool safe) && {
  can_fail = can_fail && !safe;
  return std::move(*this);
}

Overload Overload::with_scale(int scale) && {
  result.scale = static_cast<std::int8_t>(scale);
  return std::move(*this);
}

Overload Overload::with_type(Type type) && {
  result = type.with_nulls(result.nullable);
  return std::move(*this);
}

Overload Overload::or_nested(
    std::function<std::optional<Column>(std::span<const Column> args)> nested) && {
  kernel = [nested = std::move(nested), boxed = std::move(kernel)](std::span<const Column> args,
                                                                   RowFailures& failures) {
    std::optional<Column> values = args[0].is_nested() ? nested(args) : std::nullopt;
    return values ? *std::move(values) : boxed(args, failures);
  };
  return std::move(*this);
}

BoundFunction choose(const CallSite& call, std::initializer_list<Overload> overloads) {
  for (std::size_t i = 0; i < call.args.size(); ++i) {
    const auto takes_any = [i](const Overload& overload) {
      return i >= overload.parameters.size() || overload.parameters[i] == Kind::Any;
    };
    if (!std::ranges::all_of(overloads, takes_any)) call.args[i] = as_int(call.args[i]);
  }
  return choose_whole(call, overloads);
}

BoundFunction by_shortest_digits(const CallSite& call, BoundFunction bound) {
  const Type type = call.args[0]->type;
  if (type.kind != Kind::Float || type.bits == 0) return bound;
  bound.kernel = [kernel = std::move(bound.kernel), bits = type.bits](std::span<const Column> args,
                                                                      RowFailures& failures) {
    std::vector<Column> shortened(args.begin(), args.end());
    shortened[0] = shortest_floats(args[0], bits);
    return kernel(shortened, failures);
  };
  return bound;
}

BoundFunction keeping_zone(const CallSite& call, BoundFunction bound) {
  if (bound.result.kind == Kind::DateTime) {
    bound.result.zone = call.args[0]->type.zone;
    bound.result.is_utc = call.args[0]->type.is_utc;
  }
  return bound;
}

BoundFunction choose_whole(const CallSite& call, std::initializer_list<Overload> overloads) {
  const auto arity = [](const Overload& overload) { return overload.parameters.size() - 1; };
  expect_arguments(call, arity(std::ranges::min(overloads, {}, arity)),
                   arity(std::ranges::max(overloads, {}, arity)));
  std::vector<Overload> left(overloads);
  std::erase_if(left, [&](const Overload& o) { return o.parameters.size() != call.args.size(); });

  bool by_kind = false;
  for (std::size_t i = 0; i < call.args.size(); ++i) {
    const Expr& arg = *call.args[i];
    const Kind kind = arg.op == Op::Closure ? Kind::Array : arg.type.kind;
    const Kind expected = left[0].parameters[i];
    std::erase_if(left, [&](const Overload& o) { return !fits(kind, o.parameters[i]); });
    if (left.empty() && i == 0) reject_receiver(call);
    if (left.empty()) {
      reject(call, arg.span,
             formatted("argument {} of `{}` must be {} here, not {}", i, call.name,
                       kind_name(expected), kind_name(kind)));
    }
    by_kind |= kind == Kind::Any && expected != Kind::Any;
  }
  return by_kind ? bind_by_kind(call, std::move(left)) : bind_one(call, std::move(left[0]));
}

void reject(const CallSite& call, const Span& place, std::string message) {
  Diagnostic::error("E200", std::move(message))
      .at(place ? place : call.span)
      .help(signature_help(call))
      .raise();
}

void expect_arguments(const CallSite& call, std::size_t fewest, std::size_t most) {
  const std::size_t given = call.args.size() - 1;
  if (given >= fewest && given <= most) return;
  const std::string least = fewest == most ? "" : formatted("{} or ", fewest);
  reject(call, call.span,
         formatted("`{}` takes {}{}, not {}", call.name, least, counted(most, "argument"), given));
}

void reject_receiver(const CallSite& call) {
  Diagnostic::error("E200", formatted("`{}` has no meaning for {}", call.name,
                                      with_article(call.args[0]->type.kind)))
      .at(call.span)
      .help(signature_help(call))
      .help(
          "declare the column with that type, or convert it first, as with `.to_date()` or "
          "`.to_string()`")
      .raise();
}

void reject_useless(const CallSite& call, std::size_t index, std::string message,
                    std::string help) {
  const Span& place = call.args[index]->span;
  Diagnostic::error("E601", std::move(message))
      .at(place ? place : call.span)
      .help(std::move(help))
      .raise();
}

void expect_not_negative(const CallSite& call, std::size_t index) {
  const Value* const number = literal_argument(call, index, Kind::Int);
  if (number == nullptr || number->as<std::int64_t>() >= 0) return;
  reject_useless(call, index, formatted("`{}` does not count from the end", call.name),
                 "subtract from the value's `.length()`");
}

const Value* literal_argument(const CallSite& call, std::size_t index, Kind kind) {
  if (index >= call.args.size()) return nullptr;
  const Expr& arg = *call.args[index];
  return arg.op == Op::Literal && arg.literal.kind() == kind ? &arg.literal : nullptr;
}

void read_literals_exactly(const CallSite& call) {
  bool has_decimal = false;
  for (const ExprPtr& arg : call.args)
    has_decimal |= arg->type.kind == Kind::Decimal && !arg->type.is_unsigned;
  for (ExprPtr& arg : call.args) {
    const Expr& magnitude = arg->op == Op::Negate ? *arg->args[0] : *arg;
    if (has_decimal && magnitude.op == Op::Literal && arg->type.kind == Kind::Float) {
      arg = convert(arg, Kind::Decimal);
    }
  }
}

Overload unchanged(std::vector<Kind> parameters) {
  const Type result{parameters[0]};
  return {std::move(parameters), result, false, [](std::span<const Column> args, RowFailures&) {
            const auto masked = [](const Column& arg) { return arg.null_mask() != nullptr; };
            if (std::ranges::none_of(args.subspan(1), masked)) return args[0];
            std::vector<Row> rows(args[0].size());
            for (Row row = 0; row < rows.size(); ++row) {
              const auto is_null = [row](const Column& arg) { return arg.is_null(row); };
              rows[row] = std::ranges::any_of(args, is_null) ? kNoRow : row;
            }
            return take_or_null(args[0], rows);
          }};
}

namespace detail {

Results::Results(Kind kind, std::span<const Kind> parameters, std::span<const Column> args,
                 RowFailures& row_failures)
    : column(Column::allocate(kind, args[0].size())), receiver(args[0]), failures(row_failures) {
  for (std::size_t i = 0; i < args.size(); ++i) {
    if (parameters[i] != Kind::Any) column.add_nulls_of(args[i]);
    if (holds_text(kind) && holds_text(args[i].kind())) column.keep_alive(args[i]);
  }
  if (column.null_mask() == nullptr) return;
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (column.is_null(row)) column.set_null(row);
  }
}

void Results::fail(Row row, std::string message) {
  column.set_null(row);
  failures.add({.row = row, .message = std::move(message), .value = to_text(receiver.value(row))});
}

}  // namespace detail

std::span<const Function> all_functions() {
  static const std::vector<Function> functions = [] {
    std::vector<Function> all;
    for (const std::span<const Function> topic :
         {string_functions(),      like_functions(),      character_functions(),
          pattern_functions(),     number_functions(),    math_functions(),
          comparison_functions(),  date_functions(),      calendar_functions(),
          conversion_functions(),  binary_functions(),    hash_functions(),
          json_functions(),        array_functions(),     array_part_functions(),
          array_total_functions(), series_functions(),    map_functions(),
          path_functions(),        inspection_functions()}) {
      all.insert(all.end(), topic.begin(), topic.end());
    }
    return all;
  }();
  return functions;
}

const Function* find_function(std::string_view name) {
  const std::span<const Function> functions = all_functions();
  const auto found = std::ranges::find(functions, name, &Function::name);
  return found == functions.end() ? nullptr : &*found;
}

}  // namespace headrace::cxl
