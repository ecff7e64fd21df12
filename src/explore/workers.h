// Answering each question in a process of its own. So a time limit stops a run wherever it is, its
// memory goes back to the system, its AccessGuard is its own, and a crash costs one answer.
//
// A process with threads cannot safely fork. So a few supervisors are forked before the server has
// any, and each of them forks a worker for one question at a time.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <vector>

#include "storage/local_file.h"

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
  std::vector<pid_t> supervisors_;
  std::mutex mutex_;
  std::condition_variable freed_;
  /// The channels to the supervisors that have no question.
  std::vector<LocalFile> idle_;
};

/// `work` may replace its process with another run of the same command, as it does to get Python.
/// In that run, this takes the question up again and never returns. Otherwise it does nothing.
void resume_if_worker(const Work& work);

}  // namespace headrace::explore
