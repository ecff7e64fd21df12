// Resolves the names of a query and checks its types.
#pragma once

#include "plan/sql/table.h"
#include "sql/tree.h"

namespace headrace::sql {

/// A column as a query can name it.
struct NamedColumn {
  std::string table;
  std::string name;
  Field field;
  /// USING has merged it with another, so only its qualified name finds it.
  bool is_merged = false;
  /// If any, it finds the column too.
  std::string other_name = {};
};

/// The rows of a query or of an item of FROM.
struct BoundRows {
  TablePtr table;
  std::vector<NamedColumn> columns;
};

/// What all parts of one query share.
struct Context {
  Tables& tables;
  /// The node's inputs, each with its name in the query.
  std::vector<std::pair<std::string, std::vector<Field>>> inputs;
  std::vector<std::pair<std::string, Value>> parameters;
  DateTime now;

  /// The queries of the WITH clauses in sight, innermost last.
  std::vector<std::pair<std::string, BoundRows>> named = {};
  /// Of the expressions that are being bound, which aliases make deeper than they were written.
  std::size_t depth = 0;
};

class ExpressionBinder;

/// `outer` finds the names that the query itself lacks, and may be null. The columns have distinct
/// names.
BoundRows bind_query(Context& context, const ast::Query& query, ExpressionBinder* outer);

// Its parts.
BoundRows bind_select(Context& context, const ast::Query& query, ExpressionBinder* outer);
BoundRows bind_from(Context& context, const ast::From& from, ExpressionBinder* outer);
BoundRows bind_pivot(Context& context, const ast::From& from, ExpressionBinder* outer);
BoundRows bind_unpivot(Context& context, const ast::From& from, ExpressionBinder* outer);

/// Names ignore the case of ASCII letters.
bool same_name(std::string_view a, std::string_view b);
/// The rows with only these columns, under new ids.
BoundRows projected(const Tables& tables, TablePtr rows,
                    std::vector<std::pair<std::string, ExprPtr>> columns, std::string name = {});
void rename_columns(BoundRows& rows, std::span<const Name> names);
/// Adds LIMIT and OFFSET, if the query has them.
TablePtr sliced(Context& context, const ast::Query& query, TablePtr rows);
/// The place of the column that an item of ORDER BY or the like names by its number, if it does.
std::optional<std::size_t> numbered_column(const ast::Expr& item, std::size_t columns);
/// Makes a row of each input row for each place in the lists, which are of one length.
BoundRows spread_lists(const Tables& tables, TablePtr rows,
                       std::vector<std::pair<std::string, std::vector<ExprPtr>>> lists,
                       const Span& span);

}  // namespace headrace::sql
