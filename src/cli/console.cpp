#include "cli/console.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "cli/option_values.h"

namespace headrace::cli {
namespace {

bool write_all(std::FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() &&
         std::fflush(stream) == 0;
}

void write_message(std::string_view text, bool is_status) {
  static std::mutex mutex;
  static bool shows_status = false;
  const std::scoped_lock lock(mutex);
  write_all(stderr, formatted("{}{}", shows_status ? "\r\x1b[K" : "", text));
  shows_status = is_status && !text.empty();
}

bool wants_colour() {
  const char* refusal = std::getenv("NO_COLOR");
  return is_terminal() && (refusal == nullptr || *refusal == '\0');
}

}  // namespace

void print_data(std::string_view text) {
  if (!write_all(stdout, text) && errno != EPIPE) raise_io_error("write", "standard output", errno);
}

void print_line(std::string_view line) { write_message(formatted("{}\n", line), false); }

void print_diagnostic(const Diagnostic& diagnostic) {
  write_message(diagnostic.render(wants_colour()), false);
}

void print_trace(std::string_view level, std::string_view line, LogLevel finest) {
  if (to_log_level(level) <= finest) print_line(formatted("{}: {}", level, line));
}

bool is_terminal() {
  const char* kind = std::getenv("TERM");
  return ::isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

void show_status(std::string_view line) {
  // A line that wraps could not be erased.
  winsize window{};
  if (::ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0) {
    line = line.substr(0, window.ws_col - 1U);
  }
  write_message(line, true);
}

int spawn_silent(std::vector<const char*> words, pid_t& child, short flags) {
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    ::posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, flags);
  words.push_back(nullptr);
  const int error = ::posix_spawnp(&child, words.front(), &actions, &attributes,
                                   const_cast<char* const*>(words.data()), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace headrace::cli
