#include "api/background.h"

#include <pthread.h>

#include <chrono>
#include <csignal>

namespace headrace::api {
namespace {

/// A write to a closed pipe or past a size limit then fails with an error, and does not end the
/// process. The threads that this one starts inherit that.
void block_signals_of_writes() {
  sigset_t blocked;
  ::sigemptyset(&blocked);
  for (const int signal : {SIGPIPE, SIGXFSZ}) {
    struct sigaction action{};
    ::sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) ::sigaddset(&blocked, signal);
  }
  ::pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
}

}  // namespace

Background::~Background() {
  if (!has_started()) return;
  interrupt();
  thread_.join();
}

void Background::start(std::function<void()> work) {
  thread_ = std::thread([this, work = std::move(work)] {
    block_signals_of_writes();
    std::exception_ptr failure;
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    change([&] {
      failure_ = std::move(failure);
      has_ended_ = true;
    });
  });
}

void Background::wait(const std::function<bool()>& should_stop,
                      const std::function<bool()>& is_ready) {
  constexpr std::chrono::milliseconds kInterval(50);
  const auto has_result = [&] { return is_ready && is_ready() && !interrupted_; };
  while (true) {
    if (should_stop && !interrupted_ && should_stop()) interrupt();
    std::unique_lock lock(mutex_);
    if (!changed_.wait_for(lock, kInterval, [&] { return has_ended_ || has_result(); })) continue;
    if (failure_ && !has_result()) std::rethrow_exception(failure_);
    return;
  }
}

void Background::pause(const std::function<bool()>& is_ready) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return interrupted_ || is_ready(); });
}

void Background::change(const std::function<void()>& action) {
  const std::scoped_lock lock(mutex_);
  action();
  changed_.notify_all();
}

}  // namespace headrace::api
