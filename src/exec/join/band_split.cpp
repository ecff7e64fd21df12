#include "exec/join/band_split.h"

#include <algorithm>
#include <numeric>

#include "exec/join/corner_search.h"

namespace headrace {

bool BandSplit::applies_to(const JoinShape& shape) {
  const auto is_bound = [](const JoinCondition* key) {
    return key->role == JoinCondition::Role::Bound;
  };
  return std::ranges::count_if(shape.keys, is_bound) == 2 && !shape.can_fail &&
         !keeps_unpaired_build(shape.join.kind);
}

BandSplit::BandSplit(const JoinShape& shape, const BatchStore& store,
                     std::span<const BatchStore::Ticket> build, std::size_t count)
    : shape_(shape), first_bound_(shape.keys.size() - 2) {
  constexpr std::size_t kSamplesPerPart = 64;
  const std::size_t wanted = count * kSamplesPerPart;
  const std::size_t batches = std::min(build.size(), wanted);
  ColumnSet reads;
  for (const JoinCondition& condition : shape.join.conditions)
    reads.insert(cxl::columns_read(*condition.test));
  std::vector<Batch> samples;
  for (std::size_t i = 0; i < batches; ++i) {
    const Batch batch = store.get(build[i * build.size() / batches]);
    std::vector<Row> rows(std::min((wanted / batches) + 1, batch.size()));
    for (std::size_t row = 0; row < rows.size(); ++row)
      rows[row] = static_cast<Row>(row * batch.size() / rows.size());
    Batch some = batch.select(std::move(rows));
    some.keep(reads);
    samples.push_back(some.compacted());
  }
  sample_ = concat(samples);
  const Column sample = shape.evaluate_keys(sample_, JoinSide::Build).values[first_bound_];
  std::vector<Row> sorted(sample.size());
  std::ranges::iota(sorted, 0);
  visit_kind(sample.kind(), [&]<class T>(std::type_identity<T>) {
    std::ranges::sort(sorted, less<T>,
                      [&](Row row) -> const T& { return sample.values<T>()[row]; });
  });
  std::vector<Row> chosen;
  for (std::size_t part = 1; part < count; ++part)
    chosen.push_back(sorted[part * sorted.size() / count]);
  cuts_ = take(sample, chosen);
  extremes_.resize(count);
}

PartitionedRows BandSplit::divide(const Batch& rows, JoinSide side) {
  const SideKeys keys = shape_.evaluate_keys(rows, side);
  return side == JoinSide::Driver ? divide_driver(keys, rows.size())
                                  : divide_build(keys, rows.size());
}

bool BandSplit::divides_well() {
  return divide(sample_, JoinSide::Build).rows.size() <=
         sample_.size() * std::max<std::size_t>(count() / 8, 2);
}

PartitionedRows BandSplit::divide_driver(const SideKeys& keys, std::size_t size) {
  std::vector<SlotSearch> searches(size, {0, 0, static_cast<Row>(cuts_.size())});
  visit_kind(cuts_.kind(), [&]<class T>(std::type_identity<T>) {
    find_corners(cuts_.values<T>().data(), keys.values[first_bound_].values<T>().data(), 0,
                 searches, [](const T& driver, const T& cut) { return !less(driver, cut); });
  });
  PartitionedRows divided{std::vector<Row>(size), std::vector<Row>(count() + 1)};
  for (const SlotSearch& search : searches) ++divided.bounds[search.corner[0]];
  std::partial_sum(divided.bounds.begin(), divided.bounds.end(), divided.bounds.begin());
  for (auto row = static_cast<Row>(size); row-- > 0;)
    divided.rows[--divided.bounds[searches[row].corner[0]]] = row;

  for (std::size_t bound = 0; bound < 2; ++bound) {
    const Column& column = keys.values[first_bound_ + bound];
    const bool wants_large = small_values_pass(shape_.keys[first_bound_ + bound]->op);
    const auto is_better = [&](const auto& a, const auto& b) {
      return wants_large ? less(b, a) : less(a, b);
    };
    std::vector<Row> best(count(), kNoRow);
    visit_kind(column.kind(), [&]<class T>(std::type_identity<T>) {
      const std::span<const T> values = column.values<T>();
      for (const Row row : rows_outside(keys.excluded, size)) {
        Row& held = best[searches[row].corner[0]];
        if (held == kNoRow || is_better(values[row], values[held])) held = row;
      }
    });
    const std::scoped_lock lock(mutex_);
    for (std::size_t part = 0; part < best.size(); ++part) {
      if (best[part] == kNoRow) continue;
      Value& extreme = extremes_[part][bound];
      const Value value = column.value(best[part]);
      if (extreme.is_null() || is_better(value, extreme)) extreme = value;
    }
  }
  return divided;
}

PartitionedRows BandSplit::divide_build(const SideKeys& keys, std::size_t size) const {
  PartitionedRows divided{{}, {0}};
  std::vector<std::uint8_t> is_out(size);
  for (const std::array<Value, 2>& extremes : extremes_) {
    std::ranges::fill(is_out, extremes[0].is_null() ? 1 : 0);
    for (std::size_t bound = 0; bound < 2 && !extremes[0].is_null(); ++bound) {
      const Column& column = keys.values[first_bound_ + bound];
      const Column extreme = Column::constant(column.kind(), extremes[bound], 1);
      const bool wants_large = small_values_pass(shape_.keys[first_bound_ + bound]->op);
      visit_kind(column.kind(), [&]<class T>(std::type_identity<T>) {
        const T driver = extreme.values<T>()[0];
        const std::span<const T> values = column.values<T>();
        for (std::size_t row = 0; row < size; ++row)
          is_out[row] |=
              std::uint8_t{wants_large ? less(driver, values[row]) : less(values[row], driver)};
      });
    }
    divided.rows.append_range(rows_outside(is_out, size));
    divided.bounds.push_back(static_cast<Row>(divided.rows.size()));
  }
  return divided;
}

}  // namespace headrace
