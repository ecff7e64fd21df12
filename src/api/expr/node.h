#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "column/schema.h"
#include "headrace/expr.h"

namespace headrace::api {

struct ExprNode {
  std::string function;
  std::vector<Expr> arguments;
  /// A literal's value, a name, CXL text, or the keys of `over`.
  Value detail;
  std::size_t depth = 1;
  std::size_t size = 1;

  /// Such a node keeps neither its function nor its arguments.
  bool is_too_large() const;
  /// `detail`, which must be a string.
  const std::string& text() const;
};

/// An expression, and the name of the column that it gives.
struct NamedExpr {
  std::string name;
  Expr expr;
};

/// One for each column that the terms give: a term over several columns is repeated for each. Text
/// that is a column's name becomes that column. Raises if two have one name. "All columns" leaves
/// out `keys`.
std::vector<NamedExpr> name_terms(const std::vector<Term>& terms, const Schema& input,
                                  std::span<const std::string> keys = {});

/// The same for a term that needs no name.
Expr resolved(const Expr& expr, const Schema& input);

/// Whether it is made of literals alone, and so is one value and not one for each row.
bool is_literal(const Expr& expr);

/// Its name, if it is just a column.
const std::string* column_name(const Expr& expr);

}  // namespace headrace::api
