#include "exec/sink/archive_writer.h"

#include <utility>

namespace headrace {
namespace {

/// Between its two steps, a job holds only compressed bytes.
constexpr std::size_t kMaxReadyBlocks = 64;

BlockFinisher giving(std::string bytes) {
  return [bytes = std::move(bytes)]() mutable { return std::move(bytes); };
}

}  // namespace

ArchiveWriter::ArchiveWriter(Compression compression, StagedFile& staged)
    : frame_(compression), staged_(staged), blocks_(staged, kMaxReadyBlocks) {
  blocks_.add([head = frame_.head()] { return giving(std::string(head)); });
}

void ArchiveWriter::add(std::string_view bytes) {
  while (true) {
    const std::size_t room = ArchiveFrame::kBlockBytes - set_aside_ - open_.size();
    open_ += bytes.substr(0, room);
    if (bytes.size() <= room) return;
    bytes.remove_prefix(room);
    blocks_.add([this, block = finish_block()] {
      return giving(frame_.compress(block, /*is_last=*/false));
    });
    open_.reserve(ArchiveFrame::kBlockBytes);
  }
}

std::string ArchiveWriter::finish_block() {
  if (set_aside_ > 0) {
    open_.insert(0, set_aside_, '\0');
    staged_.file().read_at(blocks_.flush(), open_.data(), std::exchange(set_aside_, 0));
  }
  frame_.count(open_);
  return std::exchange(open_, {});
}

void ArchiveWriter::set_aside() {
  const std::uint64_t finished = blocks_.flush();
  if (open_.empty()) return;
  staged_.file().write_at(finished + set_aside_, open_);
  set_aside_ += open_.size();
  std::string().swap(open_);
}

void ArchiveWriter::end() {
  blocks_.add([this, block = finish_block()] {
    return giving(frame_.compress(block, /*is_last=*/true) + frame_.tail());
  });
  staged_.file().truncate(blocks_.flush());
}

}  // namespace headrace
