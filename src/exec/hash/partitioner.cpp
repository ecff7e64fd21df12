#include "exec/hash/partitioner.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace headrace {
namespace {

/// Returns the bytes of text that it copied.
std::size_t copy_texts(const Text* from, Rows rows, Text* to, TextArena& arena) {
  constexpr std::size_t kShort = 16;
  std::size_t total = 0;
  for (const Row row : rows) total += from[row].size();
  char* next = arena.allocate(total);
  for (const Row row : rows) {
    const Text text = from[row];
    // Both sides are padded, and a fixed size copies without a call.
    std::memcpy(next, text.data(), kShort);
    if (text.size() > kShort) std::memcpy(next, text.data(), text.size());
    *to++ = {next, text.size()};
    next += text.size();
  }
  return total;
}

/// Copies `rows` to `target` from `first` on. Returns the memory that they take beyond their slots.
template <class T>
std::size_t copy_rows(const Column& source, Rows rows, Column& target, std::size_t first) {
  if (const std::uint8_t* const nulls = source.null_mask()) {
    std::uint8_t* mask = target.mutable_null_mask() + first;
    for (const Row row : rows) *mask++ = nulls[row];
  }
  const T* const from = source.values<T>().data();
  T* to = target.mutable_values<T>().data() + first;
  if constexpr (std::is_same_v<T, Text>) return copy_texts(from, rows, to, target.arena());
  std::size_t heap_bytes = 0;
  for (const Row row : rows) {
    if constexpr (std::is_same_v<T, Value>) heap_bytes += from[row].heap_bytes();
    *to++ = from[row];
  }
  return heap_bytes;
}

}  // namespace

Partitioner::Partitioner(HashBits bits, std::size_t bytes, Deliver deliver)
    : bits_(bits), bin_bytes_(bytes / bits.partitions()), deliver_(std::move(deliver)) {}

void Partitioner::start(const Batch& batch) {
  for (const ColumnId id : batch.ids()) ids_.push_back(id);
  bin_rows_ = std::max<std::size_t>(bin_bytes_ * batch.size() / batch.bytes(), 1);
  bins_.resize(bits_.partitions());
}

void Partitioner::add(const Batch& batch, std::span<const std::uint64_t> hashes) {
  if (bins_.empty()) start(batch);
  const HashBits bits = bits_;
  std::vector<Row> ends(bins_.size());
  for (const std::uint64_t hash : hashes) ++ends[bits.of(hash)];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), Row{0});
  sorted_.resize(hashes.size());
  for (Row row = 0; row < hashes.size(); ++row) sorted_[ends[bits.of(hashes[row])]++] = row;

  const std::vector<Column> columns = batch.columns(ids_);
  Row first = 0;
  for (std::size_t partition = 0; partition < bins_.size(); ++partition) {
    while (first < ends[partition]) {
      const auto count =
          std::min<std::size_t>(ends[partition] - first, bin_rows_ - bins_[partition].rows);
      append(partition, columns, Rows(sorted_).subspan(first, count));
      first += count;
    }
  }
}

void Partitioner::append(std::size_t partition, std::span<const Column> columns, Rows rows) {
  Bin& bin = bins_[partition];
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (bin.rows == 0) bin.columns.push_back(Column::allocate(columns[i].kind(), bin_rows_));
    bin.heap_bytes += visit_kind(columns[i].kind(), [&]<class T>(std::type_identity<T>) {
      return copy_rows<T>(columns[i], rows, bin.columns[i], bin.rows);
    });
  }
  bin.rows += rows.size();
  if (bin.rows == bin_rows_ || bin.heap_bytes > bin_bytes_) deliver(partition);
}

void Partitioner::deliver(std::size_t partition) {
  const Bin bin = std::exchange(bins_[partition], {});
  Batch batch(bin.rows);
  for (std::size_t i = 0; i < ids_.size(); ++i)
    batch.set(ids_[i], bin.columns[i].slice(0, bin.rows));
  deliver_(partition, std::move(batch));
}

void Partitioner::flush() {
  for (std::size_t partition = 0; partition < bins_.size(); ++partition) {
    if (bins_[partition].rows > 0) deliver(partition);
  }
}

}  // namespace headrace
