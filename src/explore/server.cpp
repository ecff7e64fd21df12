#include "explore/server.h"

#include <sys/random.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <mutex>

#include "base/diagnostic.h"
#include "explore/answer.h"
#include "explore/http.h"
#include "explore/page.h"
#include "explore/sample.h"
#include "explore/subject.h"
#include "explore/view.h"
#include "explore/workers.h"

namespace headrace::explore {
namespace {

constexpr int kForbidden = 403;
constexpr int kNotFound = 404;

std::string random_token() {
  std::array<std::uint64_t, 2> bits{};
  if (::getrandom(bits.data(), sizeof bits, 0) != sizeof bits)
    raise_io_error("draw", "a random token", errno);
  return formatted("{:016x}{:016x}", bits[0], bits[1]);
}

/// Its time does not tell how much of `secret` was right.
bool starts_with_secret(std::string_view text, std::string_view secret) {
  if (text.size() < secret.size()) return false;
  unsigned differences = 0;
  for (std::size_t i = 0; i < secret.size(); ++i) differences |= text[i] ^ secret[i];
  return differences == 0;
}

HttpResponse json_response(std::string text) {
  return {.type = "application/json", .body = std::move(text)};
}

HttpResponse fault_response(const Diagnostic& fault) {
  return json_response(text_of({{"diagnostics", Json::array({diagnostic_view(fault, {})})}}));
}

Work work_for(const Subject& subject) {
  return [subject](const std::string& question) {
    return answer(subject, Question::unpack(question)).packed();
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

}  // namespace

class Server::State {
 public:
  State(const Subject& subject, const ServerOptions& options)
      : time_limit_(options.time_limit),
        page_(page_with(text_of({{"kind", "served"},
                                 {"pipeline", subject.pipeline},
                                 {"rewrite", subject.planning.rewrite}}))),
        workers_(work_for(subject), options.time_limit),
        http_(options.port) {
    http_.start({[this](const HttpRequest& request) { return screen(request); },
                 [this](const HttpRequest& request) { return respond(request); }});
  }
  ~State() { is_stopping_ = true; }

  std::string address() const { return formatted("http://127.0.0.1:{}{}", http_.port(), root_); }

 private:
  /// Another site can point its own name at this address, but cannot choose the Host or Origin.
  bool is_own_host(std::string_view host) const {
    constexpr int kUnwrittenPort = 80;
    const std::string port = formatted(":{}", http_.port());
    if (host.ends_with(port)) {
      host.remove_suffix(port.size());
    } else if (http_.port() != kUnwrittenPort) {
      return false;
    }
    return host == "127.0.0.1" || host == "localhost";
  }

  std::optional<HttpResponse> screen(const HttpRequest& request) const {
    const bool is_own = is_own_host(request.host) &&
                        (!request.origin || request.origin == "http://" + request.host);
    if (is_own && starts_with_secret(request.path, root_)) return {};
    return HttpResponse{.status = kForbidden,
                        .body = "Open the whole address that `headrace explore` printed.\n"};
  }

  HttpResponse respond(const HttpRequest& request) {
    const std::string name = request.path.substr(root_.size());
    if (request.method == "POST") {
      if (Question::is_verb(name)) return ask(name, request);
    } else if (name.empty()) {
      return {.type = "text/html; charset=utf-8", .body = page_};
    } else if (name == "saves") {
      return json_response(std::to_string(saves_.count()));
    } else if (name == "sample") {
      Json files;
      for (const SampleFile& file : sample_files()) files[file.path] = file.text;
      return json_response(text_of(files));
    }
    return {.status = kNotFound, .body = "There is no such page.\n"};
  }

  HttpResponse ask(const std::string& verb, const HttpRequest& request) {
    const Outcome outcome = workers_.ask(Question{verb, sample_.path(), request.body}.packed(),
                                         [&] { return is_stopping_ || request.has_hung_up(); });
    switch (outcome.kind) {
      case Outcome::Kind::Answered: break;
      case Outcome::Kind::TimedOut:
        return fault_response(
            Diagnostic::error("E471", formatted("the run was stopped at the time limit of {}",
                                                counted(time_limit_.count(), "second")))
                .help("`headrace explore --time-limit SECONDS` allows more"));
      case Outcome::Kind::Abandoned:
        return fault_response(Diagnostic::error("E471", "the run was stopped"));
      case Outcome::Kind::Died:
        return fault_response(Diagnostic::error("E471", "the run ended without an answer")
                                  .help("the terminal of `headrace explore` may say why"));
    }
    Answer answer = Answer::unpack(outcome.answer);
    saves_.watch(answer.definitions);
    return json_response(std::move(answer.json));
  }

  const std::chrono::seconds time_limit_;
  const std::string root_ = formatted("/{}/", random_token());
  const SampleFolder sample_;
  const std::string page_;
  Saves saves_;
  std::atomic<bool> is_stopping_ = false;
  Workers workers_;
  /// Last, so that no supervisor inherits its socket, and no request outlives the rest.
  HttpServer http_;
};

Server::Server(const Subject& subject, const ServerOptions& options) {
  resume_if_worker(work_for(subject));
  require_page("`explore`");
  state_ = std::make_unique<State>(subject, options);
}

Server::~Server() = default;

std::string Server::address() const { return state_->address(); }

}  // namespace headrace::explore
