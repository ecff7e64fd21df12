// The sort moves each row as one string of bytes:
//
//     size (1 or 6 bytes) | keys | position (8 bytes) | the other values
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
#include <string>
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
  static constexpr std::size_t kMaxSizeBytes = 6;
  static constexpr std::size_t kPositionBytes = 8;
  static constexpr std::size_t kWordBytes = 8;

  /// Writes the size of a row's content, and returns where that goes. The size can be read from
  /// either end.
  static char* write_size(char* out, std::uint32_t size) {
    if (size < kLong) return store_bytes(out, static_cast<std::uint8_t>(size));
    return store_bytes(store_bytes(store_bytes(out, kLong), size), kLong);
  }

  PackedRow() = default;
  explicit PackedRow(const char* start) : content_(start + size_bytes(start)) {}

  const char* start() const { return content_ - size_bytes(content_ - 1); }
  const char* end() const { return content_ + content().size(); }
  std::size_t size() const { return static_cast<std::size_t>(end() - start()); }
  /// The row that is stored behind this one.
  PackedRow next() const { return PackedRow(end()); }
  /// All from the keys on.
  std::string_view content() const {
    const auto size = load_bytes<std::uint8_t>(content_ - 1);
    if (size == kLong) [[unlikely]]
      return {content_, load_bytes<std::uint32_t>(content_ - kMaxSizeBytes + 1)};
    return {content_, size};
  }
  /// The start of the content, without a visit to the row.
  const char* keys() const { return content_; }

  /// Eight bytes of the content, as a number that compares like them.
  std::uint64_t word(std::size_t depth) const {
    return std::byteswap(load_bytes<std::uint64_t>(content_ + depth));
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
    __builtin_prefetch(content_ - 1);
    __builtin_prefetch(content_ - 1 + kCacheLine);
  }

 private:
  static constexpr std::uint8_t kLong = 0xFF;

  static std::size_t size_bytes(const char* either_end) {
    if (load_bytes<std::uint8_t>(either_end) == kLong) [[unlikely]]
      return kMaxSizeBytes;
    return 1;
  }

  const char* content_;
};

/// The shortest fence that `before` precedes, and `after` does not.
inline std::string shortest_fence(PackedRow before, PackedRow after) {
  return std::string(after.content().substr(0, after.shared_bytes(before) + 1));
}

/// As `PackedRow::word(0)`. A row with a lower word precedes the fence, and one with a higher does
/// not.
inline std::uint64_t first_word(std::string_view fence) {
  std::uint64_t word = 0;
  fence.copy(reinterpret_cast<char*>(&word), sizeof(word));
  return std::byteswap(word);
}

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
