// The one table of CXL's built-in functions. The checker, the evaluator and the reference page all
// come from it.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "base/diagnostic.h"
#include "column/column.h"
#include "column/row_failures.h"
#include "cxl/expr.h"

namespace headrace::cxl {

/// A call as the checker found it. The first argument is the receiver: `a.f(b)` is `f(a, b)`.
struct CallSite {
  std::string_view name;
  /// Binding may replace an argument with a conversion of it.
  std::vector<ExprPtr>& args;
  Span span;
};

/// A function fitted to the types, and any literal arguments, of one call.
struct BoundFunction {
  /// Gets one column for each argument and handles nulls itself. It leaves the span of a failure to
  /// its caller. Many threads call it at once.
  using Kernel = std::function<Column(std::span<const Column> args, RowFailures& failures)>;

  std::string_view name;
  Type result;
  bool can_fail = false;
  Kernel kernel;
  bool logs = false;
};

struct Function {
  /// A closure is the second argument. The kernel gets an Array column in its place, holding the
  /// closure's result for each element of the receiver.
  enum class Closure : std::uint8_t {
    None,
    EveryElement,
    UntilTrue,  ///< Elements after the first true result cannot fail the row.
  };

  std::string_view name;
  std::string_view topic;      ///< The heading in the reference: "Strings".
  std::string_view signature;  ///< "string.left(count: int) -> string"
  std::string_view summary;
  std::string_view example;  ///< An expression that needs no row.
  std::string_view result;   ///< The example's value as JSON. Tests check it.
  /// Raises E200 if the arguments do not fit in number or type.
  BoundFunction (*bind)(const CallSite& call) = nullptr;
  Closure closure = Closure::None;
};

std::span<const Function> all_functions();
const Function* find_function(std::string_view name);

}  // namespace headrace::cxl
