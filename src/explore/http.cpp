// The only file that includes cpp-httplib, which is slow to compile.
#include "explore/http.h"

#include <httplib.h>

#include <cerrno>
#include <cstring>
#include <thread>

#include "base/diagnostic.h"

namespace headrace::explore {
namespace {

constexpr const char* kLoopback = "127.0.0.1";
constexpr std::time_t kPatienceSeconds = 5;
/// A browser keeps six connections, each of which has a thread while it is open.
constexpr std::size_t kThreads = 24;

/// All of them, so that a repeated header matches nothing.
std::optional<std::string> header_of(const httplib::Request& request, const std::string& name) {
  std::optional<std::string> all;
  for (auto [each, end] = request.headers.equal_range(name); each != end; ++each)
    all = all ? *all + ", " + each->second : each->second;
  return all;
}

HttpRequest request_of(const httplib::Request& request) {
  return {request.method,
          request.path,
          header_of(request, "Host").value_or(""),
          header_of(request, "Origin"),
          request.body,
          request.is_connection_closed};
}

void fill(httplib::Response& response, HttpResponse given) {
  response.status = given.status;
  response.set_content(std::move(given.body), given.type);
}

}  // namespace

struct HttpServer::State {
  httplib::Server server;
  Handlers handlers;
  std::thread listener;
  int port = 0;
};

HttpServer::HttpServer(std::uint16_t port) : state_(std::make_unique<State>()) {
  httplib::Server& server = state_->server;
  server.new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  // The library's own choice, SO_REUSEPORT, would let another program share the port.
  server.set_socket_options([](socket_t socket) {
    const int on = 1;
    ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  server.set_tcp_nodelay(true);
  server.set_payload_max_length(kMaxBodyBytes);
  server.set_read_timeout(kPatienceSeconds);
  server.set_write_timeout(kPatienceSeconds);
  server.set_keep_alive_timeout(kPatienceSeconds);
  // The page has its own policy for what it loads, which must also hold when it is a file.
  server.set_default_headers({{"Cache-Control", "no-store"},
                              {"Content-Security-Policy", "frame-ancestors 'none'"},
                              {"Cross-Origin-Resource-Policy", "same-origin"},
                              {"Referrer-Policy", "same-origin"},
                              {"X-Content-Type-Options", "nosniff"}});

  if (port == 0) {
    state_->port = server.bind_to_any_port(kLoopback);
  } else if (server.bind_to_port(kLoopback, port)) {
    state_->port = port;
  }
  if (state_->port > 0) return;
  Diagnostic::error("E472",
                    formatted("cannot listen on {}:{}: {}", kLoopback, port, std::strerror(errno)))
      .help("`--port 0` takes a free port")
      .exits(ExitCode::Io)
      .raise();
}

HttpServer::~HttpServer() {
  state_->server.stop();
  if (state_->listener.joinable()) state_->listener.join();
}

std::uint16_t HttpServer::port() const { return static_cast<std::uint16_t>(state_->port); }

void HttpServer::start(Handlers handlers) {
  using enum httplib::Server::HandlerResponse;
  State& state = *state_;
  state.handlers = std::move(handlers);
  state.server.set_pre_routing_handler(
      [&state](const httplib::Request& request, httplib::Response& response) {
        std::optional<HttpResponse> refusal = state.handlers.screen(request_of(request));
        if (!refusal) return Unhandled;
        fill(response, *std::move(refusal));
        return Handled;
      });
  const auto respond = [&state](const httplib::Request& request, httplib::Response& response) {
    fill(response, state.handlers.respond(request_of(request)));
  };
  for (const char* pattern : {"/:token/", "/:token/:name"})
    state.server.Get(pattern, respond).Post(pattern, respond);
  state.listener = std::thread([&state] { state.server.listen_after_bind(); });
  state.server.wait_until_ready();
}

}  // namespace headrace::explore
