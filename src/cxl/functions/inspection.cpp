// The functions that see null, rather than pass it on.

#include <utility>
#include "cxl/checker/typing.h"
#include "cxl/evaluate.h"
#include "cxl/functions/overload.h"
#include "cxl/kernels/nested.h"
#include "cxl/types.h"

namespace headrace::cxl {
namespace {

Kind kind_at(const Column& column, std::size_t row) {
  if (column.is_null(row)) return Kind::Null;
  return column.kind() == Kind::Any ? column.values<Value>()[row].kind() : column.kind();
}

Column type_of(std::span<const Column> args, bool is_unsigned) {
  Column result = Column::allocate(Kind::String, args[0].size());
  std::array<Text, static_cast<std::size_t>(Kind::Any)> names;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto kind = static_cast<Kind>(i);
    names[i] = result.arena().copy(kind == Kind::DateTime ? "datetime" : kind_name(kind));
  }
  if (is_unsigned) names[std::to_underlying(Kind::Decimal)] = names[std::to_underlying(Kind::Int)];
  for (std::size_t row = 0; row < result.size(); ++row) {
    result.mutable_values<Text>()[row] = names[static_cast<std::size_t>(kind_at(args[0], row))];
  }
  return result;
}

bool is_null(const Column& column, std::size_t row) { return column.is_null(row); }

bool is_empty(const Column& column, std::size_t row) {
  const Kind kind = kind_at(column, row);
  if (kind == Kind::Array) return length_at(column, row) == 0;
  if (!holds_text(kind)) return kind == Kind::Null;
  if (column.kind() == Kind::Any) return column.values<Value>()[row].as<std::string>().empty();
  return column.values<Text>()[row].empty();
}

template <auto Test>
BoundFunction bind_test(const CallSite& call) {
  const auto kernel = [](std::span<const Column> args, RowFailures&) {
    Column result = Column::allocate(Kind::Bool, args[0].size());
    const std::span<bool> answers = result.mutable_values<bool>();
    for (std::size_t row = 0; row < answers.size(); ++row) answers[row] = Test(args[0], row);
    return result;
  };
  return choose(call, {{{Kind::Any}, {Kind::Bool}, false, kernel}});
}

BoundFunction bind_type_of(const CallSite& call) {
  const auto kernel = [is_unsigned = is_uint64(call.args[0]->type)](std::span<const Column> args,
                                                                    RowFailures&) {
    return type_of(args, is_unsigned);
  };
  return choose(call, {{{Kind::Any}, {Kind::String}, false, kernel}});
}

Column first_not_null(std::span<const Column> args, RowFailures& /*failures*/) {
  if (args[0].null_mask() == nullptr) return args[0];
  const auto size = static_cast<Row>(args[0].size());
  std::vector<Row> rows(size);
  for (Row row = 0; row < size; ++row) rows[row] = args[0].is_null(row) ? size + row : row;
  return take(concat(args), rows);
}

BoundFunction bind_catch(const CallSite& call) {
  expect_arguments(call, 1, 1);
  read_literals_exactly(call);
  Type type = common_type(call.args[0]->type, call.args[1]->type);
  if (type.kind != Kind::Any) {
    const ExprPtr either = apply(Op::Coalesce, call.args, call.span);
    call.args = either->args;
    return {call.name, either->type, false, first_not_null};
  }
  type.nullable = may_be_null(call.args[0]->type) && may_be_null(call.args[1]->type);
  for (ExprPtr& arg : call.args) arg = convert(arg, type.kind);
  return {call.name, type, false, first_not_null};
}

Column log_values(std::span<const Column> args, Type type, RowFailures& failures) {
  const StatementOutput* const output = current_output();
  if (output == nullptr || !output->trace) return args[0];
  const Column texts = strings_of(args[0], type);
  std::vector<Value> lines;
  for (const Row row : failures.survivors(args[0].size())) {
    const std::string label = args.size() > 1 ? string_of(args[1].value(row)) + ": " : "";
    lines.emplace_back(label +
                       (args[0].is_null(row) ? "null" : std::string(texts.values<Text>()[row])));
  }
  output->trace({.action = Statement::Action::Trace, .expr = literal(Value("")), .level = "debug"},
                Column::of(Kind::String, lines));
  return args[0];
}

/// It never fails, but says that it can, so that no rewrite moves it past a guard or into a read.
BoundFunction bind_debug(const CallSite& call) {
  expect_arguments(call, 0, 1);
  const Type type = call.args[0]->type;
  const auto kernel = [type](std::span<const Column> args, RowFailures& failures) {
    return log_values(args, type, failures);
  };
  return {call.name, type, true, kernel, true};
}

BoundFunction bind_require(const CallSite& call) {
  expect_arguments(call, 2, 2);
  call.args[1] = require(call.args[1], Kind::Bool, "`require`");
  call.args[2] = require(call.args[2], Kind::String, "the message of `require`");
  const auto kernel = [](std::span<const Column> args, RowFailures& failures) {
    for (const Row row : true_rows(rows_where(args[1], false))) {
      const std::string value = string_of(args[0].value(row));
      failures.add({.row = row,
                    .message = formatted("`{}`: {}", printable(value),
                                         printable(string_of(args[2].value(row)))),
                    .value = value});
    }
    return args[0];
  };
  return {call.name, call.args[0]->type, true, kernel};
}

constexpr std::string_view kInspectionTopic = "Nulls and types";

constexpr auto kInspectionFunctions = std::to_array<Function>({
    {"is_null", kInspectionTopic, "any.is_null() -> bool", "Whether it is null.", R"("".is_null())",
     "false", bind_test<is_null>},
    {"is_empty", kInspectionTopic, "any.is_empty() -> bool",
     "Whether it is null, or an empty string, binary or array.", R"("".is_empty())", "true",
     bind_test<is_empty>},
    {"catch", kInspectionTopic, "any.catch(fallback: any) -> any",
     "`fallback` if it is null, like `??`. It catches no failures.", R"("x".try_int().catch(0))",
     "0", bind_catch},
    {"type_of", kInspectionTopic, "any.type_of() -> string",
     "One of `null`, `bool`, `int`, `float`, `decimal`, `date`, `datetime`, `time`, `duration`, "
     "`uuid`, `binary`, `string`, `array` and `map`.",
     "1.5.type_of()", R"("float")", bind_type_of},
    {"require", kInspectionTopic, "any.require(condition: bool, message: string) -> any",
     "The value itself. If the condition is false, the row fails with the message. A null "
     "condition passes.",
     R"(7.require(7 > 0, "must be positive"))", "7", bind_require},
    {"debug", kInspectionTopic, "any.debug(label?: string) -> any",
     "The value itself, which it also logs at the level `debug`, after the label.",
     R"(7.debug("days"))", "7", bind_debug},
});

}  // namespace

std::span<const Function> inspection_functions() { return kInspectionFunctions; }

}  // namespace headrace::cxl
