// `headrace explore`

#include <semaphore.h>
#include <spawn.h>

#include <csignal>
#include <cstdlib>

#include "cli/arguments.h"
#include "cli/console.h"
#include "cli/job.h"
#include "explore/explore.h"
#include "storage/file_system.h"

namespace headrace::cli {
namespace {

/// A fault inside the file is for the page to show, until it is mended.
void check_can_be_followed(const std::string& pipeline) {
  if (pipeline.empty()) return;
  if (is_stream(pipeline)) {
    Diagnostic::error("E450", formatted("`explore` follows a file, and `{}` is a pipe or a device",
                                        printable(pipeline)))
        .help("`headrace explain --format html` reads a pipeline from a pipe")
        .raise();
  }
  read_pipeline_bytes(pipeline);
}

/// In a session of its own, so that Ctrl-C here does not close it.
void open_browser(const std::string& address) {
  const char* const chosen = std::getenv("BROWSER");
  const char* const program = chosen != nullptr && *chosen != '\0' ? chosen : "xdg-open";
  pid_t child = 0;
  if (spawn_silent({program, address.c_str()}, child, POSIX_SPAWN_SETSID) != 0)
    print_line(formatted("`{}` did not start, so open the address yourself", printable(program)));
}

sem_t stop_requests;

/// A second signal of a kind ends the process at once.
void catch_stop_requests() {
  ::sem_init(&stop_requests, 0, 0);
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { ::sem_post(&stop_requests); };
  action.sa_flags = SA_RESTART | SA_RESETHAND;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) ::sigaction(signal, &action, nullptr);
}

}  // namespace

ExitCode perform(const ExploreArguments& arguments) {
  check_can_be_followed(arguments.job.pipeline);
  const auto wait_for_signal = [&](const std::string& address) {
    catch_stop_requests();
    print_data(address + '\n');
    print_line("serving the page at that address; Ctrl-C stops it");
    if (!arguments.no_open) open_browser(address);
    while (::sem_wait(&stop_requests) != 0) {
    }
  };
  explore::serve(subject_of(arguments.job), arguments.port,
                 std::chrono::seconds(arguments.time_limit_seconds), wait_for_signal);
  return ExitCode::Ok;
}

}  // namespace headrace::cli
