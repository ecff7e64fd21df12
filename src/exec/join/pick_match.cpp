#include <algorithm>

#include "exec/join/fold.h"
#include "exec/join/match_reports.h"
#include "exec/operators.h"

namespace headrace {
namespace {

using Match = MatchRules::Match;
using Ints = std::span<const std::int64_t>;

/// A summary is the first of a run's rows with the fewest misses, and a count of such rows.
class PickOperator final : public RunFold {
 public:
  PickOperator(Run& run, const Step& step, const PickMatch& pick)
      : RunFold(run, step, pick.position), pick_(pick), reports_(run, step, pick.rules) {}

 private:
  std::vector<std::int64_t> count_misses(const Batch& rows) const {
    std::vector<std::int64_t> misses(rows.size());
    for (const ColumnId id : pick_.outcomes) {
      const Ints outcomes = rows[id].values<std::int64_t>();
      for (std::size_t row = 0; row < misses.size(); ++row) {
        misses[row] += int{outcomes[row] == static_cast<std::int64_t>(Join::Outcome::Missed)};
      }
    }
    return misses;
  }

  template <class Test>
  static std::vector<Row> rows_where(Ints values, const Test& test) {
    std::vector<Row> rows;
    for (Row row = 0; row < values.size(); ++row) {
      if (test(values[row])) rows.push_back(row);
    }
    return rows;
  }

  Batch summarise(const Batch& rows, Rows starts, Receiver& next) const override {
    const std::vector<std::int64_t> misses = count_misses(rows);
    if (pick_.rules.match == Match::All) {
      std::vector<Row> complete = rows_where(misses, [](std::int64_t count) { return count == 0; });
      if (!complete.empty()) next.push(rows.select(std::move(complete)));
    }
    std::vector<Row> best(starts.size() - 1);
    Column fewest = Column::allocate(Kind::Int, best.size());
    Column ties = Column::allocate(Kind::Int, best.size());
    for (std::size_t run = 0; run < best.size(); ++run) {
      const auto end = misses.begin() + starts[run + 1];
      const auto least = std::min_element(misses.begin() + starts[run], end);
      best[run] = static_cast<Row>(least - misses.begin());
      fewest.mutable_values<std::int64_t>()[run] = *least;
      ties.mutable_values<std::int64_t>()[run] = std::count(least, end, *least);
    }
    Batch runs = best.size() == rows.size() ? rows : rows.select(std::move(best));
    runs.set(pick_.misses, std::move(fewest));
    runs.set(pick_.ties, std::move(ties));
    return runs;
  }

  Batch merge(const Batch& earlier, const Batch& later) const override {
    const auto get = [](const Batch& run, ColumnId id) {
      return run[id].values<std::int64_t>()[0];
    };
    if (get(later, pick_.misses) < get(earlier, pick_.misses)) return later;
    Batch merged = earlier;
    if (get(later, pick_.misses) == get(earlier, pick_.misses)) {
      const Value ties(get(earlier, pick_.ties) + get(later, pick_.ties));
      merged.set(pick_.ties, Column::constant(Kind::Int, ties, 1));
    }
    return merged;
  }

  void give(Batch runs, Worker& worker, Receiver& next) override {
    const auto rows_above = [&](ColumnId id, std::int64_t most) {
      return rows_where(runs[id].values<std::int64_t>(),
                        [most](std::int64_t count) { return count > most; });
    };
    const MatchRules& rules = pick_.rules;
    std::vector<Row> missed;
    std::vector<Row> tied;
    if (rules.requires_match) missed = rows_above(pick_.misses, 0);
    if (rules.match == Match::One) tied = rows_above(pick_.ties, 1);
    // A miss ends the run, so only the ties before it count.
    if (!missed.empty()) std::erase_if(tied, [&](Row row) { return row >= missed.front(); });
    reports_.had_too_many(worker, runs, tied);
    reports_.missed(worker, runs, missed);
    if (rules.match != Match::All) next.push(std::move(runs));
  }

  const PickMatch& pick_;
  MatchReports reports_;
};

}  // namespace

std::unique_ptr<Operator> make_pick_match(Run& run, const Step& step) {
  return std::make_unique<PickOperator>(run, step, *step.as<PickMatch>());
}

}  // namespace headrace
