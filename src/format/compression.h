// gzip and zstd.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "format/byte_source.h"

namespace headrace {

enum class Compression : std::uint8_t { None, Gzip, Zstd };

/// By the name's extension.
Compression compression_of(std::string_view path);

/// What `bytes` hold, if they start as an archive, or else `bytes` themselves. An archive that is
/// cut short or corrupt raises an Error where that shows, as does one of a kind that is not read.
std::unique_ptr<ByteSource> decompressed(std::unique_ptr<ByteSource> bytes,
                                         const std::string& file_name);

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
