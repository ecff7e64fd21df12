#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "format/compression.h"
#include "storage/output_transaction.h"

namespace headrace {

/// Compresses into a staged file. Where a block ends depends on the number of bytes before it, and
/// never on how they arrived. Only `write` is thread-safe.
class ArchiveWriter {
 public:
  struct Block {
    std::uint64_t number = 0;
    std::string bytes;
  };

  ArchiveWriter(Compression compression, const StagedFile& staged);

  /// Returns the blocks that these bytes complete, each of which is to be passed to `write`.
  std::vector<Block> add(std::string_view bytes);
  void write(const Block& block);

  // Both are for when all blocks are written.

  /// Frees the unfinished block's memory, by keeping it at the end of the file for now.
  void set_aside();
  void end();

 private:
  Block finish_block();

  ArchiveFrame frame_;
  const StagedFile& staged_;
  /// The unfinished block is the bytes in the file past `size_`, and then `open_`.
  std::size_t set_aside_ = 0;
  std::string open_;
  std::uint64_t blocks_ = 0;

  std::mutex mutex_;
  std::map<std::uint64_t, std::string> early_;  // Compressed before a block in front of them.
  std::uint64_t blocks_written_ = 0;
  std::uint64_t size_ = 0;
};

}  // namespace headrace
