// Turns a bound query into steps, through the plan builder.
//
// A correlated subquery becomes joins (Neumann and Kemper, "Unnesting Arbitrary Queries"). Its
// domain is the distinct values of the outer columns that it reads. It runs once for the whole
// domain, with those columns beside its own: they join its tables, and are keys of its groups and
// windows. Its result is then joined back on them. An EXISTS that only filters by the outer columns
// needs no domain, and is one semi join.
#pragma once

#include "plan/builder/join_builder.h"
#include "plan/sql/table.h"

namespace headrace::sql {

/// The rows of a table in the plan.
struct Built {
  Relation rows;
  /// For each column of the query that they have, the one that holds it.
  std::map<ColumnId, Field> columns;
  /// Stands before its columns' names after a join.
  std::string name = {};

  ColumnSet ids() const;
};

class StepBuilder {
 public:
  StepBuilder(const PlanBuilder& builder, const Tables& tables, std::vector<Relation> inputs)
      : builder_(builder),
        tables_(tables),
        inputs_(std::move(inputs)),
        first_step_(builder.plan().steps.size()) {}

  /// A correlated table needs a `domain`, whose columns its rows then have too.
  Built build(const TablePtr& table, const Built* domain = nullptr);

 private:
  using Conditions = std::vector<ExprPtr>;

  // build_operations.cpp
  Built input_of(const Table& table, const Built* domain, std::size_t input = 0);
  Built add(const Table& table, const op::Scan& scan, const Built* domain);
  Built add(const Table& table, const op::Unit& unit, const Built* domain);
  Built add(const Table& table, const op::Assign& assign, const Built* domain);
  Built add(const Table& table, const op::Unnest& unnest, const Built* domain);
  Built add(const Table& table, const op::Group& group, const Built* domain);
  Built add(const Table& table, const op::Windows& windows, const Built* domain);
  Built add(const Table& table, const op::Set& set, const Built* domain);
  Built add(const Table& table, const op::Distinct& distinct, const Built* domain);
  Built add(const Table& table, const op::Order& order, const Built* domain);
  Built add(const Table& table, const op::Slice& slice, const Built* domain);
  Built unnested(Built built, const op::Unnest& unnest);
  Built with_empty_groups(const Built& groups, const op::Group& group, const Built& domain);
  Relation with_empty_sets(const Built& groups, const op::Group& group, const Built& domain);
  /// The expression over the plan's columns, after joining the subqueries that it reads.
  ExprPtr prepared(Built& built, const ExprPtr& expr);
  cxl::AggregateCall prepared(Built& built, cxl::AggregateCall call);
  /// The columns that hold the values, which are computed if need be.
  std::vector<Field> columns_for(Built& built, std::span<const ExprPtr> values,
                                 std::span<const std::string> names = {});
  void compute(Built& built, cxl::Statements statements);
  FailureSite next_site(Relation& rows);

  // build_joins.cpp
  /// The rows of the table that pass the conditions, each tested as early as it can be.
  Built filtered(const TablePtr& table, Conditions later, const Built* domain);
  Built filtered_part(const TablePtr& table, Conditions conditions, const Built* domain);
  Built joined_parts(std::vector<Built> parts, Conditions& conditions);
  Built written_join(const Table& table, Conditions on_left, const Built* domain);
  Built with_domain(Built built, const Built* domain);
  /// Columns of the query that both sides have must be equal, or both null.
  Built join(Built left, Built right, JoinRequest request, const Conditions& conditions,
             const ExprPtr& closest = {});

  // build_subqueries.cpp
  void filter(Built& built, const Conditions& conditions);
  void add_subqueries(Built& built, const cxl::Expr& expr);
  void add_value(Built& built, ColumnId result, const Subquery& subquery);
  /// Keeps the rows for which the subquery has a row, or has none. With Left it keeps all, and
  /// returns whether it has.
  ExprPtr test_rows(Built& built, const Subquery& subquery, JoinKind kind);
  Built domain_of(const Built& built, const ColumnSet& read);
  /// The table without its correlated conditions, which it adds to `pulled`. Null if it has more.
  TablePtr without_correlation(const TablePtr& table, Conditions& pulled) const;

  const PlanBuilder& builder_;
  const Tables& tables_;
  std::vector<Relation> inputs_;
  /// The tables that are not correlated, each of which is built once.
  std::map<TablePtr, Built> shared_;
  std::optional<Relation> unit_;
  std::size_t first_step_;
};

/// The expression over the columns that hold its own.
ExprPtr in_plan(const Built& built, const ExprPtr& expr);
/// A read of one row that has no columns.
Relation read_one_row(const PlanBuilder& builder);

}  // namespace headrace::sql
