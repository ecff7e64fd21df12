#include "storage/local/background_sync.h"

#include <utility>

namespace headrace {

void BackgroundSync::request(const LocalFile& file) {
  const std::scoped_lock lock(mutex_);
  if (next_.descriptor() >= 0) return;
  next_ = file.duplicate();
  if (!thread_.joinable()) {
    thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
  }
  requested_.notify_one();
}

void BackgroundSync::work(const std::stop_token& stop) {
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

void BackgroundSync::finish() {
  thread_ = {};
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace headrace
