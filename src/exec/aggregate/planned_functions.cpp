// The totals that only the planner asks for, and those that wrap another.
#include <algorithm>
#include <bit>

#include "exec/aggregate/accumulator.h"
#include "exec/aggregate/saved.h"
#include "plan/steps/aggregate.h"

namespace headrace {
namespace {

/// Passes all but the rows on to another accumulator.
class WrappingAccumulator : public Accumulator {
 public:
  explicit WrappingAccumulator(std::unique_ptr<Accumulator> inner) : inner_(std::move(inner)) {}

  void add_runs(States states, const Arguments& rows, Rows ends) override {
    add(states, rows, groups_of_runs(ends));
  }
  Column finish(States states, std::span<Fault> faults) override {
    return inner_->finish(states, faults);
  }
  std::size_t state_bytes() const override { return inner_->state_bytes(); }
  Column save(States states, std::size_t count) const override {
    return inner_->save(states, count);
  }
  void merge(States states, const Column& saved, Rows groups) override {
    inner_->merge(states, saved, groups);
  }
  void finish_large_groups(Run& /*run*/) override {}
  std::size_t heap_bytes() const override { return inner_->heap_bytes(); }
  void weigh(States states, std::span<std::size_t> weights) const override {
    inner_->weigh(states, weights);
  }
  void clear() override { inner_->clear(); }

 protected:
  std::unique_ptr<Accumulator> inner_;
};

/// One part of a total that is split around a join.
class PartAccumulator final : public WrappingAccumulator {
 public:
  PartAccumulator(Total::Part part, std::unique_ptr<Accumulator> whole)
      : WrappingAccumulator(std::move(whole)), is_early_(part == Total::Part::Early) {}

  void add(States states, const Arguments& rows, Rows groups) override {
    if (is_early_) return inner_->add(states, rows, groups);
    const Column& saved = rows.columns[0];
    if (saved.null_mask() == nullptr) return inner_->merge(states, saved, groups);
    std::vector<Row> present;
    std::vector<Row> their_groups;
    for (Row row = 0; row < groups.size(); ++row) {
      if (saved.is_null(row)) continue;
      present.push_back(row);
      their_groups.push_back(groups[row]);
    }
    inner_->merge(states, take(saved, present), their_groups);
  }

  Column finish(States states, std::span<Fault> faults) override {
    if (!is_early_) return inner_->finish(states, faults);
    std::ranges::fill(faults, Fault::None);
    return inner_->save(states, faults.size());
  }

 private:
  bool is_early_;
};

/// Gives a function of one argument only the rows that pass its filter, at their own positions.
class ChoosingAccumulator final : public WrappingAccumulator {
 public:
  ChoosingAccumulator(const Total& total, std::unique_ptr<Accumulator> plain)
      : WrappingAccumulator(std::move(plain)), total_(total) {}

  void add(States states, const Arguments& rows, Rows groups) override {
    const std::size_t own = rows.columns.size() - (total_.has_positions ? 1 : 0);
    const std::int64_t* const positions =
        total_.has_positions ? rows.columns.back().values<std::int64_t>().data() : rows.positions;
    if (!total_.has_filter)
      return inner_->add(states, {rows.columns.first(own), positions}, groups);
    const std::vector<Row> passed = true_rows(rows.columns[own - 1]);
    std::vector<Row> their_groups(passed.size());
    std::vector<std::int64_t> their_positions(passed.size());
    for (std::size_t i = 0; i < passed.size(); ++i) {
      their_groups[i] = groups[passed[i]];
      their_positions[i] = positions[passed[i]];
    }
    const Column values = take(rows.columns[0], passed);
    inner_->add(states, {{&values, 1}, their_positions.data()}, their_groups);
  }

 private:
  const Total& total_;
};

/// A state holds the complement of each number, none of which is negative. So the greatest state
/// wins, and one of zeros loses to all.
class LeastTuple final : public Accumulator {
 public:
  explicit LeastTuple(std::size_t size) : size_(size) {}

  std::size_t state_bytes() const override { return size_ * sizeof(Word); }

  void add(States states, const Arguments& rows, Rows groups) override {
    const std::int64_t* const first = rows.columns[0].values<std::int64_t>().data();
    for (std::size_t row = 0; row < groups.size(); ++row) {
      Word* const state = &states.at<Word>(groups[row]);
      if (~static_cast<Word>(first[row]) < *state) continue;
      offer(state, [&](std::size_t i) {
        return ~static_cast<Word>(rows.columns[i].values<std::int64_t>()[row]);
      });
    }
  }

  void add_runs(States states, const Arguments& rows, Rows ends) override {
    add(states, rows, groups_of_runs(ends));
  }

  Column save(States states, std::size_t count) const override {
    return bytes_of(states, count, [](Word word) { return word; });
  }

  void merge(States states, const Column& saved, Rows groups) override {
    for (std::size_t row = 0; row < groups.size(); ++row) {
      const char* const bytes = saved.values<Text>()[row].data();
      offer(&states.at<Word>(groups[row]),
            [&](std::size_t i) { return load_bytes<Word>(bytes + (i * sizeof(Word))); });
    }
  }

  Column finish(States states, std::span<Fault> faults) override {
    std::ranges::fill(faults, Fault::None);
    return bytes_of(
        states, faults.size(), [](Word word) { return std::byteswap(~word); }, Kind::Binary);
  }

  void finish_large_groups(Run& /*run*/) override {}
  std::size_t heap_bytes() const override { return 0; }
  void weigh(States /*states*/, std::span<std::size_t> /*weights*/) const override {}
  void clear() override {}

 private:
  using Word = std::uint64_t;

  void offer(Word* state, const auto& word_at) const {
    std::size_t i = 0;
    while (i < size_ && word_at(i) == state[i]) ++i;
    if (i == size_ || word_at(i) < state[i]) return;
    for (; i < size_; ++i) state[i] = word_at(i);
  }

  Column bytes_of(States states, std::size_t count, Word (*convert)(Word),
                  Kind kind = Kind::String) const {
    ByteWriter out;
    std::vector<std::size_t> ends(count);
    for (std::size_t group = 0; group < count; ++group) {
      for (const Word word : std::span(&states.at<Word>(group), size_))
        out.append_raw(convert(word));
      ends[group] = out.size();
    }
    return saved_column(out.release(), ends, kind);
  }

  std::size_t size_;
};

}  // namespace

std::vector<Row> groups_of_runs(Rows ends, Row first) {
  std::vector<Row> groups;
  groups.reserve(ends.empty() ? 0 : ends.back());
  for (const Row end : ends) groups.resize(end, first++);
  return groups;
}

std::unique_ptr<Accumulator> make_part_accumulator(const Total& total,
                                                   std::unique_ptr<Accumulator> whole) {
  return std::make_unique<PartAccumulator>(total.part, std::move(whole));
}

std::unique_ptr<Accumulator> make_choosing_accumulator(const Total& total,
                                                       std::unique_ptr<Accumulator> plain) {
  return std::make_unique<ChoosingAccumulator>(total, std::move(plain));
}

std::unique_ptr<Accumulator> make_least_tuple_accumulator(const Total& total) {
  return std::make_unique<LeastTuple>(total.args.size());
}

}  // namespace headrace
