#include "exec/source/order_check.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/sixteen_bytes.h"

namespace headrace {
namespace {

/// How a row stands to the one before it.
enum Trend : std::int8_t { Falls = -1, Level = 0, Rises = 1 };

template <class T>
int sign(const T& before, const T& after) {
  if constexpr (std::is_same_v<T, double> || std::is_same_v<T, Value>) {
    const std::weak_ordering order = compare(before, after);
    return int{order < 0} - int{order > 0};
  } else {
    return int{before < after} - int{after < before};
  }
}

/// `steps[i]` is for rows i and i + 1.
template <class T>
void compare_neighbours(std::span<const T> values, std::int8_t* steps) {
  const T* const data = values.data();
  const std::size_t count = values.size() - 1;
  for (std::size_t i = 0; i < count; ++i) {
    steps[i] = static_cast<std::int8_t>(sign(data[i], data[i + 1]));
  }
}

void compare_neighbours(std::span<const Text> values, std::int8_t* steps) {
  constexpr std::size_t kWidth = sizeof(SixteenBytes);
  const Text* const texts = values.data();
  const std::size_t count = values.size() - 1;
  for (std::size_t i = 0; i < count; ++i) {
    const Text before = texts[i];
    const Text after = texts[i + 1];
    const SixteenBytes a = load_sixteen(before.data());
    const SixteenBytes b = load_sixteen(after.data());
    // With `std::min` over a list, GCC passes the sizes through memory.
    const std::size_t shorter = before.size() < after.size() ? before.size() : after.size();
    const std::size_t shared = shorter < kWidth ? shorter : kWidth;
    const unsigned differing = ~bits_of(a == b) & ((1U << shared) - 1);
    const unsigned first = differing & -differing;
    int step = int{first != 0} - (2 * int{(first & bits_of(a >= b)) != 0});
    if ((before.size() != after.size() || after.size() > kWidth) && step == Level)
      step = std::clamp(after.compare(before), -1, 1);
    steps[i] = static_cast<std::int8_t>(step);
  }
}

/// Lets `key` decide between the neighbours that earlier keys left level.
Batch::Changes refine(const Column& column, const SortKey& key, std::span<std::int8_t> steps) {
  const Buffer scratch(steps.size());
  std::int8_t* const own = scratch.as<std::int8_t>();
  visit_kind(column.kind(),
             [&]<class T>(std::type_identity<T>) { compare_neighbours(column.values<T>(), own); });
  const int direction = key.descending ? -1 : 1;
  if (const std::uint8_t* const nulls = column.null_mask()) {
    const int toward_null = key.nulls_first ? -direction : direction;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const auto by_null = static_cast<std::int8_t>((nulls[i + 1] - nulls[i]) * toward_null);
      own[i] = (nulls[i] | nulls[i + 1]) != 0 ? by_null : own[i];
    }
  }
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const auto directed = static_cast<std::int8_t>(own[i] * direction);
    steps[i] = steps[i] == Level ? directed : steps[i];
  }
  std::vector<std::uint8_t> changes(steps.size() + 1, 1);
  std::ranges::transform(std::span(own, steps.size()), changes.begin() + 1,
                         [](std::int8_t step) { return step != Level; });
  return std::make_shared<const std::vector<std::uint8_t>>(std::move(changes));
}

/// The first row that should come before its predecessor.
std::optional<Row> first_fall(Batch& batch, std::span<const SortKey> keys) {
  std::vector<std::int8_t> steps(batch.size() - 1, Level);
  if (steps.empty()) return std::nullopt;
  for (const SortKey& key : keys)
    batch.note_changes(key.column, refine(batch[key.column], key, steps));
  const void* const fall = std::memchr(steps.data(), Falls, steps.size());
  if (fall == nullptr) return std::nullopt;
  return static_cast<Row>(static_cast<const std::int8_t*>(fall) - steps.data() + 1);
}

bool falls(const KeyedRow& before, const KeyedRow& after, std::span<const SortKey> keys) {
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const Value& a = before.key[i];
    const Value& b = after.key[i];
    if (a.is_null() != b.is_null()) return b.is_null() == keys[i].nulls_first;
    const int step = sign(a, b);
    if (step != Level) return (step == Falls) != keys[i].descending;
  }
  return false;
}

}  // namespace

OrderSummary OrderSummary::of(Batch& batch, ColumnId numbers, std::span<const SortKey> keys) {
  if (batch.empty()) return {};
  const auto keyed = [&](std::size_t row) {
    KeyedRow found{.number =
                       static_cast<std::uint64_t>(batch[numbers].values<std::int64_t>()[row])};
    for (const SortKey& key : keys) found.key.push_back(batch[key.column].value(row));
    return found;
  };
  OrderSummary summary{.first = keyed(0), .last = keyed(batch.size() - 1)};
  if (const std::optional<Row> row = first_fall(batch, keys)) {
    summary.inversion = {keyed(*row - 1), keyed(*row)};
  }
  return summary;
}

void OrderSummary::append(OrderSummary next, std::span<const SortKey> keys) {
  if (inversion || !whole) return;
  whole = next.whole;
  if (!next.first) return;
  inversion = last && falls(*last, *next.first, keys) ? Inversion{*last, *next.first}
                                                      : std::move(next.inversion);
  if (!first) first = std::move(next.first);
  last = std::move(next.last);
}

void FileOrder::start() {
  const std::scoped_lock lock(mutex_);
  joined_ = {};
  joined_pieces_ = 0;
  pieces_.reset();
  waiting_.clear();
}

void FileOrder::add(std::size_t piece, OrderSummary summary, std::span<const SortKey> keys) {
  const std::scoped_lock lock(mutex_);
  waiting_.emplace(piece, std::move(summary));
  while (auto next = waiting_.extract(joined_pieces_)) {
    joined_.append(std::move(next.mapped()), keys);
    ++joined_pieces_;
  }
}

void FileOrder::end(std::size_t pieces) {
  const std::scoped_lock lock(mutex_);
  pieces_ = pieces;
}

std::optional<Inversion> FileOrder::inversion() const {
  const std::scoped_lock lock(mutex_);
  return joined_.inversion;
}

bool FileOrder::is_settled() const {
  const std::scoped_lock lock(mutex_);
  return joined_.inversion || (joined_.whole && joined_pieces_ == pieces_);
}

OrderSummary FileOrder::summary() const {
  const std::scoped_lock lock(mutex_);
  OrderSummary summary = joined_;
  summary.whole = summary.whole && joined_pieces_ == pieces_;
  return summary;
}

bool FileOrder::wants_more() const {
  const std::scoped_lock lock(mutex_);
  return !joined_.inversion && joined_.whole;
}

}  // namespace headrace
