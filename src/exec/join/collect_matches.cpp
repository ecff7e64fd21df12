#include <utility>

#include "exec/join/fold.h"
#include "exec/join/join_operators.h"
#include "exec/join/match_reports.h"

namespace headrace {
namespace {

/// A summary is a run's first row, with the array of its matches.
class CollectOperator final : public RunFold {
 public:
  CollectOperator(Run& run, const Step& step, const CollectMatches& collect)
      : RunFold(run, step, collect.position),
        collect_(collect),
        reports_(run, step, collect.rules) {}

 private:
  Value as_map(std::span<const Column> columns, Row row) const {
    Value::Map entries;
    entries.reserve(columns.size());
    for (std::size_t i = 0; i < columns.size(); ++i) {
      entries.emplace_back(collect_.fields[i].name, columns[i].value(row));
    }
    return Value(std::move(entries));
  }

  Batch summarise(const Batch& rows, Rows starts, Receiver& /*next*/) const override {
    std::vector<Column> columns;
    columns.reserve(collect_.fields.size());
    for (const Field& field : collect_.fields) columns.push_back(rows[field.id]);
    const auto outcomes = rows[collect_.outcome].values<std::int64_t>();
    Batch runs = rows.select({starts.begin(), starts.end() - 1});
    Column arrays = Column::allocate(Kind::Array, runs.size());
    for (std::size_t run = 0; run < runs.size(); ++run) {
      Value::Array items;
      if (outcomes[starts[run]] == static_cast<std::int64_t>(Join::Outcome::Matched)) {
        for (Row row = starts[run]; row < starts[run + 1]; ++row) {
          items.push_back(as_map(columns, row));
        }
      }
      arrays.mutable_values<Value>()[run] = Value(std::move(items));
    }
    runs.set(collect_.array, std::move(arrays));
    return runs;
  }

  const Value::Array& items_of(const Batch& runs, Row run) const {
    return runs[collect_.array].values<Value>()[run].array();
  }

  Batch merge(const Batch& earlier, const Batch& later) const override {
    Value::Array items = items_of(earlier, 0);
    items.append_range(items_of(later, 0));
    Batch merged = earlier;
    merged.set(collect_.array, Column::constant(Kind::Array, Value(std::move(items)), 1));
    return merged;
  }

  void give(Batch runs, Worker& worker, Receiver& next) override {
    constexpr std::size_t kMost = CollectMatches::kMostMatches;
    std::vector<Row> too_long;
    for (Row run = 0; run < runs.size(); ++run) {
      if (items_of(runs, run).size() > kMost) too_long.push_back(run);
    }
    if (!too_long.empty()) {
      reports_.had_too_many(worker, runs, too_long);
      Column arrays = Column::of(Kind::Array, runs[collect_.array].values<Value>());
      for (const Row run : too_long) {
        const Value::Array& items = items_of(runs, run);
        arrays.set(run, Value(Value::Array(items.begin(), items.begin() + kMost)));
      }
      runs.set(collect_.array, std::move(arrays));
    }
    next.push(std::move(runs));
  }

  void end() override { reports_.warn(); }

  const CollectMatches& collect_;
  MatchReports reports_;
};

}  // namespace

std::unique_ptr<Operator> make_collect_matches(Run& run, const Step& step) {
  return std::make_unique<CollectOperator>(run, step, *step.as<CollectMatches>());
}

}  // namespace headrace
