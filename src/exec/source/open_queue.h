// Opening a series of files outside the lock by which workers claim pieces.
//
// A worker that would have to wait for the next file opens a later one instead. So small files are
// opened on all threads at once, and no file is opened early while there are pieces to work on.
#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <utility>

#include "exec/operator.h"

namespace headrace {

/// For a source of `Pieces`, so calls never overlap. Files are numbered from 0.
template <class File>
class OpenQueue {
 public:
  /// `open` runs on any worker. At most `ahead` files wait to be taken, which bounds their memory.
  OpenQueue(std::size_t files, std::size_t ahead,
            std::function<std::shared_ptr<File>(std::size_t)> open,
            std::function<bool(std::size_t)> may_open_early)
      : files_(files),
        ahead_(ahead),
        open_(std::move(open)),
        may_open_early_(std::move(may_open_early)) {}

  /// Whether all files have been taken.
  bool empty() const { return taken_ == files_; }

  /// What the worker should do before it asks again. It is empty once the next file can be taken.
  Preparation prepare() {
    if (!begun_.empty() &&
        begun_.front().wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
      return {};
    }
    const std::size_t file = taken_ + begun_.size();
    if (!begun_.empty() && (file == files_ || begun_.size() >= ahead_ || !may_open_early_(file)))
      return [next = begun_.front()] { next.wait(); };
    std::packaged_task<std::shared_ptr<File>()> opening([this, file] { return open_(file); });
    begun_.push_back(opening.get_future().share());
    return opening;
  }

  /// Raises what opening the file raised, so errors come in the files' sequence.
  std::shared_ptr<File> take() {
    const auto next = std::move(begun_.front());
    begun_.pop_front();
    ++taken_;
    return next.get();
  }

 private:
  std::size_t files_;
  std::size_t ahead_;
  std::function<std::shared_ptr<File>(std::size_t)> open_;
  std::function<bool(std::size_t)> may_open_early_;
  std::size_t taken_ = 0;
  std::deque<std::shared_future<std::shared_ptr<File>>> begun_;
};

}  // namespace headrace
