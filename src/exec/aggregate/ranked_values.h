// Numbers in order, which come and go one at a time.
#pragma once

#include <algorithm>
#include <vector>

#include "exec/aggregate/quantile.h"

namespace headrace {

/// They lie in short sorted blocks, which take far less memory than the nodes of a tree.
template <class T>
class RankedValues {
 public:
  /// About what one takes, with the free room in its block.
  static constexpr std::size_t kValueBytes = 2 * sizeof(T);

  std::size_t size() const { return size_; }

  void clear() {
    blocks_.resize(1);
    blocks_.front().clear();
    size_ = current_ = before_current_ = 0;
  }

  void insert(T value) {
    const std::size_t index = block_for(value);
    Block& block = blocks_[index];
    block.insert(std::ranges::upper_bound(block, value, Precedes()), value);
    ++size_;
    if (index < current_) ++before_current_;
    if (block.size() < kMaxBlockSize) return;
    Block upper(block.begin() + (kMaxBlockSize / 2), block.end());
    block.resize(kMaxBlockSize / 2);
    blocks_.insert(blocks_.begin() + static_cast<std::ptrdiff_t>(index) + 1, std::move(upper));
    if (index < current_) ++current_;
  }

  /// The value must be there.
  void erase(T value) {
    const std::size_t index = block_for(value);
    Block& block = blocks_[index];
    block.erase(std::ranges::lower_bound(block, value, Precedes()));
    --size_;
    if (index < current_) --before_current_;
    if (blocks_.size() == 1) return;
    if (!block.empty()) {
      if (block.size() * 3 < block.capacity()) block.shrink_to_fit();
      return;
    }
    blocks_.erase(blocks_.begin() + static_cast<std::ptrdiff_t>(index));
    if (index < current_) --current_;
  }

  /// The value with so many before it. It is quick near the rank that was asked for last.
  T at(std::size_t rank) {
    while (rank < before_current_) before_current_ -= blocks_[--current_].size();
    while (rank >= before_current_ + blocks_[current_].size())
      before_current_ += blocks_[current_++].size();
    return blocks_[current_][rank - before_current_];
  }

 private:
  using Block = std::vector<T>;
  static constexpr std::size_t kMaxBlockSize = 512;

  /// The first block that reaches the value, or else the last.
  std::size_t block_for(T value) const {
    const auto found =
        std::partition_point(blocks_.begin(), blocks_.end() - 1,
                             [&](const Block& block) { return Precedes()(block.back(), value); });
    return static_cast<std::size_t>(found - blocks_.begin());
  }

  /// A block is empty only if it is the only one.
  std::vector<Block> blocks_ = std::vector<Block>(1);
  std::size_t size_ = 0;
  /// Where `at` starts to search. It may be one past the last block.
  std::size_t current_ = 0;
  std::size_t before_current_ = 0;
};

}  // namespace headrace
