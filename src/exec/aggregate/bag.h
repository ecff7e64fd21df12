// All the values of one group, for the functions that cannot do with less.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "exec/spill/batch_store.h"

namespace headrace {

/// Where large groups keep their values.
struct ValueSpace {
  BatchStore& store;
  /// What one thread may use to finish one group.
  std::size_t work_bytes;
  /// The largest result that can be held.
  std::size_t result_bytes;
};

/// Items, one after another, in a form that the bag's function chooses. `Bag::kSpareBytes` past
/// their end can be read.
struct BagItems {
  std::string_view bytes;
  std::size_t count = 0;
};

/// The newest items stand in memory. When they make a chunk, it moves to the store. So a bag stays
/// small however large its group, and merging two costs no more than the newest items.
class Bag {
 public:
  using Visit = std::function<void(BagItems)>;

  static constexpr std::size_t kChunkBytes = std::size_t{64} << 10;
  /// This many bytes past the room may be read and overwritten.
  static constexpr std::size_t kSpareBytes = 16;

  bool has_room(std::size_t bytes) const { return bytes <= capacity_ - used_; }
  /// Makes room for `bytes` more. It stores the newest items if there would be more than a chunk.
  void make_room(std::size_t bytes, BatchStore& store, std::size_t chunk_bytes = kChunkBytes);
  /// Where the next item goes, if there is room for it.
  char* next() const { return newest_.get() + used_; }
  /// Adds the item that has been written from `next` to `end`.
  void commit(const char* end) {
    used_ = static_cast<std::size_t>(end - newest_.get());
    ++newest_count_;
  }
  /// There is room for them.
  void append(BagItems items);

  BagItems newest() const { return {{newest_.get(), used_}, newest_count_}; }
  std::size_t capacity() const { return capacity_; }
  /// Keeps their room.
  void drop_newest() { used_ = newest_count_ = 0; }
  /// Frees their room.
  void store_newest(BatchStore& store);
  void store(BagItems items, BatchStore& store);

  std::size_t size() const;
  std::size_t item_bytes() const;
  std::size_t heap_bytes() const {
    return (newest_ ? capacity_ + (2 * kSpareBytes) : 0) + (chunks_.capacity() * sizeof(Chunk));
  }
  bool has_chunks() const { return !chunks_.empty(); }

  /// Visits all items, a chunk at a time.
  void scan(const BatchStore& store, const Visit& visit) const;
  /// The last scan, which frees them.
  void drain(BatchStore& store, const Visit& visit);
  void discard(BatchStore& store);
  /// Moves the stored chunks to other bags, as many to each.
  void deal_chunks(std::span<Bag> bags);
  /// Takes the stored chunks of another bag.
  void take_chunks(Bag& other);

  /// The stored chunks pass to whichever bag merges this.
  void save(ByteWriter& out) const;
  /// Takes a saved bag's chunks, and returns its newest items, which the caller adds.
  BagItems merge_chunks(const char* saved);

 private:
  struct Chunk {
    BatchStore::Ticket ticket;
    std::size_t count;
  };

  std::unique_ptr<char[]> newest_;
  std::size_t used_ = 0;
  std::size_t capacity_ = 0;
  std::size_t newest_count_ = 0;
  std::vector<Chunk> chunks_;
};

}  // namespace headrace
