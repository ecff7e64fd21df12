#include "exec/table/key_ranges.h"

#include <algorithm>
#include <numeric>

namespace headrace {
namespace {

constexpr auto kPrecedes = [](const auto& a, const auto& b) { return std::is_lt(order_of(a, b)); };

}  // namespace

KeyRanges::KeyRanges(Kind kind, std::vector<ColumnRange> ranges) : ranges_(std::move(ranges)) {
  for (const ColumnRange& range : ranges_) {
    if (!range.least.is_null()) bounds_.insert(bounds_.end(), {range.least, range.most});
  }
  std::ranges::sort(bounds_, kPrecedes);
  bounds_.erase(std::ranges::unique(bounds_, std::not_fn(kPrecedes)).begin(), bounds_.end());
  typed_bounds_ = Column::of(kind, bounds_);
  has_key_.resize((2 * bounds_.size()) + 1);
}

void KeyRanges::add(const Column& keys) {
  if (bounds_.empty()) return;
  visit_kind(keys.kind(), [&]<class T>(std::type_identity<T>) {
    const std::span<const T> bounds = typed_bounds_.values<T>();
    std::size_t next = 0;
    for (const T& key : keys.values<T>()) {
      // Neighbours mostly share their slot.
      const bool has_moved = (next > 0 && !kPrecedes(bounds[next - 1], key)) ||
                             (next < bounds.size() && kPrecedes(bounds[next], key));
      if (has_moved) next = std::ranges::lower_bound(bounds, key, kPrecedes) - bounds.begin();
      const bool is_bound = next < bounds.size() && !kPrecedes(key, bounds[next]);
      has_key_[(2 * next) + (is_bound ? 1 : 0)] = 1;
    }
  });
}

void KeyRanges::rule_out(std::vector<bool>& may_hold) const {
  std::vector<std::size_t> keys_before(has_key_.size() + 1);
  std::inclusive_scan(has_key_.begin(), has_key_.end(), keys_before.begin() + 1, std::plus(),
                      std::size_t{0});
  for (std::size_t file = 0; file < ranges_.size(); ++file) {
    const ColumnRange& range = ranges_[file];
    if (!range.may_have_values || (!range.least.is_null() && keys_before[slot_of(range.most) + 1] ==
                                                                 keys_before[slot_of(range.least)]))
      may_hold[file] = false;
  }
}

std::size_t KeyRanges::slot_of(const Value& bound) const {
  return (2 * (std::ranges::lower_bound(bounds_, bound, kPrecedes) - bounds_.begin())) + 1;
}

}  // namespace headrace
