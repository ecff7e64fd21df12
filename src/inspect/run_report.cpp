#include "inspect/run_report.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

#include "base/address.h"
#include "column/calendar.h"
#include "column/print.h"
#include "exec/sink/publisher.h"
#include "plan/bind/output_paths.h"
#include "plan/explain/codes.h"
#include "plan/increment/increment.h"
#include "plan/plan.h"
#include "storage/file_system.h"

namespace headrace {
namespace {

using Json = nlohmann::ordered_json;

/// Rises when a key changes its meaning or goes. New keys may come at any time.
constexpr int kReportVersion = 1;
/// How every report starts.
constexpr std::string_view kStart = "{\n  \"report_version\": ";

/// Whether nothing is lost by writing there, even if a job that could not be planned reads it.
bool is_free_for_report(const std::string& path) {
  if (is_stream(path) || !file_status(path)) return true;
  const std::string start = read_file(path, kStart.size());
  return start.empty() || start == kStart;
}

void replace_file(const std::string& path, std::string_view text) {
  check_output_address(path);
  const RunOptions options = with_defaults({}, {});
  Publisher publisher(options);
  std::unique_ptr<StagedFile> staged = publisher.stage({.path = path});
  staged->file().write(text);
  publisher.close(std::move(staged), 0);
  RunResult unused;
  publisher.publish(unused);
}

std::string time_text(DateTime time) { return to_text(Value(time)) + "Z"; }

Json json_of(const Diagnostic& diagnostic) {
  return {
      {"code", diagnostic.code}, {"message", diagnostic.message}, {"text", diagnostic.render()}};
}

Json json_of(const std::vector<RunResult::Output>& files) {
  Json list = Json::array();
  for (const auto& [path, rows] : files) list.push_back({{"path", path}, {"rows", rows}});
  return list;
}

Json inputs_of(const Plan& plan, const RunResult* result) {
  Json list = Json::array();
  for (std::size_t i = 0; i < plan.files.size(); ++i) {
    const auto& [input, source, is_model] = plan.files[i];
    if (is_model) continue;
    list.push_back({{"source", plan.nodes[source].name},
                    {"path", input.path.empty() ? input.name : shown_address(input.path)},
                    {"bytes", input.size},
                    {"rows", result != nullptr ? Json(result->file_rows[i]) : Json()}});
  }
  return list;
}

Json new_files_of(const Plan& plan) {
  Json list = Json::array();
  if (!plan.increment) return list;
  for (const Increment::Feed& feed : plan.increment->feeds) {
    for (const Increment::NewFile& file : feed.files)
      list.push_back(
          {{"source", plan.nodes[feed.node].name}, {"path", shown_address(file.input.path)}});
  }
  return list;
}

Json json_of(const std::vector<RunResult::Table>& tables) {
  Json list = Json::array();
  for (const RunResult::Table& table : tables) {
    list.push_back({{"path", table.path},
                    {"version", table.version >= 0 ? Json(table.version) : Json()},
                    {"committed", table.is_committed},
                    {"files_added", table.files_added},
                    {"files_removed", table.files_removed}});
  }
  return list;
}

std::string_view outcome_of(ExitCode status) {
  switch (status) {
    case ExitCode::Ok: return "succeeded";
    case ExitCode::DeadLetters: return "succeeded_with_dead_letters";
    case ExitCode::Interrupted: return "interrupted";
    default: return "failed";
  }
}

}  // namespace

Diagnostic dead_letter_warning(const RunResult& result) {
  std::vector<std::string> parts;
  parts.reserve(result.dead_letter_files.size());
  for (const auto& [path, rows] : result.dead_letter_files) {
    parts.push_back(formatted("{} to {}", counted(rows, "row"), printable(path, 1000)));
  }
  return Diagnostic::warning("W420", "dead-lettered " + join(parts));
}

void RunReport::add_warning(Diagnostic warning) {
  const std::scoped_lock lock(mutex_);
  warnings_.push_back(std::move(warning));
}

void RunReport::check_strict() const {
  const std::scoped_lock lock(mutex_);
  if (!strict_ || warnings_.empty()) return;
  Diagnostic::error("E411", formatted("the run is strict and has {}, so no file was changed",
                                      counted(warnings_.size(), "warning")))
      .note(formatted("the first is {}: {}", warnings_.front().code, warnings_.front().message))
      .help("mend what the warnings name, or run without `--strict`")
      .raise();
}

void RunReport::start(const Plan& plan) {
  const std::scoped_lock lock(mutex_);
  planning_seconds_ = stopwatch_.seconds();
  if (path_.empty()) return;
  try {
    check_extra_output(plan, "--report", path_);
    plan_ = &plan;
    if (!is_stream(path_)) write(nullptr, nullptr);
  } catch (const Error&) {
    has_ended_ = true;
    throw;
  }
}

void RunReport::succeed(const RunResult& result) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(has_ended_, true) || path_.empty()) return;
  try {
    write(&result, nullptr);
  } catch (const Error& error) {
    Diagnostic(error.diagnostic()).note("the run succeeded, and its outputs are in place").raise();
  }
}

std::optional<Diagnostic> RunReport::fail(const Diagnostic& error) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(has_ended_, true) || path_.empty()) return std::nullopt;
  try {
    if (plan_ == nullptr && !is_free_for_report(path_)) {
      return Diagnostic::warning(
          "W411",
          formatted("no report is written: {} is not an earlier one, and the job may read it",
                    printable(path_, 1000)));
    }
    write(nullptr, &error);
    return std::nullopt;
  } catch (const Error& unwritten) {
    return Diagnostic::warning("W411", "no report is written: " + unwritten.diagnostic().message);
  }
}

/// With neither a result nor an error, the run is still going.
void RunReport::write(const RunResult* result, const Diagnostic* error) const {
  std::optional<ExitCode> status;
  if (error != nullptr) status = error->exit_code;
  if (result != nullptr) status = result->dead_letters > 0 ? ExitCode::DeadLetters : ExitCode::Ok;
  const bool has_failed = error != nullptr && status != ExitCode::Ok;
  const auto planned = [&](const auto& fact) { return plan_ != nullptr ? Json(fact()) : Json(); };
  const auto total = [&](std::uint64_t RunResult::* count) {
    return result != nullptr ? Json(result->*count) : Json();
  };

  Json report = {{"report_version", kReportVersion},
                 {"headrace_version", HEADRACE_VERSION},
                 {"pipeline", planned([&] { return plan_->settings.name; })},
                 {"run_id", planned([&] { return plan_->run_id; })},
                 {"batch_id", planned([&] { return plan_->batch_id; })},
                 {"outcome", status ? outcome_of(*status) : "running"},
                 {"exit_code", status ? Json(static_cast<int>(*status)) : Json()},
                 {"retry_may_help", !status || (has_failed && retry_may_help(*error))},
                 {"error", nullptr},
                 {"warnings", Json::array()}};
  if (has_failed) {
    report["error"] = {{"kind", name_of(fault_kind(*error, /*is_running=*/plan_ != nullptr))}};
    report["error"].update(json_of(*error));
  }
  for (const Diagnostic& warning : warnings_) report["warnings"].push_back(json_of(warning));
  report["inputs"] = plan_ != nullptr ? inputs_of(*plan_, result) : Json::array();
  report["new_files"] = plan_ != nullptr ? new_files_of(*plan_) : Json::array();
  report["outputs"] = result != nullptr ? json_of(result->outputs) : Json::array();
  report["tables"] = result != nullptr ? json_of(result->tables) : Json::array();
  report["dead_letter_files"] =
      result != nullptr ? json_of(result->dead_letter_files) : Json::array();
  report["rows_read"] = total(&RunResult::rows_read);
  report["bytes_read"] = total(&RunResult::bytes_read);
  report["bytes_spilled"] = total(&RunResult::bytes_spilled);
  report["dead_letters"] = total(&RunResult::dead_letters);

  const double seconds = stopwatch_.seconds();
  const double planning = plan_ != nullptr ? planning_seconds_ : seconds;
  report["times"] = {{"started", time_text({started_nanos_ / kNanosPerSecond, 0})},
                     {"now", planned([&] { return time_text(plan_->now); })},
                     {"planning_seconds", planning},
                     {"running_seconds", seconds - planning}};
  replace_file(path_, report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n');
}

}  // namespace headrace
