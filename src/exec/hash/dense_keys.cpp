#include "exec/hash/dense_keys.h"

#include <algorithm>

namespace headrace {

bool DenseKeys::takes(std::span<const Column> keys) {
  if (max_slots_ == 0 || keys.size() != 1 || keys[0].kind() != Kind::Int ||
      keys[0].null_mask() != nullptr)
    return false;
  const std::span<const std::int64_t> values = keys[0].values<std::int64_t>();
  std::uint64_t farthest = 0;
  for (const std::int64_t value : values)
    farthest = std::max(farthest, static_cast<std::uint64_t>(value) - first_);
  if (farthest < slots_.size() || values.empty()) return true;

  const auto [least, most] = std::ranges::minmax(values);
  const Int128 held = static_cast<std::int64_t>(first_);
  const Int128 first = slots_.empty() ? least : std::min<Int128>(least, held);
  const Int128 end =
      slots_.empty() ? Int128{most} + 1 : std::max(Int128{most} + 1, held + slots_.size());
  // With room on both sides, so that it seldom grows.
  const Int128 margin = std::min((end - first) / 8, (max_slots_ - (end - first)) / 2);
  if (margin < (end - first) / 64 || end - first > max_slots_ || first - margin < INT64_MIN) {
    *this = DenseKeys();
    return false;
  }
  std::vector<Row> wider(static_cast<std::size_t>(end - first + (2 * margin)), kNoRow);
  if (!slots_.empty())
    std::ranges::copy(slots_, wider.begin() + static_cast<std::ptrdiff_t>(held - first + margin));
  slots_ = std::move(wider);
  first_ = static_cast<std::uint64_t>(first - margin);
  return true;
}

std::vector<Row> DenseKeys::find(const Column& keys, std::span<Row> numbers) const {
  const std::span<const std::int64_t> values = keys.values<std::int64_t>();
  std::vector<Row> missing(values.size());
  std::size_t count = 0;
  const Row* const slots = slots_.data();
  const std::uint64_t first = first_;
  for (Row row = 0; row < values.size(); ++row) {
    const Row number = numbers[row] = slots[static_cast<std::uint64_t>(values[row]) - first];
    missing[count] = row;
    count += Row{number == kNoRow};
  }
  missing.resize(count);
  return missing;
}

}  // namespace headrace
