// A sample sort for the rows that fit in memory. Fences from the first rows cut the keys into
// buckets, and later rows go straight to theirs. So they are sorted only once, in the merge, where
// the rows of a run are sorted twice.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "exec/sort/sorted_runs.h"

namespace headrace {

/// Thread-safe.
class Buckets {
 public:
  static constexpr std::size_t kCount = 1024;

  /// With less memory, the pages would be mostly empty.
  static std::size_t least_bytes(unsigned threads);
  /// Null if these packed rows do not promise even buckets.
  static std::unique_ptr<Buckets> from_sample(std::string_view rows, std::size_t row_count,
                                              MemoryAccount& account);
  Buckets(std::vector<std::string> fences, MemoryAccount& account);

  /// The buckets that hold rows, as the blocks of one run. Each Scatterer has finished.
  PackedRun take_run();

 private:
  friend class Scatterer;

  /// Neighbouring buckets share their memory, so the merge frees it in so many steps.
  static constexpr std::size_t kShelves = 16;
  struct Shelf {
    std::shared_ptr<RunMemory> memory = std::make_shared<RunMemory>();
    std::span<char> unused;
  };

  template <class T>
  using Chunk = std::array<T, 64>;

  /// The bucket for each first word of a row.
  void find(const Chunk<std::uint64_t>& words, Chunk<std::size_t>& buckets) const;
  /// Null if the bucket is full, or the account is.
  char* new_page(std::size_t bucket);
  void add_page(std::size_t bucket, std::string_view rows, std::size_t row_count);

  /// The first word of each fence.
  std::array<std::uint64_t, kCount> words_;
  std::mutex mutex_;
  PackedRun run_;
  std::array<Shelf, kShelves> shelves_;
};

/// One worker's open page of each bucket.
class Scatterer {
 public:
  explicit Scatterer(Buckets& buckets) : buckets_(buckets), pages_(Buckets::kCount) {}

  /// Moves the rows from `offset` on to their buckets. Those that find no room stay, and it returns
  /// their number.
  std::size_t scatter(ByteWriter& rows, std::size_t offset);
  void finish();

 private:
  struct Page {
    char* start = nullptr;
    std::uint16_t filled = 0;
    std::uint16_t capacity = 0;
    std::uint16_t rows = 0;
    /// The call of `scatter` in which the bucket had no room, so that it is not asked for each row.
    std::uint16_t refused_in = 0;
  };

  /// Null if the bucket has none.
  char* take_room(std::size_t bucket, std::size_t size);
  bool turn_page(std::size_t bucket);
  void close_page(std::size_t bucket);

  Buckets& buckets_;
  std::vector<Page> pages_;
  std::uint16_t call_ = 0;
};

}  // namespace headrace
