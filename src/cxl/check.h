// From CXL, as text or as a tree, to checked statements and expressions. A fault raises E202
// (syntax), E203 (an unknown name) or E200 (types).
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/diagnostic.h"
#include "column/schema.h"
#include "cxl/calls.h"
#include "cxl/code.h"
#include "cxl/statement.h"

namespace headrace::cxl {

/// What a piece of CXL can see.
struct Scope {
  ColumnCatalog& columns;

  /// Fields read by their bare names, and hidden columns read as `$source.file` and the like.
  Schema row = {};
  /// A Combine's inputs, read as `qualifier.field`.
  std::vector<std::pair<std::string, Schema>> inputs = {};
  /// Values fixed for the run, by full name: "now", "$vars.rate", "$config.x", "$pipeline.name".
  /// Only an optional parameter that was left out is null.
  std::vector<std::pair<std::string, Value>> constants = {};
  /// The variables that `emit` may write, by full name: "$record.tier".
  std::vector<std::pair<std::string, Type>> writable = {};
  /// Where `use` looks for modules.
  std::string rules_path = {};
  /// If set, gets the path of each module that is read.
  std::vector<std::string>* modules_read = nullptr;

  struct Window {
    std::string name;  ///< Empty for the one that `$window` alone stands for.
    bool is_sorted = false;
    WindowFrame frame = {};
  };
  std::vector<Window> windows = {};
  std::uint64_t max_expansion = 10'000;
};

struct Emitted {
  Field field;
  Span span;  ///< Of the name in the `emit`.
};

/// The body of a Transform or a Combine.
struct RowProgram {
  /// Statements, and the `distinct` that follows them, if any.
  struct Part {
    Statements statements;
    Span distinct;
    std::vector<ColumnId> distinct_keys;
  };

  std::vector<WindowCall> windows;  ///< To be computed before any statement.
  std::vector<Part> parts;          ///< At least one.
  std::vector<Emitted> emitted;     ///< In first-emit order, each with its last emit's column.
  std::vector<Field> variables;     ///< The `$record` variables written.
};

/// The body of an Aggregate, or the rules of a Cull.
struct GroupProgram {
  Statements before;  ///< `let` and `filter`, on each input row.
  std::vector<AggregateCall> calls;
  Statements after;  ///< On each group. They read the keys and the calls' results.
  std::vector<Emitted> emitted;
};

RowProgram check_row_program(const Code& code, const Scope& scope);
/// `keys` are fields of `scope.row`.
GroupProgram check_group_program(const Code& code, const Scope& scope, std::span<const Field> keys);

ExprPtr check_expression(const Code& code, const Scope& scope);
/// An expression of type bool, perhaps nullable.
ExprPtr check_condition(const Code& code, const Scope& scope);
/// A condition on a whole group. Its aggregate calls are appended to `calls`.
ExprPtr check_group_condition(const Code& code, const Scope& scope, std::span<const Field> keys,
                              std::vector<AggregateCall>& calls);

}  // namespace headrace::cxl
