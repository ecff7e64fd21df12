// Answering each question in a process of its own. So a time limit stops a run wherever it is, its
// memory goes back to the system, its AccessGuard is its own, and a crash costs one answer.
//
// A process with threads cannot safely fork. So a few supervisors are forked before the server has
// any, and each of them forks a worker for one question at a time.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace headrace::explore {

using Work = std::function<std::string(const std::string& question)>;

struct Outcome {
  enum class Kind : std::uint8_t { Answered, TimedOut, Abandoned, Died };

  Kind kind = Kind::Died;
  std::string answer;
};

class Workers {
 public:
  /// Call it before the process starts a thread.
  Workers(const Work& work, std::chrono::seconds time_limit);
  /// Ends the supervisors. They also end, with their workers, if this process is killed.
  ~Workers();

  /// Thread-safe. The worker, and all that it started, is killed once `is_unwanted` says so.
  Outcome ask(const std::string& question, const std::function<bool()>& is_unwanted);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// `work` may replace its process with another run of the same command, as it does to get Python.
/// In that run, this takes the question up again and never returns. Otherwise it does nothing.
void resume_if_worker(const Work& work);

}  // namespace headrace::explore
