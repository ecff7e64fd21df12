#include <httplib.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <mutex>
#include <thread>

#include "base/uuid.h"
#include "column/serialiser.h"
#include "explore/answer.h"
#include "explore/explore.h"
#include "explore/page.h"
#include "explore/view.h"
#include "explore/workers.h"
#include "storage/scratch.h"

namespace headrace::explore {
namespace {

constexpr const char* kLoopback = "127.0.0.1";
constexpr std::time_t kTimeoutSeconds = 5;
/// A browser keeps six connections, each of which has a thread while it is open.
constexpr std::size_t kThreads = 24;
constexpr std::size_t kMaxBodyBytes = std::size_t{1} << 20;
constexpr const char* kPlainText = "text/plain; charset=utf-8";
constexpr const char* kJsonText = "application/json";

/// Joins the values of all headers of that name, so that a repeated header matches nothing.
std::optional<std::string> header_of(const httplib::Request& request, const std::string& name) {
  std::optional<std::string> all;
  for (auto [each, end] = request.headers.equal_range(name); each != end; ++each)
    all = all ? *all + ", " + each->second : each->second;
  return all;
}

void configure(httplib::Server& server) {
  server.new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  // The library's own choice, SO_REUSEPORT, would let another program share the port.
  server.set_socket_options([](socket_t socket) {
    const int on = 1;
    ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  server.set_tcp_nodelay(true);
  server.set_payload_max_length(kMaxBodyBytes);
  server.set_read_timeout(kTimeoutSeconds);
  server.set_write_timeout(kTimeoutSeconds);
  server.set_keep_alive_timeout(kTimeoutSeconds);
  // The page has its own policy for what it loads, which must also hold when it is a file.
  server.set_default_headers({{"Cache-Control", "no-store"},
                              {"Content-Security-Policy", "frame-ancestors 'none'"},
                              {"Cross-Origin-Resource-Policy", "same-origin"},
                              {"Referrer-Policy", "same-origin"},
                              {"X-Content-Type-Options", "nosniff"}});
}

/// Port 0 takes a free one. Returns the port.
int bind_to_loopback(httplib::Server& server, std::uint16_t port) {
  const int bound = port == 0 ? server.bind_to_any_port(kLoopback) : port;
  if (port == 0 ? bound > 0 : server.bind_to_port(kLoopback, port)) return bound;
  Diagnostic::error("E472",
                    formatted("cannot listen on {}:{}: {}", kLoopback, port, std::strerror(errno)))
      .help("`--port 0` takes a free port")
      .exits(ExitCode::Io)
      .raise();
}

std::string random_token() {
  const std::array<std::uint64_t, 2> bits = random_words();
  return formatted("{:016x}{:016x}", bits[0], bits[1]);
}

/// Takes constant time, so that timing does not tell how much of `secret` was right.
bool starts_with_secret(std::string_view text, std::string_view secret) {
  if (text.size() < secret.size()) return false;
  unsigned differences = 0;
  for (std::size_t i = 0; i < secret.size(); ++i) differences |= text[i] ^ secret[i];
  return differences == 0;
}

std::string fault_json(const Diagnostic& fault) {
  return text_of({{"diagnostics", Json::array({diagnostic_view(fault, {})})}});
}

Work work_for(const Subject& subject) {
  return [subject](const std::string& question) {
    return serialised(answer(subject, deserialised<Question>(question)));
  };
}

/// Counts the saves of the files that define the opened pipeline.
class Saves {
 public:
  void watch(const std::map<std::string, std::string>& stamps) {
    const std::scoped_lock lock(mutex_);
    stamps_.insert(stamps.begin(), stamps.end());
  }

  std::uint64_t count() {
    const std::scoped_lock lock(mutex_);
    for (auto& [path, stamp] : stamps_) {
      const std::string now = stamp_of(path);
      if (std::exchange(stamp, now) != now) ++count_;
    }
    return count_;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::string> stamps_;
  std::uint64_t count_ = 0;
};

class Server {
 public:
  Server(const Subject& subject, std::uint16_t port, std::chrono::seconds time_limit)
      : time_limit_(time_limit),
        page_(page_with(text_of({{"kind", "served"},
                                 {"pipeline", subject.pipeline},
                                 {"rewrite", subject.planning.rewrite}}))),
        workers_(work_for(subject), time_limit) {
    for (const SampleFile& file : sample_files()) sample_.add_file(file.path, file.text);
    configure(http_);
    port_ = bind_to_loopback(http_, port);
    using enum httplib::Server::HandlerResponse;
    // This sees a request before its body is read.
    http_.set_pre_routing_handler([this](const auto& request, httplib::Response& response) {
      if (is_allowed(request)) return Unhandled;
      response.status = httplib::Forbidden_403;
      response.set_content("Open the whole address that `headrace explore` printed.\n", kPlainText);
      return Handled;
    });
    const httplib::Server::Handler handler = std::bind_front(&Server::respond, this);
    for (const char* pattern : {"/:token/", "/:token/:name"})
      http_.Get(pattern, handler).Post(pattern, handler);
    listener_ = std::jthread([this] { http_.listen_after_bind(); });
    http_.wait_until_ready();
  }
  ~Server() {
    is_stopping_ = true;
    http_.stop();
  }

  std::string address() const { return formatted("http://127.0.0.1:{}{}", port_, root_); }

 private:
  /// Another site can point its own name at this address, but cannot choose the Host or Origin.
  bool is_own_host(std::string_view host) const {
    constexpr int kUnwrittenPort = 80;
    const std::string port = formatted(":{}", port_);
    if (host.ends_with(port)) {
      host.remove_suffix(port.size());
    } else if (port_ != kUnwrittenPort) {
      return false;
    }
    return host == "127.0.0.1" || host == "localhost";
  }

  bool is_allowed(const httplib::Request& request) const {
    const std::string host = header_of(request, "Host").value_or("");
    const std::optional<std::string> origin = header_of(request, "Origin");
    return is_own_host(host) && (!origin || origin == "http://" + host) &&
           starts_with_secret(request.path, root_);
  }

  void respond(const httplib::Request& request, httplib::Response& response) {
    const std::string name = request.path.substr(root_.size());
    response.status = httplib::OK_200;
    if (request.method == "POST") {
      if (name == "play" || name == "plan" || name == "measure" || name == "peek")
        return response.set_content(ask(name, request), kJsonText);
    } else if (name.empty()) {
      return response.set_content(page_, "text/html; charset=utf-8");
    } else if (name == "saves") {
      return response.set_content(std::to_string(saves_.count()), kJsonText);
    } else if (name == "sample") {
      Json files;
      for (const SampleFile& file : sample_files()) files[file.path] = file.text;
      return response.set_content(text_of(files), kJsonText);
    }
    response.status = httplib::NotFound_404;
    response.set_content("There is no such page.\n", kPlainText);
  }

  std::string ask(const std::string& verb, const httplib::Request& request) {
    const Outcome outcome =
        workers_.ask(serialised(Question{verb, sample_.path(), request.body}),
                     [&] { return is_stopping_ || request.is_connection_closed(); });
    switch (outcome.kind) {
      case Outcome::Kind::Answered: break;
      case Outcome::Kind::TimedOut:
        return fault_json(
            Diagnostic::error("E471", formatted("the run was stopped at the time limit of {}",
                                                counted(time_limit_.count(), "second")))
                .help("`headrace explore --time-limit SECONDS` allows more"));
      case Outcome::Kind::Abandoned:
        return fault_json(Diagnostic::error("E471", "the run was stopped"));
      case Outcome::Kind::Died:
        return fault_json(Diagnostic::error("E471", "the run ended without an answer")
                              .help("the terminal of `headrace explore` may say why"));
    }
    auto answer = deserialised<Answer>(outcome.answer);
    saves_.watch(answer.definitions);
    return std::move(answer.json);
  }

  const std::chrono::seconds time_limit_;
  const std::string root_ = formatted("/{}/", random_token());
  const TemporaryTree sample_{"headrace-sample-"};
  const std::string page_;
  Saves saves_;
  std::atomic<bool> is_stopping_ = false;
  Workers workers_;
  /// These come last, so that no supervisor inherits the socket and no request outlives the rest.
  httplib::Server http_;
  int port_ = 0;
  std::jthread listener_;
};

}  // namespace

void serve(const Subject& subject, std::uint16_t port, std::chrono::seconds time_limit,
           const std::function<void(const std::string& address)>& wait) {
  resume_if_worker(work_for(subject));
  require_page("`explore`");
  Server server(subject, port, time_limit);
  wait(server.address());
}

}  // namespace headrace::explore
