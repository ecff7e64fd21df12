#include <utility>

#include "exec/join/fold.h"
#include "exec/join/match_reports.h"
#include "exec/operators.h"
#include "exec/run.h"

namespace headrace {
namespace {

/// Adds `part` to a list of arrays in which each is longer than the next. However many parts a run
/// has, each match is then copied only a few times.
void add_part(Value::Array& parts, Value part) {
  for (; !parts.empty() && parts.back().array().size() <= part.array().size(); parts.pop_back()) {
    Value::Array both;
    both.reserve(parts.back().array().size() + part.array().size());
    both.append_range(parts.back().array());
    both.append_range(part.array());
    part = Value(std::move(both));
  }
  parts.push_back(std::move(part));
}

/// Matches are maps, so an array of arrays is a list of parts.
bool is_in_parts(const Value& matches) {
  return !matches.array().empty() && matches.array().front().kind() == Kind::Array;
}

Value::Array parts_of(const Value& matches) {
  return is_in_parts(matches) ? matches.array() : Value::Array{matches};
}

Value in_one_part(const Value& matches) {
  if (!is_in_parts(matches)) return matches;
  std::size_t size = 0;
  for (const Value& part : matches.array()) size += part.array().size();
  Value::Array items;
  items.reserve(size);
  for (const Value& part : matches.array()) items.append_range(part.array());
  return Value(std::move(items));
}

/// A summary is a run's first row, with the array of its matches and their size. Once they are too
/// large, only the size is kept.
class CollectOperator final : public RunFold {
 public:
  CollectOperator(Run& run, const Step& step, const CollectMatches& collect)
      : RunFold(run, step, collect.position, collect.bytes),
        collect_(collect),
        reports_(run, step, collect.rules),
        is_wanted_(step.wanted.contains(collect.array)),
        // The next step makes a copy, such as its text.
        max_bytes_(run.memory(step).limit() / 2) {}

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
    Column sizes = Column::allocate(Kind::Int, runs.size());
    for (std::size_t run = 0; run < runs.size(); ++run) {
      Value::Array items;
      if (is_wanted_ &&
          outcomes[starts[run]] == static_cast<std::int64_t>(Join::Outcome::Matched)) {
        items.reserve(starts[run + 1] - starts[run]);
        for (Row row = starts[run]; row < starts[run + 1]; ++row) {
          items.push_back(as_map(columns, row));
        }
      }
      const Value& array = arrays.mutable_values<Value>()[run] = Value(std::move(items));
      sizes.mutable_values<std::int64_t>()[run] =
          is_wanted_ ? static_cast<std::int64_t>(array.heap_bytes()) : 0;
    }
    runs.set(collect_.array, std::move(arrays));
    runs.set(collect_.bytes, std::move(sizes));
    return runs;
  }

  const Value& matches_of(const Batch& runs, Row run) const {
    return runs[collect_.array].values<Value>()[run];
  }

  std::int64_t bytes_of(const Batch& runs, Row run) const {
    return runs[collect_.bytes].values<std::int64_t>()[run];
  }

  Batch merge(const Batch& earlier, const Batch& later) const override {
    const std::int64_t bytes = bytes_of(earlier, 0) + bytes_of(later, 0);
    Value::Array parts;
    if (std::cmp_less_equal(bytes, max_bytes_)) {
      parts = parts_of(matches_of(earlier, 0));
      for (Value& part : parts_of(matches_of(later, 0))) add_part(parts, std::move(part));
    }
    Batch merged = earlier;
    merged.set(collect_.array, Column::constant(Kind::Array, Value(std::move(parts)), 1));
    merged.set(collect_.bytes, Column::constant(Kind::Int, Value(bytes), 1));
    return merged;
  }

  void give(Batch runs, Worker& worker, Receiver& next) override {
    std::vector<Row> too_large;
    Column arrays = Column::allocate(Kind::Array, runs.size());
    for (Row run = 0; run < runs.size(); ++run) {
      if (std::cmp_greater(bytes_of(runs, run), max_bytes_)) too_large.push_back(run);
      arrays.set(run, in_one_part(matches_of(runs, run)));
    }
    reports_.did_not_fit(worker, runs, too_large, max_bytes_);
    runs.set(collect_.array, std::move(arrays));
    next.push(std::move(runs));
  }

  const CollectMatches& collect_;
  MatchReports reports_;
  bool is_wanted_;
  std::size_t max_bytes_;
};

}  // namespace

std::unique_ptr<Operator> make_collect_matches(Run& run, const Step& step) {
  return std::make_unique<CollectOperator>(run, step, *step.as<CollectMatches>());
}

}  // namespace headrace
