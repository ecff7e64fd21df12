// Checked CXL expressions: immutable trees over column ids, shared freely between threads.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/span.h"
#include "column/schema.h"
#include "column/value.h"

namespace headrace::cxl {

namespace syntax {
struct Node;
}
struct BoundFunction;
struct Expr;
using ExprPtr = std::shared_ptr<const Expr>;

enum class Op : std::uint8_t {
  Literal,
  Column,
  Convert,  ///< To the expression's type. The checker makes every conversion explicit.
  Negate,
  Add,
  Subtract,
  Multiply,
  Divide,
  Modulo,
  Equal,
  NotEqual,
  Less,
  LessOrEqual,
  Greater,
  GreaterOrEqual,
  Not,
  // These four are guards: a later argument is computed, and can fail, only for the rows that need
  // it.
  And,
  Or,
  Coalesce,
  If,  ///< Condition, then, else.
  Index,
  Array,
  Map,      ///< Keys and values in turn.
  Closure,  ///< Its argument reads an array's element as `column`.
  Call,
  Match,          ///< Computes its first argument once; the second reads that as `column`.
  Comprehension,  ///< An array, then an item and a condition that read its elements as `column`.
};

struct Expr {
  Op op = Op::Literal;
  Type type = {};
  std::vector<ExprPtr> args = {};
  Span span = {};
  ColumnId column = {};
  Value literal = {};
  std::shared_ptr<const BoundFunction> function = {};
  /// For a Convert in arithmetic: an int that no float equals is rounded, and does not fail its
  /// row.
  bool rounds = false;
  /// Set if a front end built it as a tree, so that `span` holds no text.
  std::shared_ptr<const syntax::Node> built_from = {};
};

ExprPtr literal(Value value);
ExprPtr column(const Field& field);
/// A logical, comparing or arithmetic operator, or `If`, typed and converted as the checker does
/// it. An int and a float are compared as they are, without a conversion.
ExprPtr apply(Op op, std::vector<ExprPtr> args, Span span = {});
/// A call of the built-in function of that name, whose receiver is the first argument.
ExprPtr call(std::string_view function, std::vector<ExprPtr> args, Span span = {});
/// `expr` itself if it has that kind already. An int that no float equals fails its row.
ExprPtr convert(ExprPtr expr, Kind kind);
/// To a `common_type` of its own and others, which may also change zones and members.
ExprPtr convert(ExprPtr expr, Type type);
constexpr bool may_be_null(Type type) {
  return type.nullable || type.kind == Kind::Null || type.kind == Kind::Any;
}
/// The one type that holds values of both, as for the branches of an `if`. It keeps the
/// details that both have, and widens the others. Fields of structs match by name.
Type common_type(Type a, Type b);

ColumnSet columns_read(const Expr& expr);
/// False only if no row can fail.
bool can_fail(const Expr& expr);
/// Whether it calls `debug`, and so must be computed where it was written.
bool logs(const Expr& expr);
/// Whether both compute the same, wherever they were written.
bool same_expression(const Expr& a, const Expr& b);
/// Equal for expressions that are the same in that sense.
std::size_t hash_expression(const Expr& expr);
/// The operands of a chain of `and`, left to right.
std::vector<ExprPtr> conjuncts(const ExprPtr& condition);
/// Replaces each column for which `replacement` gives an expression, which has the column's kind.
ExprPtr substitute(const ExprPtr& expr, const std::function<ExprPtr(ColumnId)>& replacement);
/// As its author wrote or built it. Empty for an expression that the planner made.
std::string written_text(const Expr& expr);
/// As CXL, without the conversions that the checker added.
std::string to_text(const Expr& expr, const ColumnCatalog& columns);

}  // namespace headrace::cxl
