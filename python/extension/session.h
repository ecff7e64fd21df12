// Python's side of one demand: its options, Ctrl-C, warnings, and the end of the interpreter.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <optional>

#include "conversions.h"
#include "headrace/demand.h"

namespace headrace::python {

/// Made, used and destroyed with the GIL.
class Session {
 public:
  /// `options` is what `headrace._demand.engine_options` gives.
  explicit Session(nb::handle options);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// Its callbacks point to the session.
  const api::DemandOptions& options() const { return options_; }

  /// Calls `work` without the GIL. Raises its error, or what Ctrl-C or a warning raised meanwhile.
  template <class Work>
  auto call(const Work& work) {
    std::optional<decltype(work())> result;
    released([&] { result.emplace(work()); });
    raise_pending();
    return unwrapped(*std::move(result));
  }

  /// Raises if another thread is inside the session.
  void released(const std::function<void()>& work);
  void raise_pending();
  /// For a session that has threads of its own between calls: ends them. It is called without the
  /// GIL.
  void set_closer(std::function<void()> closer) { closer_ = std::move(closer); }

  /// Stops every session, so that no thread of the engine outlives the interpreter.
  static void end_all();

 private:
  bool should_stop();
  void warn(const api::Error& warning);

  api::DemandOptions options_;
  std::function<void()> closer_;
  pid_t process_;
  unsigned long main_thread_;
  bool is_busy_ = false;
  std::atomic<bool> is_stopped_ = false;
  std::optional<nb::python_error> pending_;
};

}  // namespace headrace::python
