#include "exec/aggregate/bag.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "exec/aggregate/saved.h"

namespace headrace {
namespace {

/// A stored chunk is a single binary value in this column.
constexpr ColumnId kChunkColumn{0};

Text bytes_of_chunk(const Batch& chunk) { return chunk[kChunkColumn].values<Text>().front(); }

}  // namespace

void Bag::make_room(std::size_t bytes, BatchStore& store, std::size_t chunk_bytes) {
  if (has_room(bytes)) return;
  if (used_ > 0 && used_ + bytes > chunk_bytes) {
    this->store(newest(), store);
    drop_newest();
    if (has_room(bytes)) return;
  }
  // It grows seldom, as the thread that frees its old room may have to wait for another's heap.
  constexpr std::size_t kFirstBytes = 24;
  const std::size_t grown = std::max(capacity_ * 4, kFirstBytes);
  capacity_ = std::max(used_ + bytes, std::min(grown, chunk_bytes));
  auto larger = std::make_unique_for_overwrite<char[]>(capacity_ + kSpareBytes);
  if (used_ > 0) std::memcpy(larger.get(), newest_.get(), used_);
  newest_ = std::move(larger);
}

void Bag::append(BagItems items) {
  if (items.count == 0) return;
  std::memcpy(next(), items.bytes.data(), items.bytes.size());
  used_ += items.bytes.size();
  newest_count_ += items.count;
}

void Bag::store_newest(BatchStore& store) {
  this->store(newest(), store);
  drop_newest();
  newest_.reset();
  capacity_ = 0;
}

void Bag::store(BagItems items, BatchStore& store) {
  if (items.count == 0) return;
  Column column = Column::allocate(Kind::Binary, 1);
  // The store reads short text with more padding than a bag has.
  column.mutable_values<Text>().front() =
      items.bytes.size() < kPadding ? column.arena().copy(items.bytes) : items.bytes;
  Batch chunk(1);
  chunk.set(kChunkColumn, std::move(column));
  chunks_.push_back({store.put(chunk), items.count});
}

std::size_t Bag::size() const {
  std::size_t size = newest_count_;
  for (const Chunk& chunk : chunks_) size += chunk.count;
  return size;
}

std::size_t Bag::item_bytes() const {
  std::size_t bytes = used_;
  for (const Chunk& chunk : chunks_) bytes += chunk.ticket.bytes;
  return bytes;
}

void Bag::scan(const BatchStore& store, const Visit& visit) const {
  for (const Chunk& chunk : chunks_) visit({bytes_of_chunk(store.get(chunk.ticket)), chunk.count});
  if (newest_count_ > 0) visit(newest());
}

void Bag::drain(BatchStore& store, const Visit& visit) {
  const Bag all = std::exchange(*this, {});
  for (const Chunk& chunk : all.chunks_)
    visit({bytes_of_chunk(store.take(chunk.ticket)), chunk.count});
  if (all.newest_count_ > 0) visit(all.newest());
}

void Bag::discard(BatchStore& store) {
  for (const Chunk& chunk : std::exchange(*this, {}).chunks_) store.drop(chunk.ticket);
}

void Bag::deal_chunks(std::span<Bag> bags) {
  for (std::size_t i = 0; const Chunk& chunk : std::exchange(chunks_, {}))
    bags[i++ % bags.size()].chunks_.push_back(chunk);
}

void Bag::take_chunks(Bag& other) { chunks_.append_range(std::exchange(other.chunks_, {})); }

void Bag::save(ByteWriter& out) const {
  out.commit(write_varint(out.reserve(kMaxVarintBytes), newest_count_));
  encode_text(newest().bytes, out);
  save_items(chunks_, out);
}

BagItems Bag::merge_chunks(const char* saved) {
  const std::size_t count = read_varint(saved);
  const std::string_view bytes = decode_text(saved);
  load_items(saved, chunks_);
  return {bytes, count};
}

}  // namespace headrace
