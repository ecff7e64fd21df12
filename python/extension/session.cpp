#include "session.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <set>
#include <thread>

#include "api/planned_job.h"
#include "base/diagnostic.h"
#include "base/strings.h"
#include "cluster.h"

namespace headrace::python {
namespace {

/// Guarded by the GIL, which unlike a mutex is sound after a fork.
std::set<Session*>& sessions() {
  static auto* const all = new std::set<Session*>();
  return *all;
}

std::uint64_t bytes_from(nb::handle limit) {
  if (!nb::isinstance<nb::str>(limit)) return nb::cast<std::uint64_t>(limit);
  const std::string text = text_from(limit);
  if (const auto bytes = parse_byte_size(text); bytes && *bytes > 0) return *bytes;
  throw nb::value_error(
      formatted("memory_limit must be a size such as '256M', not '{}'", printable(text)).c_str());
}

void trace(std::string_view level, std::string_view line) {
  const nb::gil_scoped_acquire held;
  try {
    nb::module_::import_("headrace._demand").attr("trace")(to_python(level), to_python(line));
  } catch (nb::python_error& raised) {
    raised.discard_as_unraisable("a trace statement");
  }
}

api::DemandOptions options_from(nb::handle given) {
  api::DemandOptions options{.threads = nb::cast<unsigned>(given["threads"]),
                             .memory_limit = bytes_from(given["memory_limit"]),
                             .batch_size = nb::cast<std::size_t>(given["batch_size"]),
                             .spill_dir = text_from(given["spill_dir"]),
                             .error_handling = settings_from(given["error_handling"]),
                             .rewrite = nb::cast<bool>(given["rewrite"]),
                             .force = nb::cast<bool>(given["force"]),
                             .on_trace = trace,
                             .batch_id = text_from(given["batch_id"]),
                             .report = text_from(given["report"]),
                             .strict = nb::cast<bool>(given["strict"]),
                             .full_refresh = nb::cast<bool>(given["full_refresh"])};
  const api::Value now = value_from(given["now"]);
  if (const auto* time = now.get<api::DateTime>()) options.now = *time;
  if (const nb::object cluster = given["cluster"]; !cluster.is_none()) {
    options.cluster = std::make_shared<api::Cluster>(dask_cluster(cluster, /*owns_process=*/false));
  }
  return options;
}

}  // namespace

Session::Session(nb::handle options)
    : options_(options_from(options)),
      process_(::getpid()),
      main_thread_(nb::cast<unsigned long>(
          nb::module_::import_("threading").attr("main_thread")().attr("ident"))) {
  options_.should_stop = [this] { return should_stop(); };
  options_.on_warning = [this](const api::Error& warning) { warn(warning); };
  sessions().insert(this);
}

Session::~Session() { sessions().erase(this); }

bool Session::should_stop() {
  // Python handles signals on its main thread alone.
  if (is_stopped_ || PyThread_get_thread_ident() != main_thread_) return is_stopped_;
  const nb::gil_scoped_acquire held;
  if (PyErr_CheckSignals() == 0) return false;
  pending_.emplace();
  return is_stopped_ = true;
}

void Session::warn(const api::Error& warning) {
  const nb::gil_scoped_acquire held;
  if (pending_) return;
  try {
    nb::module_::import_("headrace._demand").attr("warn")(exception_for(warning));
  } catch (nb::python_error& raised) {
    pending_.emplace(std::move(raised));
    is_stopped_ = true;
    Diagnostic::error("E411", "Python takes a warning for an error, so no file was changed")
        .raise();
  }
}

void Session::released(const std::function<void()>& work) {
  if (is_busy_ && process_ == ::getpid()) {
    throw nb::value_error("another thread is reading these batches");
  }
  const auto idle = [](bool* busy) { *busy = false; };
  const std::unique_ptr<bool, decltype(idle)> until_done(&(is_busy_ = true));
  const nb::gil_scoped_release without_gil;
  work();
}

void Session::raise_pending() {
  if (!pending_) return;
  nb::python_error raised = *std::move(pending_);
  pending_.reset();
  throw std::move(raised);
}

void Session::end_all() {
  const auto is_at_work = [](const Session* each) {
    return each->process_ == ::getpid() && (each->is_busy_ || each->closer_);
  };
  for (auto next = std::ranges::find_if(sessions(), is_at_work); next != sessions().end();
       next = std::ranges::find_if(sessions(), is_at_work)) {
    Session& session = **next;
    session.is_stopped_ = true;
    if (session.is_busy_) {
      const nb::gil_scoped_release without_gil;
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    } else {
      const std::function<void()> closer = std::exchange(session.closer_, {});
      const nb::gil_scoped_release without_gil;
      closer();
    }
  }
}

}  // namespace headrace::python
