// `headrace compact` and `headrace vacuum`.
#include "base/address.h"
#include "cli/job.h"
#include "delta/features.h"
#include "delta/vacuum.h"
#include "exec/table/compact.h"

namespace headrace::cli {
namespace {

std::string root_of_table(const std::string& path) {
  check_output_address(path);
  return path_in(path, "");
}

}  // namespace

ExitCode perform(const CompactArguments& arguments) {
  constexpr std::uint64_t kUsualBytes = std::uint64_t{64} << 20;
  RunOptions options = run_options(arguments.tuning);
  options.interrupted = &catch_interrupts();
  const RunResult::Table table =
      compact_table(root_of_table(arguments.table),
                    arguments.target_bytes > 0 ? arguments.target_bytes : kUsualBytes, options);
  if (arguments.tuning.quiet) return ExitCode::Ok;
  print_line(table.is_committed
                 ? formatted("joined {} into {}, as version {} of {}",
                             counted(table.files_removed, "file"), table.files_added, table.version,
                             printable(table.path, 1000))
                 : formatted("{} has no small files to join", printable(table.path, 1000)));
  return ExitCode::Ok;
}

ExitCode perform(const VacuumArguments& arguments) {
  const delta::Snapshot table = delta::load_snapshot(root_of_table(arguments.table));
  if (!table.exists()) delta::missing_table(table.root).raise();
  delta::check_writable(table, delta::Change::Upkeep);
  const std::vector<std::string> paths =
      delta::unneeded_files(table, arguments.retained_seconds ? *arguments.retained_seconds * 1000
                                                              : table.retention_millis());
  if (!arguments.dry_run) delta::remove_files(table, paths, {});
  for (const std::string& path : paths)
    print_data(printable(table.root + path, std::string::npos) + '\n');
  if (!arguments.quiet) {
    print_line(formatted("{} {} of {}", arguments.dry_run ? "would remove" : "removed",
                         counted(paths.size(), "file"), table.shown()));
  }
  return ExitCode::Ok;
}

}  // namespace headrace::cli
