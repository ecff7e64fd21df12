#include "exec/sink/archive_writer.h"

#include <algorithm>
#include <utility>

namespace headrace {

ArchiveWriter::ArchiveWriter(Compression compression, const StagedFile& staged)
    : frame_(compression), staged_(staged), size_(frame_.head().size()) {
  staged_.file().write_at(0, frame_.head());
}

std::vector<ArchiveWriter::Block> ArchiveWriter::add(std::string_view bytes) {
  std::vector<Block> blocks;
  while (true) {
    const std::size_t room = ArchiveFrame::kBlockBytes - set_aside_ - open_.size();
    open_ += bytes.substr(0, room);
    if (bytes.size() <= room) return blocks;
    bytes.remove_prefix(room);
    blocks.push_back(finish_block());
    open_.reserve(ArchiveFrame::kBlockBytes);
  }
}

ArchiveWriter::Block ArchiveWriter::finish_block() {
  if (set_aside_ > 0) {
    open_.insert(0, set_aside_, '\0');
    staged_.file().read_at(size_, open_.data(), std::exchange(set_aside_, 0));
  }
  frame_.count(open_);
  return {blocks_++, std::exchange(open_, {})};
}

void ArchiveWriter::write(const Block& block) {
  std::string packed = frame_.compress(block.bytes, /*is_last=*/false);
  const std::scoped_lock lock(mutex_);
  early_.emplace(block.number, std::move(packed));
  while (const auto next = early_.extract(blocks_written_)) {
    staged_.file().write_at(size_, next.mapped());
    size_ += next.mapped().size();
    ++blocks_written_;
  }
}

void ArchiveWriter::set_aside() {
  if (open_.empty()) return;
  staged_.file().write_at(size_ + set_aside_, open_);
  set_aside_ += open_.size();
  std::string().swap(open_);
}

void ArchiveWriter::end() {
  std::string rest = frame_.compress(finish_block().bytes, /*is_last=*/true);
  rest += frame_.tail();
  staged_.file().write_at(size_, rest);
  staged_.file().truncate(size_ + rest.size());
}

}  // namespace headrace
