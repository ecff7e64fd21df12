#include "exec/sink/block_writer.h"

#include <utility>

namespace headrace {

void write_staged(const StagedFile& staged, std::uint64_t offset, std::string_view bytes) {
  if (bytes.empty()) return;
  staged.file().write_at(offset, bytes);
  constexpr std::uint64_t kSyncInterval = std::uint64_t{8} << 20;
  if ((offset + bytes.size()) / kSyncInterval > offset / kSyncInterval) staged.sync_soon();
}

void BlockWriter::add(BlockJob job) {
  const std::scoped_lock lock(mutex_);
  blocks_.push_back({std::move(job)});
}

std::uint64_t BlockWriter::flush() {
  run(/*to_end=*/true);
  return size_;
}

void BlockWriter::run(bool to_end) {
  std::unique_lock lock(mutex_);
  while (!failure_ && !blocks_.empty()) {
    const bool can_write = blocks_.front().finisher != nullptr;
    if (!can_write && claimed_ == blocks_.size()) {
      // What is left is in the hands of other threads, which wait for nothing.
      if (!to_end && ready_ <= max_ready_) return;
      changed_.wait(lock);
      continue;
    }
    try {
      can_write ? write_first(lock) : prepare_next(lock);
    } catch (...) {
      lock.lock();
      failure_ = std::current_exception();
    }
    changed_.notify_all();
  }
  if (failure_) std::rethrow_exception(failure_);
}

void BlockWriter::prepare_next(std::unique_lock<std::mutex>& lock) {
  Block& block = blocks_[claimed_++];
  lock.unlock();
  BlockFinisher finisher = std::exchange(block.job, nullptr)();
  lock.lock();
  block.finisher = std::move(finisher);
  ++ready_;
}

/// The block stays in front without its finisher, which keeps other threads from writing.
void BlockWriter::write_first(std::unique_lock<std::mutex>& lock) {
  BlockFinisher finisher = std::exchange(blocks_.front().finisher, nullptr);
  lock.unlock();
  const std::string bytes = std::exchange(finisher, nullptr)();
  if (!staged_.try_send(bytes)) write_staged(staged_, size_, bytes);
  size_ += bytes.size();
  lock.lock();
  blocks_.pop_front();
  --claimed_;
  --ready_;
}

}  // namespace headrace
