#include "cli/interrupts.h"

#include <csignal>
#include <cstdint>
#include <ctime>
#include <initializer_list>

namespace headrace::cli {
namespace {

std::atomic<bool> interrupted = false;

/// The first signal ends the run cleanly, and a later one ends the process. Those of the next
/// second are the same request: `timeout` sends its signal twice.
void on_interrupt(int signal) {
  constexpr std::int64_t kNanosPerSecond = 1'000'000'000;
  static constinit std::atomic<std::int64_t> first = 0;
  timespec time{};
  ::clock_gettime(CLOCK_MONOTONIC, &time);
  const std::int64_t now = (time.tv_sec * kNanosPerSecond) + time.tv_nsec;
  interrupted = true;
  std::int64_t since = 0;
  if (first.compare_exchange_strong(since, now) || now - since < kNanosPerSecond) return;
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

const std::atomic<bool>& catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = on_interrupt;
  for (const int signal : {SIGINT, SIGTERM}) ::sigaction(signal, &action, nullptr);
  return interrupted;
}

}  // namespace headrace::cli
