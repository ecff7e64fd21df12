// Counts in a table while that fits, and otherwise splits the values by hash and counts each part.
#include <algorithm>
#include <numeric>
#include <optional>

#include "exec/aggregate/bag.h"
#include "exec/aggregate/fold.h"
#include "exec/hash/key_table.h"
#include "exec/hash/partitioner.h"

namespace headrace {
namespace {

constexpr std::size_t kSplitFanOut = 64;
/// Up to this many values, comparing all pairs is cheaper than making a table.
constexpr std::size_t kFew = 24;

std::vector<std::uint64_t> hashes_of(const Column& values) {
  std::vector<std::uint64_t> hashes(values.size());
  hash_keys({&values, 1}, hashes);
  return hashes;
}

void insert(KeyTable& table, const Column& values) {
  std::vector<Row> groups(values.size());
  table.insert({&values, 1}, hashes_of(values), groups);
}

Column keys_of(const KeyTable& table, std::size_t first, std::size_t count) {
  std::vector<Row> groups(count);
  std::iota(groups.begin(), groups.end(), static_cast<Row>(first));
  return table.keys(groups).front();
}

template <class T>
std::int64_t count_few(std::span<const T> values) {
  std::int64_t count = 0;
  for (auto at = values.begin(); at != values.end(); ++at) {
    const auto same = [&](const T& other) { return order_of(*at, other) == 0; };
    if (std::none_of(values.begin(), at, same)) ++count;
  }
  return count;
}

class DistinctCounter {
 public:
  DistinctCounter(const Bag::Layout& layout, HashPartitioning partitioning)
      : layout_(layout), partitioning_(partitioning), table_({layout.kind}) {}

  void add(const Batch& chunk) {
    if (splitter_) return splitter_->add(chunk, hashes_of(chunk[Bag::kValue]));
    insert(table_, chunk[Bag::kValue]);
    // Growing takes as much again, for a moment.
    if (layout_.space != nullptr && 2 * table_.bytes() > layout_.space->work_bytes &&
        partitioning_.may_divide()) {
      split();
    }
  }

  std::int64_t finish() {
    if (!splitter_) return static_cast<std::int64_t>(table_.size());
    splitter_->flush();
    std::int64_t count = 0;
    for (const auto& part : parts_) {
      DistinctCounter counter(layout_, partitioning_.next(kSplitFanOut));
      for (const BatchStore::Ticket chunk : part) counter.add(layout_.space->store.take(chunk));
      count += counter.finish();
    }
    return count;
  }

 private:
  void split() {
    constexpr std::size_t kStep = 4096;
    parts_.resize(partitioning_.count());
    splitter_.emplace(partitioning_, layout_.space->work_bytes / 2,
                      [this](std::size_t part, const Batch& chunk) {
                        parts_[part].push_back(layout_.space->store.put(chunk));
                      });
    for (std::size_t first = 0; first < table_.size(); first += kStep) {
      Batch chunk(std::min(kStep, table_.size() - first));
      chunk.set(Bag::kValue, keys_of(table_, first, chunk.size()));
      add(chunk);
    }
    table_.clear();
  }

  const Bag::Layout& layout_;
  HashPartitioning partitioning_;
  KeyTable table_;
  std::optional<Partitioner> splitter_;
  std::vector<std::vector<BatchStore::Ticket>> parts_;
};

}  // namespace

Column distinct_values(const Column& values) {
  KeyTable table({values.kind()});
  insert(table, values);
  return keys_of(table, 0, table.size());
}

std::int64_t count_distinct(Bag& bag, const Bag::Layout& layout) {
  const std::size_t size = bag.size();
  if (size > kFew) {
    DistinctCounter counter(layout, HashPartitioning(kSplitFanOut));
    bag.drain(layout, [&](const Batch& chunk) { counter.add(chunk); });
    return counter.finish();
  }
  std::vector<Column> parts;
  bag.drain(layout, [&](const Batch& chunk) { parts.push_back(chunk[Bag::kValue]); });
  if (size <= 1) return static_cast<std::int64_t>(size);
  const Column values = parts.size() == 1 ? parts.front() : concat(parts);
  return visit_kind(layout.kind,
                    [&]<class T>(std::type_identity<T>) { return count_few(values.values<T>()); });
}

}  // namespace headrace
