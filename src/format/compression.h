// gzip, zstd, bzip2 and xz.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "format/byte_source.h"

namespace headrace {

enum class Compression : std::uint8_t { None, Gzip, Zstd, Bzip2, Xz };

/// By the name's extension.
Compression compression_of(std::string_view path);

/// Whether it is a regular file of no bytes, with the name of an archive.
bool is_empty_archive(const InputFile& file);

/// Whether reading it holds a window of its text, which may be large.
constexpr bool has_window(Compression kind) {
  return kind == Compression::Zstd || kind == Compression::Xz;
}
/// The window of the usual levels, which any run has room for.
inline constexpr std::uint64_t kUsualWindowBytes = std::uint64_t{8} << 20;
/// A longer window may take the memory limit divided by this.
inline constexpr std::uint64_t kLimitPerWindowByte = 4;

/// What the window of the archive at `start` could come to take. 0 if it has none.
std::uint64_t first_window_bytes(std::string_view start);

/// What `bytes` hold, if they start as an archive, or else `bytes` themselves. An archive that is
/// cut short or corrupt raises an Error where that shows, as does one of a kind that is not read.
/// So does one that has filled more than `max_window_bytes` of its window.
std::unique_ptr<ByteSource> decompressed(std::unique_ptr<ByteSource> bytes, const InputFile& file,
                                         std::optional<std::uint64_t> max_window_bytes = {});

/// A part of one deflate stream, which ends on a byte.
std::string deflate_block(std::string_view block, bool is_last);

/// An archive is its head, its blocks and its tail. No block depends on another, so threads can
/// compress them at the same time, and the bytes do not depend on the CPU.
class ArchiveFrame {
 public:
  explicit ArchiveFrame(Compression compression) : compression_(compression) {}

  /// What each block but the last holds.
  static constexpr std::size_t kBlockBytes = std::size_t{512} << 10;

  std::string_view head() const;
  /// Thread-safe.
  std::string compress(std::string_view block, bool is_last) const;
  /// To be called with each block, in sequence.
  void count(std::string_view block);
  std::string tail() const;

 private:
  Compression compression_;
  std::uint32_t checksum_ = 0;
  std::uint32_t size_ = 0;  // It wraps, as gzip wants.
};

}  // namespace headrace
