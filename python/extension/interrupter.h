// Python raises KeyboardInterrupt only in its main thread, and bodies run on the engine's.
#pragma once

#include <atomic>
#include <stop_token>
#include <thread>
#include <vector>

namespace headrace::python {

/// Once a run is interrupted, raises KeyboardInterrupt in each call that does not end soon by
/// itself. It must be destroyed without the GIL.
class Interrupter {
 public:
  /// While it lives, this thread may be interrupted. Made and destroyed with the GIL.
  class Exposure {
   public:
    explicit Exposure(Interrupter& owner);
    Exposure(const Exposure&) = delete;
    ~Exposure();

   private:
    Interrupter& owner_;
  };

  /// Does nothing without a flag.
  explicit Interrupter(const std::atomic<bool>* interrupted);

 private:
  void watch(const std::stop_token& stop, const std::atomic<bool>& interrupted);

  // The GIL guards these two.
  std::vector<unsigned long> exposed_;
  bool has_raised_ = false;

  std::jthread watcher_;
};

}  // namespace headrace::python
