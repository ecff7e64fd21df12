#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "storage/local_file.h"

namespace headrace {

/// Syncs growing files while the run computes, so that their last sync has little left to do.
/// Merely starting write-back is not enough: the bytes would then wait in the device's own cache.
class BackgroundSync {
 public:
  /// Thread-safe, and does not wait. Does nothing if a request is waiting already.
  void request(const LocalFile& file) {
    const std::scoped_lock lock(mutex_);
    if (next_.descriptor() >= 0) return;
    next_ = file.duplicate();
    if (!thread_.joinable()) {
      thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
    }
    requested_.notify_one();
  }

  /// Waits for the sync in hand. Raises if one failed, as the system reports that only once.
  void finish() {
    thread_ = {};
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void work(const std::stop_token& stop) {
    try {
      while (true) {
        std::unique_lock lock(mutex_);
        requested_.wait(lock, stop, [this] { return next_.descriptor() >= 0; });
        if (stop.stop_requested()) return;
        const LocalFile file = std::exchange(next_, {});
        lock.unlock();
        file.sync();
      }
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any requested_;
  LocalFile next_;
  std::exception_ptr failure_;
  std::jthread thread_;  // Started by the first request. Last, so that it ends first.
};

}  // namespace headrace
