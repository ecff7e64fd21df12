// A query whose names and types are known: a tree of relational operations, as it was written.
//
// Its columns have ids of their own, which no step has. Each item of FROM gets new ones, so an id
// means the same everywhere in the query, also inside a subquery. The builder keeps track of which
// column of the plan holds each.
#pragma once

#include <map>
#include <variant>

#include "cxl/calls.h"
#include "plan/kinds.h"

namespace headrace::sql {

using cxl::ExprPtr;
struct Table;
using TablePtr = std::shared_ptr<const Table>;

struct Assigned {
  Field column;
  ExprPtr value;
};

/// The operations. Each takes `Table::inputs`, and passes their columns on unless it says
/// otherwise.
namespace op {

/// An input of the node, by its place.
struct Scan {
  std::size_t input = 0;
  std::vector<Field> columns;
};

/// One row without columns.
struct Unit {};

struct Filter {
  ExprPtr condition;
};

struct Assign {
  std::vector<Assigned> values;
  bool drops_others = false;
};

/// A row for each element of `array.value`, as `array.column`.
struct Unnest {
  Assigned array;
  /// A row without elements gives one, with null.
  bool is_outer = false;
};

/// The right input may read the left one's columns.
struct Join {
  JoinKind kind = JoinKind::Inner;  ///< Never Right.
  ExprPtr condition = {};
  /// For an as-of join: the comparison of the two times.
  ExprPtr closest = {};
  Span span = {};
};

/// Gives only the keys, the results and `set`.
struct Group {
  std::vector<Assigned> keys;
  std::vector<cxl::AggregateCall> calls;
  /// As for `PlanBuilder::grouping_sets`, and the column for their bits. Empty for one set.
  std::vector<std::uint64_t> sets = {};
  Field set = {};
};

struct Windows {
  struct Over {
    std::vector<ExprPtr> keys;
    std::vector<cxl::OrderedBy> order;
  };
  std::vector<Over> windows;
  std::vector<cxl::WindowCall> calls;
};

/// Gives only `columns`.
struct Set {
  SetOperation operation;
  /// For each input, its columns, which have the kinds of `columns`.
  std::vector<std::vector<Field>> from;
  std::vector<Field> columns;
};

struct Distinct {
  std::vector<ExprPtr> keys;
};

struct Order {
  std::vector<cxl::OrderedBy> keys;
};

struct Slice {
  std::optional<std::uint64_t> count;
  std::uint64_t offset = 0;
};

}  // namespace op

struct Table {
  using Operation =
      std::variant<op::Scan, op::Unit, op::Filter, op::Assign, op::Unnest, op::Join, op::Group,
                   op::Windows, op::Set, op::Distinct, op::Order, op::Slice>;

  Operation operation;
  std::vector<TablePtr> inputs;
  /// What messages call it, if it is an item of FROM.
  std::string name = {};
  /// The columns that it gives.
  ColumnSet columns = {};
  /// Those that it reads from a query around it. If there are any, it is correlated.
  ColumnSet outer = {};
  std::size_t depth = 1;

  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&operation);
  }
};

/// A query inside an expression, which reads its result as a column.
struct Subquery {
  TablePtr table;
  /// The column whose one value is the result. Without it, the result is whether there is a row.
  std::optional<Field> value = {};
  /// It was written as IN.
  bool is_list = false;
  Span span = {};
};

/// Makes tables, and knows the subqueries that their expressions read.
class Tables {
 public:
  /// `whole` is the query's text, for messages.
  Tables(ColumnCatalog& columns, Span whole) : columns_(columns), whole_(std::move(whole)) {}

  const Span& whole() const { return whole_; }
  const Field& new_column(std::string name, Type type) const {
    return columns_.add(std::move(name), type);
  }
  const ColumnCatalog& catalog() const { return columns_; }

  /// Raises if the tree is then too deep.
  TablePtr make(Table::Operation operation, std::vector<TablePtr> inputs = {},
                std::string name = {}) const;
  /// Returns what reads its result.
  ExprPtr add(Subquery subquery);
  const Subquery* subquery(ColumnId result) const;
  bool has_subquery(const cxl::Expr& expr) const;
  /// The columns that it reads, with those that its subqueries read in the place of their results.
  ColumnSet reads(const cxl::Expr& expr) const;

 private:
  ColumnCatalog& columns_;
  Span whole_;
  std::map<ColumnId, Subquery> subqueries_;
};

}  // namespace headrace::sql
