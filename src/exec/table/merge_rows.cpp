// A merge is a few plans: over the new keys, to find repeats and the files that may hold them; over
// the keys of those files, to find the ones that do; and then to write the new rows, and what is
// left of those files.
#include "exec/table/merge_rows.h"

#include <algorithm>

#include "column/batch.h"
#include "column/print.h"
#include "delta/statistics.h"
#include "exec/table/key_ranges.h"
#include "plan/sql/values/values.h"
#include "plan/steps/compute.h"
#include "plan/steps/read.h"

namespace headrace {
namespace {

using cxl::Op;
using OnDuplicate = DeltaTarget::OnDuplicate;

TableFiles files_among(const TableFiles& files, const std::vector<bool>& are_meant) {
  TableFiles meant;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (are_meant[i]) meant.push_back(files[i]);
  }
  return meant;
}

/// A join of two inputs by the merge's key.
class KeyJoin {
 public:
  KeyJoin(TablePlan& plan, const Relation& driver, const Relation& build, JoinRequest request)
      : join_(plan.next(NodeKind::Combine), std::array<std::string, 2>{"a", "b"}, {driver, build},
              std::move(request)) {}

  const Field& of_build(std::string_view name) const {
    return *join_.columns()[1].second.find(name);
  }
  cxl::ExprPtr compared(Op op, const Name& name) const {
    return cxl::apply(op, {cxl::column(*join_.columns()[0].second.find(name.text)),
                           cxl::column(of_build(name.text))});
  }
  Relation on(std::span<const Name> key, cxl::ExprPtr condition = nullptr) {
    for (const Name& name : key) {
      cxl::ExprPtr equal = compared(Op::Equal, name);
      condition = condition ? cxl::apply(Op::And, {std::move(equal), condition}) : std::move(equal);
    }
    return join_.on(condition);
  }

 private:
  JoinBuilder join_;
};

class Merger {
 public:
  Merger(const MergeRequest& request, TableWork& work)
      : request_(request), target_(request.sink.target), table_(*request.table), work_(work) {}

  Merged merge() {
    if (const TableFiles candidates = look_at_keys(); !candidates.empty()) find_matches(candidates);
    write_new_rows();
    if (!touched_.empty()) write_other_rows();
    return {touched_, has_ties_};
  }

 private:
  std::vector<Field> key_of(const Relation& rows) const {
    std::vector<Field> fields;
    fields.reserve(target_.key.size());
    for (const Name& name : target_.key) fields.push_back(*rows.schema.find(name.text));
    return fields;
  }

  /// Finds whether keys repeat, and returns the files whose statistics allow a key.
  TableFiles look_at_keys() {
    TableFiles files;
    std::vector<std::vector<ColumnRange>> ranges(target_.key.size());
    for (const delta::DataFile& file : table_.files) {
      if (request_.starts_afresh) break;
      files.push_back(&file);
      const delta::FileRanges logged(table_, file);
      for (std::size_t i = 0; i < ranges.size(); ++i) {
        const delta::TableColumn* const column = table_.schema.find(target_.key[i].text);
        ranges[i].push_back(column != nullptr ? logged.of(*column)
                                              : ColumnRange{.may_have_values = false});
      }
    }
    TablePlan plan(work_);
    const Relation rows = plan.read(request_.changes);
    const std::vector<Field> key = key_of(rows);
    std::vector<KeyRanges> found;
    found.reserve(key.size());
    for (const Field& field : key)
      found.emplace_back(field.type.kind, std::move(ranges[found.size()]));

    const Binder& totals = plan.next(NodeKind::Aggregate);
    const Field& count = totals.new_column("$count", {Kind::Int});
    const Relation groups =
        totals.aggregate(rows, key,
                         {.calls = {{.function = cxl::AggregateFunction::Count, .result = count}},
                          .emitted = {{count}}});
    ColumnSet shown(column_ids(key));
    shown.insert(count.id);
    bool has_rows = false;
    plan.show(groups, shown, [&](const Batch& batch) {
      has_rows = true;
      for (std::size_t i = 0; i < key.size(); ++i) found[i].add(batch[key[i].id]);
      const std::span<const std::int64_t> counts = batch[count.id].values<std::int64_t>();
      const auto repeated =
          std::ranges::find_if(counts, [](std::int64_t each) { return each > 1; });
      if (repeated != counts.end()) note_repeat(batch, key, repeated - counts.begin(), *repeated);
    });
    std::vector<bool> may_hold(files.size(), has_rows);
    for (const KeyRanges& each : found) each.rule_out(may_hold);
    return files_among(files, may_hold);
  }

  void note_repeat(const Batch& batch, std::span<const Field> key, std::size_t row,
                   std::uint64_t count) {
    has_repeats_ = true;
    if (target_.on_duplicate != OnDuplicate::Error) return;
    std::vector<std::string> parts;
    for (const Field& field : key)
      parts.push_back(formatted("`{}` = {}", printable(field.name),
                                printable(to_text(batch[field.id].value(row)))));
    Diagnostic::error("E577", formatted("`{}` has {} to merge with the key {}", work_.name.text,
                                        counted(count, "row"), join(parts)))
        .at(target_.key.front().span)
        .help(
            "say which wins, with `sequence_by: COLUMN` or `on_duplicate: last`, or add columns to "
            "`key`")
        .exits(ExitCode::Data)
        .raise();
  }

  /// One for each key, but for those that the table has a later row for.
  Relation winners(TablePlan& plan, bool keeps_sequence = false) const {
    Relation rows = plan.read(request_.changes);
    if (has_repeats_) {
      const std::vector<ColumnId> key = column_ids(key_of(rows));
      std::vector<SortKey> order;
      order.reserve(key.size() + 2);
      for (const ColumnId id : key) order.push_back({id});
      if (const auto& by = target_.sequence_by;
          by && !std::ranges::contains(target_.key, by->text, &Name::text))
        order.push_back({rows.schema.find(by->text)->id, /*descending=*/true});
      const ColumnId row = rows.schema.find_hidden(source_column::kRow)->id;
      if (target_.on_duplicate == OnDuplicate::Last) order.push_back({row, /*descending=*/true});
      const Binder& steps = plan.next();
      steps.sort(rows, std::move(order));
      steps.distinct(rows, key);
      if (keeps_sequence) steps.sort(rows, {{row}});
    }
    if (with_later_rows_.empty()) return rows;
    KeyJoin join(plan, rows, plan.read(request_.table, with_later_rows_), {JoinKind::Anti});
    return join.on(target_.key, join.compared(Op::Less, *target_.sequence_by));
  }

  cxl::ExprPtr tie(const KeyJoin& join, const Relation& old, const Relation& changes) const {
    std::vector<cxl::ExprPtr> differences;
    for (const Field& field : changes.schema.fields) {
      if (old.schema.find(field.name) != nullptr)
        differences.push_back(join.compared(Op::NotEqual, {field.name}));
    }
    return cxl::apply(
        Op::And, {join.compared(Op::Equal, *target_.sequence_by), sql::chain(Op::Or, differences)});
  }

  void find_matches(const TableFiles& candidates) {
    TablePlan plan(work_);
    const Relation changes = winners(plan);
    const Relation old = plan.read(request_.table, candidates);
    const bool may_be_later =
        target_.sequence_by && old.schema.find(target_.sequence_by->text) != nullptr;
    KeyJoin join(plan, old, changes, {may_be_later ? JoinKind::Inner : JoinKind::Semi});
    Relation matches = join.on(target_.key);
    const Binder& steps = plan.next();
    const Field& is_later = steps.new_column("$is_later", {Kind::Bool, true});
    const Field& is_tie = steps.new_column("$is_tie", {Kind::Bool, true});
    const cxl::ExprPtr no = cxl::literal(Value(false));
    steps.compute(
        matches,
        {assignment(is_later, may_be_later ? join.compared(Op::Greater, *target_.sequence_by) : no),
         assignment(is_tie,
                    may_be_later && request_.looks_for_ties ? tie(join, old, changes) : no)});
    const ColumnId place = old.schema.find_hidden(TablePlan::kBin)->id;
    std::vector<bool> has_later(candidates.size());
    std::vector<bool> has_replaced(candidates.size());
    plan.show(matches, {place, is_later.id, is_tie.id}, [&](const Batch& batch) {
      const std::span<const std::int64_t> files = batch[place].values<std::int64_t>();
      const auto holds = [&](const Field& flag, std::size_t row) {
        return !batch[flag.id].is_null(row) && batch[flag.id].values<bool>()[row];
      };
      for (std::size_t row = 0; row < files.size(); ++row) {
        (holds(is_later, row) ? has_later : has_replaced)[files[row]] = true;
        has_ties_ |= holds(is_tie, row);
      }
    });
    with_later_rows_ = files_among(candidates, has_later);
    touched_ = files_among(candidates, has_replaced);
    group_by_partition(table_, touched_);
  }

  void write_new_rows() {
    TablePlan plan(work_);
    Relation rows = winners(plan, /*keeps_sequence=*/true);
    if (const Field* const deletes = rows.schema.find(TableWrite::kDeletes))
      plan.next().filter(
          rows, cxl::apply(Op::NotEqual, {cxl::column(*deletes), cxl::literal(Value(true))}));
    std::vector<std::string> kept;
    std::vector<std::string> cleared;
    for (const std::string& name : request_.schema.names()) {
      if (rows.schema.find(name) != nullptr) continue;
      (touched_.empty() || request_.own_columns.contains(lower_case(name)) ? cleared : kept)
          .push_back(name);
    }
    if (!kept.empty()) keep_old_values(plan, kept, rows);
    if (!cleared.empty()) add_nulls(plan.next(), cleared, rows);
    plan.write(std::move(rows), table_.root, request_.schema, request_.sink.split);
  }

  void keep_old_values(TablePlan& plan, std::span<const std::string> names, Relation& rows) const {
    Schema schema = rows.schema;
    KeyJoin join(plan, rows, plan.read(request_.table, touched_),
                 {.kind = JoinKind::Left, .rules = {.match = MatchRules::Match::First}});
    for (const std::string& name : names) schema.put(join.of_build(name));
    rows = join.on(target_.key);
    rows.schema = std::move(schema);
  }

  static void add_nulls(const Binder& steps, std::span<const std::string> names, Relation& rows) {
    Schema schema = rows.schema;
    cxl::Statements nulls;
    for (const std::string& name : names) {
      const Field& field = steps.new_column(name, {Kind::Null, true});
      nulls.push_back(assignment(field, cxl::literal({})));
      schema.put(field);
    }
    steps.compute(rows, std::move(nulls));
    rows.schema = std::move(schema);
  }

  void write_other_rows() {
    TablePlan plan(work_);
    const Relation changes = winners(plan);
    plan.rewrite(KeyJoin(plan, plan.read(request_.table, touched_), changes, {JoinKind::Anti})
                     .on(target_.key),
                 table_);
  }

  const MergeRequest& request_;
  const DeltaTarget& target_;
  const delta::Snapshot& table_;
  TableWork& work_;
  bool has_repeats_ = false;
  bool has_ties_ = false;
  /// The files with a row that wins over a new one, and those with a row that loses.
  TableFiles with_later_rows_;
  TableFiles touched_;
};

}  // namespace

Merged merge_rows(const MergeRequest& request, TableWork& work) {
  return Merger(request, work).merge();
}

}  // namespace headrace
