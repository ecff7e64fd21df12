#pragma once

#include <functional>
#include <memory>

namespace headrace {

/// Threads that all run one task, again and again. They start when first needed.
class ThreadPool {
 public:
  explicit ThreadPool(unsigned threads);
  ~ThreadPool();

  /// Runs `task(0)` here and returns when all threads are done. The other threads run their
  /// `task(index)` only if it calls `wake_helpers`, so that a small task wakes nobody. Tasks must
  /// not throw.
  void run(const std::function<void(unsigned)>& task);
  void wake_helpers();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The processors that this process may use, by its affinity and its container's quota.
unsigned available_cores();

}  // namespace headrace
