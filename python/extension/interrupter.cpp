#include "interrupter.h"

#include <chrono>
#include <condition_variable>
#include <mutex>

#include "bindings.h"

namespace headrace::python {

Interrupter::Exposure::Exposure(Interrupter& owner) : owner_(owner) {
  owner_.exposed_.push_back(PyThread_get_thread_ident());
}

Interrupter::Exposure::~Exposure() {
  const unsigned long thread = PyThread_get_thread_ident();
  std::erase(owner_.exposed_, thread);
  if (owner_.has_raised_) PyThreadState_SetAsyncExc(thread, nullptr);
}

Interrupter::Interrupter(const std::atomic<bool>* interrupted) {
  if (interrupted == nullptr) return;
  watcher_ =
      std::jthread([this, interrupted](const std::stop_token& stop) { watch(stop, *interrupted); });
}

void Interrupter::watch(const std::stop_token& stop, const std::atomic<bool>& interrupted) {
  const auto pause = [&] {
    constexpr std::chrono::milliseconds kPatience(250);
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop, kPatience, [] { return false; });
    return !stop.stop_requested();
  };
  while (!interrupted) {
    if (!pause()) return;
  }
  if (!pause()) return;
  const nb::gil_scoped_acquire gil;
  has_raised_ = true;
  for (const unsigned long thread : exposed_) {
    PyThreadState_SetAsyncExc(thread, PyExc_KeyboardInterrupt);
  }
}

}  // namespace headrace::python
