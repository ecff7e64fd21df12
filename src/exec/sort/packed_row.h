// The sort moves each row as one string of bytes:
//
//     size (4 bytes) | keys | position (8 bytes) | the other values
//
// Keys and position are written so that rows compare as their bytes do. No two rows have the same
// position, so a comparison always ends within both keys and needs no length. That also makes any
// algorithm stable, and lets a merge split the rows of one key between workers. Rows whose keys
// cannot tie have no position.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "exec/raw_memory.h"

namespace headrace {

static_assert(std::endian::native == std::endian::little);

/// Copies between padded memory. It may write up to 31 bytes too many, and so saves a call.
inline char* copy_padded(char* out, const char* in, std::size_t size) {
  constexpr std::size_t kStep = 32;
  std::size_t done = 0;
  do {
    std::memcpy(out + done, in + done, kStep);
    done += kStep;
  } while (done < size);
  return out + size;
}

/// A view of one row in padded memory.
class PackedRow {
 public:
  static constexpr std::size_t kSizeBytes = 4;
  static constexpr std::size_t kPositionBytes = 8;
  static constexpr std::size_t kWordBytes = 8;

  PackedRow() = default;
  explicit PackedRow(const char* start) : start_(start) {}

  const char* start() const { return start_; }
  std::size_t size() const { return load_bytes<std::uint32_t>(start_); }
  /// The row that is stored behind this one.
  PackedRow next() const { return PackedRow(start_ + size()); }
  /// All from the keys on.
  std::string_view content() const { return {start_ + kSizeBytes, size() - kSizeBytes}; }

  /// Eight bytes of the content, as a number that compares like them.
  std::uint64_t word(std::size_t depth) const {
    return std::byteswap(load_bytes<std::uint64_t>(start_ + kSizeBytes + depth));
  }

  /// How many bytes this row's content shares with another's. The first `depth` are known to agree.
  std::size_t shared_bytes(PackedRow other, std::size_t depth = 0) const {
    while (word(depth) == other.word(depth)) depth += kWordBytes;
    return depth + (std::countl_zero(word(depth) ^ other.word(depth)) / 8);
  }

  /// `other` is another row, and its first `depth` bytes are known to agree.
  bool precedes(PackedRow other, std::size_t depth = 0) const {
    while (word(depth) == other.word(depth)) depth += kWordBytes;
    return word(depth) < other.word(depth);
  }

  /// A fence is the front of some row's content. A row that starts with it does not precede it.
  bool precedes(std::string_view fence) const { return content() < fence; }

  void prefetch() const {
    constexpr std::size_t kCacheLine = 64;
    __builtin_prefetch(start_);
    __builtin_prefetch(start_ + kCacheLine);
  }

 private:
  const char* start_;
};

/// A row, and the word of it that the sort is looking at, so that it seldom has to visit the row.
struct SortEntry {
  std::uint64_t word;
  PackedRow row;

  static SortEntry of(PackedRow row) { return {row.word(0), row}; }
};

/// Sorts entries made by `SortEntry::of`. `scratch` has room for as many. Sorted input costs one
/// pass.
void radix_sort(std::span<SortEntry> entries, SortEntry* scratch);

}  // namespace headrace
