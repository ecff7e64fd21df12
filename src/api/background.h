// The engine works on threads of its own. So the caller's stays free to notice Ctrl-C, and no
// signal that a write raises reaches the program.
#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace headrace::api {

class Background {
 public:
  Background() = default;
  /// Interrupts the work, and waits for it.
  ~Background();

  /// May be called only once.
  void start(std::function<void()> work);
  bool has_started() const { return thread_.joinable(); }
  const std::atomic<bool>& interrupted() const { return interrupted_; }

  void interrupt() {
    change([&] { interrupted_ = true; });
  }

  /// Waits until `is_ready`, which is called under the lock, or until the work has ended. Then it
  /// raises what the work raised, unless `is_ready`. If `should_stop`, the work is interrupted.
  void wait(const std::function<bool()>& should_stop, const std::function<bool()>& is_ready = {});
  /// For the work: waits until `is_ready`, or until it is interrupted.
  void pause(const std::function<bool()>& is_ready);
  /// Calls `action` under the lock, and wakes those who wait.
  void change(const std::function<void()>& action);

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> interrupted_ = false;
  bool has_ended_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace headrace::api
