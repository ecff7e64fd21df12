#include "cli/progress_line.h"

#include <condition_variable>
#include <mutex>

#include "cli/console.h"

namespace headrace::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

std::string rough_time(double seconds) {
  const auto whole = static_cast<std::uint64_t>(seconds) + 1;
  if (whole < 90) return formatted("{} s", whole);
  if (whole < 5400) return formatted("{} min", (whole + 30) / 60);
  return formatted("{:.1f} h", seconds / 3600);
}

std::string describe(const Progress& progress, double seconds) {
  const std::uint64_t total = progress.bytes_total;
  const std::uint64_t read = progress.bytes_read;
  const std::uint64_t rows = progress.rows_read;
  if (total > 0 && read >= total) {
    return formatted("read {} ({}), finishing", counted(rows, "row"), byte_size(read));
  }
  const std::string rate = counted(static_cast<std::uint64_t>(rows / seconds), "row");
  if (total == 0 || read == 0) return formatted("read {}, {}/s", byte_size(read), rate);
  return formatted("read {} of {} ({}%), {}/s, {} left", byte_size(read), byte_size(total),
                   100 * read / total, rate, rough_time(seconds * (total - read) / read));
}

void paint(const std::stop_token& stop, const Progress& progress) {
  const Clock::time_point start = Clock::now();
  std::mutex mutex;
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex);
  Seconds pause(1);
  while (!stopped.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); })) {
    show_status(describe(progress, Seconds(Clock::now() - start).count()));
    pause = Seconds(0.2);
  }
  show_status({});
}

}  // namespace

std::jthread show_progress(const Progress& progress) {
  return std::jthread(paint, std::cref(progress));
}

}  // namespace headrace::cli
