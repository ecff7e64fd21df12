#include "exec/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "base/diagnostic.h"
#include "storage/resources.h"

namespace headrace {

struct ThreadPool::State {
  unsigned threads;
  std::vector<std::thread> helpers;
  std::mutex mutex;
  std::condition_variable started;
  std::condition_variable finished;
  const std::function<void(unsigned)>* current = nullptr;
  /// `current`, while helpers may still join it.
  const std::function<void(unsigned)>* task = nullptr;
  std::uint64_t round = 0;
  unsigned busy = 0;
  bool closing = false;

  void serve(unsigned index) {
    std::unique_lock lock(mutex);
    for (std::uint64_t served = 0;; served = round) {
      started.wait(lock, [&] { return closing || (task != nullptr && round != served); });
      if (closing) return;
      const auto& joined = *task;
      ++busy;
      lock.unlock();
      joined(index);
      lock.lock();
      if (--busy == 0) finished.notify_one();
    }
  }
};

ThreadPool::ThreadPool(unsigned threads) : state_(std::make_unique<State>()) {
  state_->threads = threads;
}

ThreadPool::~ThreadPool() {
  {
    const std::scoped_lock lock(state_->mutex);
    state_->closing = true;
  }
  state_->started.notify_all();
  for (std::thread& helper : state_->helpers) helper.join();
}

void ThreadPool::run(const std::function<void(unsigned)>& task) {
  HEADRACE_CHECK(state_->current == nullptr);
  state_->current = &task;
  task(0);
  std::unique_lock lock(state_->mutex);
  state_->task = nullptr;
  state_->finished.wait(lock, [&] { return state_->busy == 0; });
  state_->current = nullptr;
}

void ThreadPool::wake_helpers() {
  State& state = *state_;
  {
    const std::scoped_lock lock(state.mutex);
    state.task = state.current;
    ++state.round;
  }
  state.started.notify_all();
  try {
    while (state.helpers.size() + 1 < state.threads) {
      state.helpers.emplace_back(&State::serve, &state, state.helpers.size() + 1);
    }
  } catch (const std::system_error&) {
    // The system allows no more threads, and fewer give the same result.
    state.threads = static_cast<unsigned>(state.helpers.size()) + 1;
  }
}

unsigned available_cores() {
  cpu_set_t allowed;
  unsigned cores = ::sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                       ? static_cast<unsigned>(CPU_COUNT(&allowed))
                       : std::thread::hardware_concurrency();
  cores = std::min<std::uint64_t>(cores, cgroup_limits().cores.value_or(cores));
  return std::max(cores, 1U);
}

}  // namespace headrace
