// The command line, parsed. Nothing here has been checked against a file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/diagnostic.h"
#include "column/type.h"
#include "dialect/load.h"
#include "inspect/diff/diff.h"

namespace headrace::cli {

/// From the fewest `trace` lines to the most.
enum class LogLevel : std::uint8_t { Error, Warn, Info, Debug, Trace };

using Assignments = std::vector<std::pair<std::string, std::string>>;

/// What every command that plans a pipeline takes. A count of 0 was not given.
struct JobArguments {
  std::string pipeline;
  std::optional<std::string> base_dir;
  std::optional<std::string> rules_path;
  Assignments variables;
  QueryOptions query;
  /// A query that stands on the command line, in place of the file.
  std::optional<std::string> query_text;
  std::optional<DateTime> now;
  std::string batch_id;
  bool no_rewrite = false;
  bool full_refresh = false;

  unsigned threads = 0;
  std::size_t batch_size = 0;
  std::uint64_t memory_limit = 0;
  std::string spill_dir;
  std::optional<std::string> cluster;
  bool force = false;
  bool quiet = false;
  LogLevel log_level = LogLevel::Info;
};

struct RunArguments {
  JobArguments job;
  std::optional<std::uint64_t> sample_rows;
  /// Where to write a trace, if anywhere.
  std::string profile;
  /// The same for the outcome.
  std::string report;
  bool strict = false;
};

struct CheckArguments {
  JobArguments job;
  bool strict = false;
};

struct ExplainArguments {
  JobArguments job;
  std::string format = "text";
  bool analyze = false;
};

/// `explain --code`.
struct CodeArguments {
  std::string code;
};

struct PeekArguments {
  JobArguments job;
  std::string at;
  std::uint64_t rows = 20;
  std::optional<std::uint64_t> sample_rows;
};

/// `sql`, where it prints a table. Otherwise it is `run` or `explain`.
struct SqlArguments {
  JobArguments job;
  std::uint64_t rows = 0;
};

struct ExploreArguments {
  /// Its pipeline is empty for the playground.
  JobArguments job;
  std::uint16_t port = 0;
  bool no_open = false;
  std::uint64_t time_limit_seconds = 60;
};

struct DiffArguments {
  DiffRequest request;
  JobArguments tuning;
};

struct CompactArguments {
  std::string table;
  std::uint64_t target_bytes = 0;
  JobArguments tuning;
};

struct VacuumArguments {
  std::string table;
  /// By default, the table's own.
  std::optional<std::int64_t> retained_seconds;
  bool dry_run = false;
  bool quiet = false;
};

struct EvalArguments {
  std::vector<std::string> lines;
  std::string file;
  std::optional<std::string> record;
  Assignments fields;
  std::optional<DateTime> now;
  std::string rules_path = "rules";
  LogLevel log_level = LogLevel::Info;
};

struct InitArguments {
  std::string file;
  std::optional<std::uint64_t> sample_rows;
  std::optional<std::string> sheet;
  std::optional<std::string> member;
};

/// A text that the command line alone decides, as for `--help`.
struct PrintArguments {
  std::string text;
};

using Command =
    std::variant<PrintArguments, InitArguments, RunArguments, CheckArguments, ExplainArguments,
                 CodeArguments, PeekArguments, SqlArguments, ExploreArguments, DiffArguments,
                 CompactArguments, VacuumArguments, EvalArguments>;

/// Raises if the command line is wrong.
Command parse_command_line(int count, const char* const* words);

/// Each of these carries out one command, and raises an Error if it fails.
ExitCode perform(const InitArguments& arguments);
ExitCode perform(const RunArguments& arguments);
ExitCode perform(const CheckArguments& arguments);
ExitCode perform(const ExplainArguments& arguments);
ExitCode perform(const CodeArguments& arguments);
ExitCode perform(const PeekArguments& arguments);
ExitCode perform(const SqlArguments& arguments);
ExitCode perform(const ExploreArguments& arguments);
ExitCode perform(const DiffArguments& arguments);
ExitCode perform(const CompactArguments& arguments);
ExitCode perform(const VacuumArguments& arguments);
ExitCode perform(const EvalArguments& arguments);

}  // namespace headrace::cli
