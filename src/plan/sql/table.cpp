#include "plan/sql/table.h"

#include <algorithm>

#include "base/strings.h"
#include "sql/parse.h"

namespace headrace::sql {
namespace {

/// Each overload lists an operation's expressions, and turns its inputs' columns into its own.
struct Outline {
  ColumnSet columns;
  std::vector<ExprPtr> reads = {};

  void operator()(const op::Unit& /*unit*/) const {}
  void operator()(const op::Slice& /*slice*/) const {}
  void operator()(const op::Scan& scan) { give(scan.columns); }
  void operator()(const op::Filter& filter) { reads = {filter.condition}; }
  void operator()(const op::Unnest& unnest) { add(unnest.array); }
  void operator()(const op::Join& join) { reads = {join.condition, join.closest}; }
  void operator()(const op::Set& set) { give(set.columns); }
  void operator()(const op::Distinct& distinct) { reads = distinct.keys; }
  void operator()(const op::Order& order) { add(order.keys); }

  void operator()(const op::Assign& assign) {
    if (assign.drops_others) columns = {};
    for (const Assigned& each : assign.values) add(each);
  }

  void operator()(const op::Group& group) {
    columns = {};
    for (const Assigned& key : group.keys) add(key);
    for (const cxl::AggregateCall& call : group.calls) add(call);
    if (!group.sets.empty()) columns.insert(group.set.id);
  }

  void operator()(const op::Windows& windows) {
    for (const op::Windows::Over& over : windows.windows) {
      reads.append_range(over.keys);
      add(over.order);
    }
    for (const cxl::WindowCall& lifted : windows.calls) add(lifted.call);
  }

  void give(std::span<const Field> fields) {
    columns = {};
    for (const Field& field : fields) columns.insert(field.id);
  }
  void add(const Assigned& assigned) {
    columns.insert(assigned.column.id);
    reads.push_back(assigned.value);
  }
  void add(const std::vector<cxl::OrderedBy>& order) {
    for (const cxl::OrderedBy& key : order) reads.push_back(key.value);
  }
  void add(const cxl::AggregateCall& call) {
    columns.insert(call.result.id);
    reads.append_range(call.args);
    reads.push_back(call.filter);
    add(call.order);
  }
};

}  // namespace

TablePtr Tables::make(Table::Operation operation, std::vector<TablePtr> inputs,
                      std::string name) const {
  constexpr std::size_t kMaxDepth = 1000;
  Table table{std::move(operation), std::move(inputs), std::move(name)};
  ColumnSet given;
  ColumnSet read;
  for (const TablePtr& input : table.inputs) {
    given.insert(input->columns);
    read.insert(input->outer);
    table.depth = std::max(table.depth, input->depth + 1);
  }
  Outline outline{given};
  std::visit(outline, table.operation);
  for (const ExprPtr& expr : outline.reads) {
    if (!expr) continue;
    read.insert(reads(*expr));
    for (const ColumnId id : cxl::columns_read(*expr)) {
      if (const Subquery* inner = subquery(id))
        table.depth = std::max(table.depth, inner->table->depth + 1);
    }
  }
  if (table.depth > kMaxDepth)
    refuse_size(whole_.part(0, 0), counted(kMaxDepth, "operation") + " one after another");
  for (const ColumnId id : read) {
    if (!given.contains(id)) table.outer.insert(id);
  }
  const op::Join* const join = table.as<op::Join>();
  table.columns =
      join != nullptr && only_filters(join->kind) ? table.inputs[0]->columns : outline.columns;
  return std::make_shared<const Table>(std::move(table));
}

ExprPtr Tables::add(Subquery subquery) {
  const Field& result = subquery.value ? new_column("(subquery)", subquery.value->type.or_null())
                                       : new_column("exists (subquery)", {Kind::Bool});
  subqueries_.emplace(result.id, std::move(subquery));
  return cxl::column(result);
}

const Subquery* Tables::subquery(ColumnId result) const {
  const auto found = subqueries_.find(result);
  return found == subqueries_.end() ? nullptr : &found->second;
}

bool Tables::has_subquery(const cxl::Expr& expr) const {
  return std::ranges::any_of(cxl::columns_read(expr),
                             [&](ColumnId id) { return subqueries_.contains(id); });
}

ColumnSet Tables::reads(const cxl::Expr& expr) const {
  ColumnSet columns;
  for (const ColumnId id : cxl::columns_read(expr)) {
    if (const Subquery* inner = subquery(id)) {
      columns.insert(inner->table->outer);
    } else {
      columns.insert(id);
    }
  }
  return columns;
}

}  // namespace headrace::sql
