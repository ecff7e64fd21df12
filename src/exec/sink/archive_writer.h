#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "exec/sink/block_writer.h"
#include "format/compression.h"

namespace headrace {

/// Cuts a file's bytes into blocks, and queues the jobs that compress them in `blocks`. Where a
/// block ends depends on the number of bytes before it, and never on how they arrived.
class ArchiveWriter {
 public:
  ArchiveWriter(Compression compression, StagedFile& staged);

  BlockWriter& blocks() { return blocks_; }

  void add(std::string_view bytes);
  /// Frees the unfinished block's memory, by keeping it at the end of the file for now.
  void set_aside();
  /// Returns once the whole archive is written.
  void end();

 private:
  std::string finish_block();

  ArchiveFrame frame_;
  const StagedFile& staged_;
  BlockWriter blocks_;
  /// The unfinished block is so many bytes in the file past the finished ones, and then `open_`.
  std::size_t set_aside_ = 0;
  std::string open_;
};

}  // namespace headrace
