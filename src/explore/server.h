// `headrace explore`: the page, and the answers to its questions, for one user on this machine.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

namespace headrace::explore {

struct Subject;

struct ServerOptions {
  /// 0 takes a free one.
  std::uint16_t port = 0;
  /// For the planning and the run of one request.
  std::chrono::seconds time_limit{};
};

/// Serves while it lives. Make it before the process starts a thread.
class Server {
 public:
  Server(const Subject& subject, const ServerOptions& options);
  /// Stops every run.
  ~Server();

  /// It holds the token, so whoever has it can use the page.
  std::string address() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace headrace::explore
