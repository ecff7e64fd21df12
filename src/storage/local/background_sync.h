#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "storage/local_file.h"

namespace headrace {

/// Syncs growing files while the run computes, so that their last sync has little left to do.
/// Merely starting write-back is not enough: the bytes would then wait in the device's own cache.
class BackgroundSync {
 public:
  /// Thread-safe, and does not wait. Does nothing if a request is waiting already.
  void request(const LocalFile& file);
  /// Waits for the sync in hand. Raises if one failed, as the system reports that only once.
  void finish();

 private:
  void work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any requested_;
  LocalFile next_;
  std::exception_ptr failure_;
  std::jthread thread_;  // Started by the first request. Last, so that it ends first.
};

}  // namespace headrace
