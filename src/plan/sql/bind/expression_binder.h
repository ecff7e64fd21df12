// Turns the expressions of one SELECT into typed ones. Calls that span rows, and subqueries, are
// lifted out, and leave a column in their place.
#pragma once

#include <tuple>

#include "cxl/limits.h"
#include "plan/sql/bind/bind.h"

namespace headrace::sql {

/// Whether it calls an aggregate function, other than over a window or in a subquery.
bool has_aggregate(const ast::Expr& expr);

/// Raises a fault that CXL's function found, without what speaks of CXL.
[[noreturn]] void fail_in_words_of_sql(const Diagnostic& fault, const ast::Expr& call,
                                       std::span<const ExprPtr> args);

class ExpressionBinder {
 public:
  /// What an expression may hold, and where that is collected.
  struct Clause {
    std::string_view name;
    /// With it, the expression has one value for each group.
    op::Group* group = nullptr;
    op::Windows* windows = nullptr;
    std::optional<Assigned>* unnest = nullptr;
  };

  /// `columns` must outlast it.
  ExpressionBinder(Context& context, std::span<const NamedColumn> columns, ExpressionBinder* outer)
      : context_(context), columns_(columns), outer_(outer) {}

  ExprPtr bind(const ast::Expr& expr, Clause clause);
  ExprPtr condition(const ast::Expr& expr, Clause clause);
  /// The value of a column of this SELECT's own rows.
  ExprPtr bind(const NamedColumn& column, const Span& span, Clause clause);

  /// Null if the rows have no column of that name. Raises if they have two.
  const NamedColumn* find(std::string_view table, std::string_view name, const Span& span) const;
  /// Makes it a key of the groups, and returns its place among those.
  std::size_t add_key(op::Group& group, const ExprPtr& value, const ast::Expr* written);

  /// The items that an expression may name by their aliases, and the named windows.
  const ast::Select* select = nullptr;
  /// If set, a filter on every aggregate call.
  ExprPtr only_where;

 private:
  /// Changes the clause while it lives.
  class InClause {
   public:
    InClause(ExpressionBinder& binder, Clause clause)
        : binder_(binder), outer_(std::exchange(binder.clause_, clause)) {}
    ~InClause() { binder_.clause_ = outer_; }
    InClause(const InClause&) = delete;
    InClause& operator=(const InClause&) = delete;

   private:
    ExpressionBinder& binder_;
    Clause outer_;
  };

  // bind_expression.cpp
  ExprPtr bind(const ast::Expr& expr);
  ExprPtr dispatch(const ast::Expr& expr);
  ExprPtr computed_key(const ast::Expr& expr);
  ExprPtr parameter(const ast::Expr& expr);
  ExprPtr call(const ast::Expr& expr);
  ExprPtr special_call(const ast::Expr& expr);
  std::vector<ExprPtr> bind_arguments(const ast::Expr& expr);
  ExprPtr compare_rows(const ast::Expr& expr);
  ExprPtr converted(const ast::Expr& expr);
  ExprPtr lambda(const ast::Expr& expr, const ExprPtr& list, bool is_condition);
  ExprPtr subquery(const ast::Expr& expr);
  ExprPtr among_rows(const ast::Expr& expr, const BoundRows& rows);

  // bind_names.cpp
  /// Null if neither this SELECT nor one around it has the name.
  ExprPtr resolve(const ast::Expr& reference);
  ExprPtr value_of(const NamedColumn& column, const Span& span) const;
  /// Null unless the column is a key of the groups.
  ExprPtr key_for(const Field& column) const;
  ExprPtr aliased(const ast::Expr& reference);
  [[noreturn]] void fail_unknown(const ast::Expr& reference) const;

  // bind_spanning.cpp
  /// Null unless it calls an aggregate or window function.
  ExprPtr spanning_call(const ast::Expr& expr);
  ExprPtr grouping_bits(const ast::Expr& expr);
  std::vector<cxl::OrderedBy> orderings(std::span<const ast::Ordering> keys);
  ast::Window written_out(const ast::Window& window, std::size_t visible) const;
  std::size_t window_place(op::Windows& windows, const ast::Window& window);
  cxl::WindowFrame frame_of(const ast::Window& window, std::span<const cxl::OrderedBy> order);
  cxl::FrameBound bound_of(const ast::Bound& bound, bool by_range, bool counts_days);
  void check_own_rows(const cxl::SpanningSite& site) const;
  static std::vector<std::string> spanning_names();

  Context& context_;
  std::span<const NamedColumn> columns_;
  ExpressionBinder* outer_;
  Clause clause_;
  /// The elements that lambdas read, innermost last.
  std::vector<Field> elements_;
  std::map<const ast::Expr*, std::size_t> written_keys_;
  /// Each aliased item as it was bound, in each kind of clause.
  std::map<std::tuple<const ast::Item*, bool, bool>, ExprPtr> aliases_;
  cxl::Extents extents_;
};

}  // namespace headrace::sql
