// An HTTP server on the loopback address, without the weight of cpp-httplib's header.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace headrace::explore {

struct HttpRequest {
  std::string method;
  std::string path;
  std::string host;
  std::optional<std::string> origin;
  std::string body;
  std::function<bool()> has_hung_up;
};

struct HttpResponse {
  int status = 200;
  std::string type = "text/plain; charset=utf-8";
  std::string body;
};

class HttpServer {
 public:
  struct Handlers {
    /// Sees a request before its body is read, and gives a response to refuse it.
    std::function<std::optional<HttpResponse>(const HttpRequest&)> screen;
    std::function<HttpResponse(const HttpRequest&)> respond;
  };

  static constexpr std::size_t kMaxBodyBytes = std::size_t{1} << 20;

  /// Port 0 takes a free one. Raises if the port cannot be had.
  explicit HttpServer(std::uint16_t port);
  /// Stops, once the requests in hand have their responses.
  ~HttpServer();

  std::uint16_t port() const;
  /// Serves on threads of its own.
  void start(Handlers handlers);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace headrace::explore
