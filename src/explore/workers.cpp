#include "explore/workers.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <optional>

#include "base/diagnostic.h"
#include "column/serialiser.h"

namespace headrace::explore {
namespace {

using Clock = std::chrono::steady_clock;
using enum Outcome::Kind;

/// Enough for the page to plan and peek while it measures.
constexpr int kSupervisors = 4;
constexpr std::chrono::milliseconds kPollInterval{50};
/// In a worker: the descriptors of its question and of its answer.
constexpr const char* kWorkerVariable = "_HEADRACE_EXPLORE_WORKER";

// A message is its size and its bytes. To a supervisor, an empty one withdraws the question.

void send(const LocalFile& channel, std::string_view message) {
  const std::uint64_t size = message.size();
  channel.write(std::string(reinterpret_cast<const char*>(&size), sizeof size).append(message));
}

/// Nothing if the other end has gone.
std::optional<std::string> receive(const LocalFile& channel, const Checkpoint& waiting = {}) {
  std::uint64_t size = 0;
  if (channel.read(reinterpret_cast<char*>(&size), sizeof size, waiting) < sizeof size) return {};
  std::string message(size, '\0');
  if (channel.read(message.data(), size, {}) < size) return {};
  return message;
}

std::pair<LocalFile, LocalFile> make_channel() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    raise_io_error("create", "a channel to a worker", errno);
  return {LocalFile(ends[0], "a worker's channel"), LocalFile(ends[1], "a worker's channel")};
}

/// Runs `body` in a new process group, which the terminal's signals do not reach.
pid_t start_process(const std::function<void()>& body) {
  const pid_t child = ::fork();
  if (child < 0) raise_io_error("start", "a worker", errno);
  // On both sides, so that the group exists whichever runs first.
  ::setpgid(child, child);
  if (child > 0) return child;
  try {
    body();
  } catch (...) {
    ::_exit(EXIT_FAILURE);
  }
  ::_exit(EXIT_SUCCESS);
}

void reap(pid_t child) {
  while (::waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
}

/// Leaves the question and the channel where `resume_if_worker` finds them, also after an `exec`.
void become_worker(const Work& work, const std::string& question, const LocalFile& channel) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  const LocalFile copy(::memfd_create("question", 0), "a question");
  copy.write(question);
  const std::string where = formatted("{} {}", copy.descriptor(), ::dup(channel.descriptor()));
  ::setenv(kWorkerVariable, where.c_str(), 1);
  resume_if_worker(work);
}

Outcome await(const LocalFile& worker, const LocalFile& server, Clock::time_point deadline) {
  while (true) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    if (left.count() <= 0) return {TimedOut};
    std::array<pollfd, 2> ready = {{{worker.descriptor(), POLLIN}, {server.descriptor(), POLLIN}}};
    if (::poll(ready.data(), ready.size(), static_cast<int>(left.count())) <= 0) continue;
    if (ready[1].revents != 0) return {Abandoned};
    std::optional<std::string> answer = receive(worker);
    return answer ? Outcome{Answered, *std::move(answer)} : Outcome{Died};
  }
}

void supervise(const Work& work, std::chrono::seconds time_limit, LocalFile& server) {
  // A run must not take the user's input, or write where the address was printed. A channel whose
  // other end is closed reads as empty.
  ::dup2(make_channel().first.descriptor(), STDIN_FILENO);
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  while (const std::optional<std::string> question = receive(server)) {
    if (question->empty()) continue;
    auto [own_end, workers_end] = make_channel();
    const pid_t worker = start_process([&] {
      server = {};
      become_worker(work, *question, workers_end);
    });
    workers_end = {};
    const Outcome outcome = await(own_end, server, Clock::now() + time_limit);
    ::kill(-worker, SIGKILL);
    // An answer need not wait for the worker's memory to be freed, but "it has stopped" must.
    if (outcome.kind != Answered) reap(worker);
    send(server, serialised(outcome));
    if (outcome.kind == Answered) reap(worker);
  }
}

}  // namespace

Workers::Workers(const Work& work, std::chrono::seconds time_limit) {
  for (int i = 0; i < kSupervisors; ++i) {
    auto [own_end, supervisors_end] = make_channel();
    idle_.push_back(std::move(own_end));
    supervisors_.push_back(start_process([&] {
      idle_.clear();
      supervise(work, time_limit, supervisors_end);
    }));
  }
}

Workers::~Workers() {
  idle_.clear();
  for (const pid_t supervisor : supervisors_) reap(supervisor);
}

Outcome Workers::ask(const std::string& question, const std::function<bool()>& is_unwanted) {
  std::unique_lock lock(mutex_);
  while (!freed_.wait_for(lock, kPollInterval, [&] { return !idle_.empty(); })) {
    if (is_unwanted()) return {Abandoned};
  }
  LocalFile channel = std::move(idle_.back());
  idle_.pop_back();
  lock.unlock();

  Outcome outcome{Died};
  try {
    send(channel, question);
    bool is_withdrawn = false;
    const std::optional<std::string> reply = receive(channel, [&] {
      if (is_unwanted() && !std::exchange(is_withdrawn, true)) send(channel, {});
    });
    if (reply) outcome = deserialised<Outcome>(*reply);
  } catch (const Error&) {
    outcome = {Died};
  }
  lock.lock();
  // At the front, as its supervisor may still be reaping.
  idle_.insert(idle_.begin(), std::move(channel));
  freed_.notify_one();
  return outcome;
}

void resume_if_worker(const Work& work) {
  char* where = std::getenv(kWorkerVariable);
  if (where == nullptr) return;
  const LocalFile copy(static_cast<int>(std::strtol(where, &where, 10)), "a question");
  const LocalFile channel(static_cast<int>(std::strtol(where, nullptr, 10)), "a worker's channel");
  std::string question(copy.size(), '\0');
  copy.read_at(0, question.data(), question.size());
  send(channel, work(question));
  ::_exit(EXIT_SUCCESS);
}

}  // namespace headrace::explore
