// The only file that includes CLI11, which is slow to compile. Every option is taken as text and
// converted by option_values.h, so that few of its templates are used and messages are our own.
#include "cli/arguments.h"

#include <CLI/CLI.hpp>

#include "base/paths.h"
#include "cli/completions.h"
#include "cli/option_values.h"
#include "dialect/load.h"
#include "dialect/readers.h"
#include "storage/file_system.h"

namespace headrace::cli {
namespace {

using Word = const std::string&;

constexpr const char* kExamples = R"(Examples:
  headrace init sales.csv > pipeline.yaml
  headrace run pipeline.yaml
  headrace explain pipeline.yaml
  headrace eval -e 'emit total = price * 3' --field price=2.5

Exit codes:
  0 done, 1 wrong pipeline or command line, 2 done with dead letters,
  3 a row could not be computed, 4 a file could not be read or written, 130 interrupted)";

constexpr const char* kRunExamples = R"(Examples:
  headrace run pipeline.yaml
  headrace run pipeline.yaml --memory-limit 128M --spill-dir /scratch
  headrace run pipeline.yaml --var region=north --now 2024-03-01T00:00:00Z
  headrace run pipeline.yaml --cluster tcp://scheduler:8786 --spill-dir /shared/spill
  headrace run pipeline.yaml --strict --report report.json
  headrace run pipeline.yaml -n 1000)";

constexpr const char* kSqlExamples = R"(Examples:
  headrace sql "SELECT region, sum(amount) FROM 'sales/*.csv' GROUP BY ALL"
  headrace sql totals.sql --param day=2024-03-01 -o totals.parquet
  headrace sql totals.sql --explain)";

constexpr const char* kCheckExamples = R"(Example:
  headrace check pipeline.yaml --var region=north)";

constexpr const char* kExplainExamples = R"(Examples:
  headrace explain pipeline.yaml
  headrace explain pipeline.yaml --analyze
  headrace explain pipeline.yaml --format dot | dot -Tsvg > plan.svg
  headrace explain pipeline.yaml --format html --analyze > plan.html
  headrace explain --code W307)";

constexpr const char* kPeekExamples = R"(Examples:
  headrace peek pipeline.yaml --at clean
  headrace peek pipeline.yaml --at by_size.large -n 5)";

constexpr const char* kExploreExamples = R"(Examples:
  headrace explore
  headrace explore pipeline.yaml --no-open --port 8080)";

constexpr const char* kDiffExamples = R"(Examples:
  headrace diff old.csv new.csv
  headrace diff old.csv new.parquet --key id
  headrace diff old.csv new.ndjson --equal ordered --tolerance 1e-9)";

constexpr const char* kCompactExamples = R"(Example:
  headrace compact lake/orders --target-size 128M)";

constexpr const char* kVacuumExamples = R"(Examples:
  headrace vacuum lake/orders --dry-run
  headrace vacuum s3://lake/orders --retain 30d)";

constexpr const char* kEvalExamples = R"(Examples:
  headrace eval -e 'emit greeting = name.upper()' --field name=ada
  headrace eval -e 'let tax = 0.2' -e 'emit net = price * (1 - tax)' --record '{"price": 100}')";

constexpr const char* kInitExamples = R"(Example:
  headrace init sales.csv > pipeline.yaml && headrace run pipeline.yaml)";

constexpr const char* kSchemaExamples = R"(Example:
  headrace schema > headrace.schema.json)";

constexpr const char* kCompletionsExamples = R"(Examples:
  source <(headrace completions bash)
  headrace completions fish > ~/.config/fish/completions/headrace.fish)";

struct Refusal {
  const char* flag;
  const char* why;
};

constexpr Refusal kRefusals[] = {
    {"--channel", "Headrace has no channels; vary a run with `--var` or `${NAME}`"},
    {"--group", "Headrace has no channels or groups of them"},
    {"--no-auto-groups", "Headrace has no channels or groups of them"},
    {"--env", "Headrace has no channels; set the environment in the shell"},
    {"--machine", "Headrace has no event stream; go by the exit code"},
    {"--lineage", "Headrace records no lineage; `explain --format json` gives the plan"},
    {"--lineage-events", "Headrace records no lineage"},
    {"--metrics-spool-dir", "Headrace writes no counters or metrics files"},
    {"--error-threshold", "set `error_handling.type_error_threshold` in the pipeline"},
    {"--dry-run-output", "`-n` writes no rows; put a `limit` node before a Sink"},
};

/// `take` is called for each use of the option, so the last one wins.
CLI::Option* add_option(CLI::App& command, const char* name, const char* value, const char* help,
                        std::function<void(Word)> take) {
  const auto take_all = [take = std::move(take)](const CLI::results_t& words) {
    // CLI11 puts a mark of its own after a lone `{}`.
    const bool marked = words == CLI::results_t{"{}", "%%"};
    for (Word word : std::span(words).first(marked ? 1 : words.size())) take(word);
    return true;
  };
  return command.add_option(name, CLI::callback_t(take_all), help)
      ->type_name(value)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

CLI::Option* add_flag(CLI::App& command, const char* name, const char* help, bool& flag) {
  return command.add_flag_callback(name, [&flag] { flag = true; }, help);
}

void add_file(CLI::App& command, const char* name, const char* help, std::string& path) {
  add_option(command, name, "", help, [&](Word word) {
    path = word;
  })->multi_option_policy(CLI::MultiOptionPolicy::Throw);
}

void add_now(CLI::App& command, std::optional<DateTime>& now) {
  add_option(command, "--now", "TIME", "The value of `now`, such as 2024-03-01T00:00:00Z",
             [&](Word word) { now = to_time("--now", word); });
}

void add_log_level(CLI::App& command, LogLevel& level) {
  add_option(command, "--log-level", "error|warn|info|debug|trace",
             "Print `trace` statements down to this level (default: info)",
             [&](Word word) { level = to_log_level(word); });
}

void add_planning_options(CLI::App& command, JobArguments& job) {
  command.option_defaults()->group("PLANNING");
  add_option(command, "--var", "NAME=VALUE", "Set one of `pipeline.vars`",
             [&](Word word) { job.variables.push_back(to_assignment("--var", word)); });
  add_option(command, "--param", "NAME=VALUE", "Set a query's `$NAME`",
             [&](Word word) { job.query.parameters.push_back(to_assignment("--param", word)); });
  add_now(command, job.now);
  add_option(command, "--base-dir", "DIR", "Where relative paths start (default: beside PIPELINE)",
             [&](Word word) { job.base_dir = word; });
  add_option(command, "--rules-path", "DIR", "Where CXL modules are (default: rules)",
             [&](Word word) { job.rules_path = word; });
  add_option(command, "--batch-id", "TEXT", "The value of `$pipeline.batch_id`",
             [&](Word word) { job.batch_id = word; });
  add_flag(command, "--no-rewrite", "Keep the plan as it was written", job.no_rewrite);
  add_flag(command, "--full-refresh", "Read all files in spite of `new_files_only`",
           job.full_refresh);
  // Absolute paths are always allowed.
  command.add_flag_callback("--allow-absolute-paths", [] {})->group("");
}

void add_tuning_options(CLI::App& command, JobArguments& job) {
  command.option_defaults()->group("TUNING (never changes an output)");
  add_option(command, "--threads", "N", "Threads to use (default: one for each CPU)",
             [&](Word word) { job.threads = to_count("--threads", word, 1024); });
  add_option(command, "--memory-limit", "SIZE", "Spill to disk to stay below this (default: 512M)",
             [&](Word word) { job.memory_limit = to_size("--memory-limit", word); });
  add_option(command, "--spill-dir", "DIR", "Where to spill (default: the temporary folder)",
             [&](Word word) { job.spill_dir = word; });
  add_option(command, "--batch-size", "N", "The most rows in a batch",
             [&](Word word) { job.batch_size = to_count("--batch-size", word, 1U << 30); });
}

void add_cluster(CLI::App& command, JobArguments& job) {
  add_option(command, "--cluster", "ADDRESS",
             "Use a Dask scheduler's workers, or local:N for N on this machine",
             [&](Word word) { job.cluster = word; });
}

void add_job_options(CLI::App& command, JobArguments& job, const char* name = "PIPELINE",
                     const char* help = "The pipeline's YAML file, or a query's .sql file") {
  add_file(command, name, help, job.pipeline);
  add_flag(command, "--force", "Replace outputs in spite of `if_exists: error`", job.force);
  add_flag(command, "-q,--quiet", "Print no summary or progress, only warnings", job.quiet);
  add_log_level(command, job.log_level);
  add_planning_options(command, job);
  add_tuning_options(command, job);
  for (const Refusal& refusal : kRefusals) {
    add_option(command, refusal.flag, "", "",
               [&refusal](Word) {
                 Diagnostic::error(
                     "E445", formatted("`{}` is not supported: {}", refusal.flag, refusal.why))
                     .raise();
               })
        ->expected(0, 1)
        ->group("");
  }
}

std::string to_absolute_path(Word path) { return path_in(real_path("."), path); }

/// No query is one word, or ends as a file's name does.
bool is_query_file(Word word) {
  return word.find_first_of(" \t\n('") == std::string::npos ||
         (lower_case(word).ends_with(".sql") && file_status(word));
}

CommandOutline outline_of(const CLI::App& command) {
  CommandOutline outline{command.get_name(), command.get_description()};
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_group().empty()) continue;
    WordOutline& word = outline.words.emplace_back();
    for (Word name : option->get_snames()) word.flags.push_back("-" + name);
    for (Word name : option->get_lnames()) word.flags.push_back("--" + name);
    if (option->get_expected_min() > 0) word.value = option->get_type_name();
    if (word.flags.empty() && word.value.empty()) word.value = option->get_name();
    word.help = option->get_description();
  }
  return outline;
}

/// Gathers the words of all commands, of which one is given.
class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", "headrace " HEADRACE_VERSION, "Print the version");
    app_.require_subcommand(0, 1)->allow_extras()->footer(kExamples);
    app_.get_formatter()->enable_footer_formatting(false);
    add_run();
    add_sql();
    add_check();
    add_explain();
    add_peek();
    add_explore();
    add_diff();
    add_upkeep();
    add_eval();
    add_set_up();
  }

  Command parse(int count, const char* const* words) {
    try {
      app_.parse(count, words);
    } catch (const CLI::CallForVersion& version) {
      return PrintArguments{formatted("{}\n", version.what())};
    } catch (const CLI::CallForHelp&) {
      return PrintArguments{app_.help()};
    } catch (const CLI::ParseError& fault) {
      Diagnostic::error("E450", printable(fault.what())).help("see `headrace --help`").raise();
    }
    const std::vector<CLI::App*> given = app_.get_subcommands();
    if (given.empty() || !app_.remaining().empty()) raise_no_command();
    check_no_extras(*given.front());
    return command_named(given.front()->get_name());
  }

 private:
  CLI::App& add_command(const char* name, const char* help, const char* examples) {
    names_.emplace_back(name);
    return *app_.add_subcommand(name, help)->group("COMMANDS")->footer(examples);
  }

  void add_run() {
    CLI::App& run = add_command("run", "Run a pipeline", kRunExamples);
    add_option(run, "-n,--dry-run-n", "N", "Try the first N rows of each Source; write nothing",
               [this](Word word) { sample_rows_ = to_count("-n", word); });
    add_flag(run, "--dry-run", "Without -n, the same as `check`", dry_run_);
    add_option(run, "--explain", "[FORMAT]", "The same as `explain`", [this](Word word) {
      format_ = word;
    })->expected(0, 1);
    add_option(run, "--profile", "FILE", "Write a trace of the run, for Perfetto",
               [this](Word word) { profile_ = word; });
    add_option(run, "--report", "FILE", "Write the outcome as JSON, also if the run fails",
               [this](Word word) { report_ = word == "-" ? "/dev/stdout" : word; });
    add_flag(run, "--strict", "Stop at any warning, before an output is changed", strict_);
    add_job_options(run, job_);
    add_cluster(run, job_);
  }

  void add_sql() {
    CLI::App& sql = add_command("sql", "Run a query, and print or write its rows", kSqlExamples);
    add_option(sql, "-o,--output", "FILE",
               "Write the rows, in the format of its extension; - is CSV",
               [this](Word word) { output_ = word; });
    add_option(sql, "-n", "N", "Rows to print without -o (default: 100)",
               [this](Word word) { shown_rows_ = to_count("-n", word, 100'000); });
    add_flag(sql, "--explain", "Show the plan, and run nothing", explains_);
    add_option(sql, "--dead-letters", "FILE", "With -o: write rows that fail there, and go on",
               [this](Word word) { job_.query.dead_letters = to_absolute_path(word); });
    add_option(sql, "--report", "FILE", "With -o: write the outcome as JSON",
               [this](Word word) { report_ = word == "-" ? "/dev/stdout" : word; });
    add_flag(sql, "--strict", "With -o: stop at any warning", strict_);
    add_job_options(sql, job_, "QUERY", "The query, or a .sql file that holds it; - reads it");
    add_cluster(sql, job_);
  }

  Command sql_command() {
    if (job_.pipeline.empty()) {
      Diagnostic::error("E450", "`sql` needs a query")
          .help("as in `headrace sql \"FROM 'sales.csv' LIMIT 5\"`")
          .raise();
    }
    job_.query.is_query = true;
    if (job_.pipeline == "-") {
      job_.pipeline = "/dev/stdin";
      job_.base_dir = job_.base_dir.value_or("");
    } else if (!is_query_file(job_.pipeline)) {
      job_.query_text = std::exchange(job_.pipeline, "query");
    } else if (dialect::format_shown(job_.pipeline, false)) {
      Diagnostic::error(
          "E450", formatted("`{}` is the name of data, not of a query", printable(job_.pipeline)))
          .help(
              formatted("to show its rows: `headrace sql \"FROM '{}'\"`", printable(job_.pipeline)))
          .raise();
    }
    if (output_)
      job_.query.output = *output_ == "-" || (job_.query_text && !job_.base_dir)
                              ? *output_
                              : to_absolute_path(*output_);
    const auto refuse_if = [](bool is_given, const char* flag, const char* why) {
      if (is_given) Diagnostic::error("E450", formatted("`{}` {}", flag, why)).raise();
    };
    refuse_if(shown_rows_ && (output_ || explains_), "-n",
              "is for a table that is printed; use LIMIT");
    for (const auto& [is_given, flag] :
         {std::pair{!report_.empty(), "--report"}, {strict_, "--strict"}})
      refuse_if(is_given && (explains_ || !output_), flag, "is for a run with `-o`");
    if (explains_) return ExplainArguments{job_};
    if (output_) return RunArguments{.job = job_, .report = report_, .strict = strict_};
    refuse_if(job_.query.dead_letters.has_value(), "--dead-letters", "is for a run with `-o`");
    refuse_if(job_.cluster.has_value(), "--cluster", "is for a run with `-o`");
    return SqlArguments{job_, shown_rows_.value_or(100)};
  }

  void add_check() {
    CLI::App& check = add_command("check", "Check a pipeline, reading no rows", kCheckExamples);
    add_flag(check, "--strict", "Fail if there is a warning", strict_);
    add_job_options(check, job_);
  }

  void add_explain() {
    CLI::App& explain =
        add_command("explain", "Show how a pipeline would run, and why", kExplainExamples);
    add_option(explain, "--format", "text|json|dot|html", "The form of the plan (default: text)",
               [this](Word word) { format_ = word; });
    add_flag(explain, "--analyze", "Run the plan and measure it; write no output", analyze_);
    add_option(explain, "--code", "CODE", "Explain a diagnostic's code, such as W307",
               [this](Word word) { code_ = word; });
    add_job_options(explain, job_);
    add_cluster(explain, job_);
  }

  void add_peek() {
    CLI::App& peek = add_command("peek", "Show the first rows that leave a node", kPeekExamples);
    add_option(peek, "--at", "NODE", "The node, or NODE.PORT, or CALL.NODE in a composition",
               [this](Word word) { peek_.at = word; });
    add_option(peek, "-n", "N", "Rows to show (default: 20)",
               [this](Word word) { peek_.rows = to_count("-n", word, 100'000); });
    add_option(peek, "--sample", "N", "Rows to read of each Source (default: 1,000 or as needed)",
               [this](Word word) { peek_.sample_rows = to_count("--sample", word); });
    add_job_options(peek, job_);
  }

  void add_explore() {
    CLI::App& explore = add_command("explore", "Show a pipeline, or a playground, in the browser",
                                    kExploreExamples);
    add_option(
        explore, "--port", "N", "The port on 127.0.0.1 (default: 0, a free one)",
        [this](Word word) { explore_.port = word == "0" ? 0 : to_count("--port", word, 65'535); });
    add_flag(explore, "--no-open", "Print the address, but open no browser", explore_.no_open);
    add_option(explore, "--time-limit", "SECONDS", "Stop each run after this long (default: 60)",
               [this](Word word) {
                 explore_.time_limit_seconds = to_count("--time-limit", word, 1'000'000);
               });
    add_file(explore, "PIPELINE", "The pipeline's YAML file, or a .sql file",
             explore_.job.pipeline);
    add_planning_options(explore, explore_.job);
    add_tuning_options(explore, explore_.job);
  }

  void add_diff() {
    CLI::App& diff = add_command("diff", "Compare the rows of two data files", kDiffExamples);
    add_file(diff, "A", "A data file", diff_.paths[0]);
    add_file(diff, "B", "The file to compare it with", diff_.paths[1]);
    add_option(diff, "--key", "COLUMNS", "Pair rows by these columns, and show what changed",
               [this](Word word) { diff_.key.emplace_back(word); });
    add_option(diff, "--equal", "unordered|ordered|bytes",
               "What counts as equal (default: unordered)",
               [this](Word word) { diff_.equality = to_equality(word); });
    add_option(diff, "--tolerance", "X", "The relative difference allowed between fractions",
               [this](Word word) { diff_.tolerance = to_tolerance(word); });
    add_option(diff, "-n", "N", "Differences to show (default: 10)",
               [this](Word word) { diff_.max_shown = to_count("-n", word, 100'000); });
    add_flag(diff, "-q,--quiet", "Give only the exit code", job_.quiet);
    add_tuning_options(diff, job_);
  }

  void add_upkeep() {
    CLI::App& compact =
        add_command("compact", "Join a Delta table's small files", kCompactExamples);
    add_file(compact, "TABLE", "The table's folder", table_);
    add_option(compact, "--target-size", "SIZE", "The most bytes to join into one (default: 64M)",
               [this](Word word) { target_bytes_ = to_size("--target-size", word); });
    add_flag(compact, "-q,--quiet", "Print no summary", job_.quiet);
    add_tuning_options(compact, job_);

    CLI::App& vacuum = add_command("vacuum", "Remove the files that a Delta table no longer needs",
                                   kVacuumExamples);
    add_file(vacuum, "TABLE", "The table's folder", table_);
    add_option(vacuum, "--retain", "AGE",
               "Keep the versions of so long (default: the table's, or 7d)",
               [this](Word word) { retained_seconds_ = to_seconds("--retain", word); });
    add_flag(vacuum, "--dry-run", "Only list the files", dry_run_);
    add_flag(vacuum, "-q,--quiet", "Print no summary", job_.quiet);
  }

  Command upkeep_command(Word name) const {
    if (table_.empty()) {
      Diagnostic::error("E450", formatted("`{}` needs a Delta table", name))
          .help(formatted("as in `headrace {} lake/orders`", name))
          .raise();
    }
    if (name == "compact") return CompactArguments{table_, target_bytes_, job_};
    return VacuumArguments{table_, retained_seconds_, dry_run_, job_.quiet};
  }

  PeekArguments peek_arguments() {
    if (peek_.at.empty() && lower_case(job_.pipeline).ends_with(".sql")) peek_.at = "query";
    if (peek_.at.empty()) {
      Diagnostic::error("E450", "`peek` needs a node")
          .help("add `--at` and its name; `headrace explain` shows the pipeline's nodes")
          .raise();
    }
    peek_.job = job_;
    return peek_;
  }

  DiffArguments diff_arguments() const {
    if (diff_.paths[1].empty()) {
      Diagnostic::error("E450", "`diff` needs two files")
          .help("as in `headrace diff a.csv b.csv`")
          .raise();
    }
    if (diff_.equality == Equality::Bytes && diff_.tolerance > 0) {
      Diagnostic::error("E450", "`--tolerance` has no meaning with `--equal bytes`").raise();
    }
    if (diff_.equality != Equality::Unordered && !diff_.key.empty()) {
      Diagnostic::error("E450", formatted("`--key` has no meaning with `--equal {}`",
                                          diff_.equality == Equality::Bytes ? "bytes" : "ordered"))
          .help("a key pairs rows wherever they stand, so leave out one of the two")
          .raise();
    }
    return {diff_, job_};
  }

  void add_eval() {
    CLI::App& eval = add_command("eval", "Run CXL on one row, and print JSON", kEvalExamples);
    add_file(eval, "FILE", "A file of CXL statements, in place of -e", eval_.file);
    add_option(eval, "-e,--expr", "CXL", "A statement; repeat it for more",
               [this](Word word) { eval_.lines.push_back(word); });
    add_option(eval, "--record", "JSON", "The row, as an object",
               [this](Word word) { eval_.record = word; });
    add_option(eval, "--field", "NAME=VALUE", "One field of the row",
               [this](Word word) { eval_.fields.push_back(to_assignment("--field", word)); });
    add_now(eval, eval_.now);
    add_option(eval, "--rules-path", "DIR", "Where CXL modules are (default: rules)",
               [this](Word word) { eval_.rules_path = word; });
    add_log_level(eval, eval_.log_level);
  }

  void add_set_up() {
    CLI::App& init = add_command("init", "Print a pipeline that reads a file", kInitExamples);
    add_file(init, "FILE", "A file in any format that a Source reads, or a zip archive",
             init_.file);
    add_option(init, "--sheet", "NAME", "The sheet of a workbook (default: the first)",
               [this](Word word) { init_.sheet = word; });
    add_option(init, "--member", "PATH", "The file in a zip archive (default: the first)",
               [this](Word word) { init_.member = word; });
    add_option(init, "--sample", "N", "Look at only the first N rows",
               [this](Word word) { init_.sample_rows = to_count("--sample", word); });
    add_command("schema", "Print a JSON Schema of the pipeline file, for editors", kSchemaExamples);
    add_option(add_command("completions", "Print a shell's completions", kCompletionsExamples),
               "SHELL", kShells, "The shell", [this](Word word) { shell_ = word; });
  }

  std::string completions() const {
    std::vector<CommandOutline> commands;
    commands.reserve(names_.size());
    for (Word name : names_) commands.push_back(outline_of(*app_.get_subcommand(name)));
    return completion_script(shell_, outline_of(app_), commands);
  }

  [[noreturn]] void raise_no_command() const {
    const std::vector<std::string> words = app_.remaining();
    if (words.empty()) {
      Diagnostic::error("E450", "no command is given")
          .help(formatted("the commands are {}; see `headrace --help`", join(names_)))
          .raise();
    }
    const std::string word = printable(words.front());
    Diagnostic error = Diagnostic::error("E450", formatted("`{}` is not a command", word));
    if (word.starts_with('-')) error.help("options go after the command; see `headrace --help`");
    if (word.ends_with(".yaml") || word.ends_with(".yml")) {
      error.help(formatted("did you mean `headrace run {}`?", word)).raise();
    }
    error.suggest(word, names_).raise();
  }

  static void check_no_extras(const CLI::App& command) {
    std::vector<std::string> extras = command.remaining();
    std::erase(extras, "--");
    if (extras.empty()) return;
    std::vector<std::string> known;
    for (const CLI::Option* option : command.get_options()) {
      if (!option->get_group().empty()) known.push_back(option->get_name());
    }
    const std::string word = extras.front().substr(0, extras.front().find('='));
    Diagnostic error = Diagnostic::error(
        "E450", formatted("`{}` does not take `{}`", command.get_name(), printable(word)));
    const auto meant = closest(word, known);
    error.help(meant ? formatted("did you mean `{}`?", *meant)
                     : formatted("see `headrace {} --help`", command.get_name()));
    error.raise();
  }

  void settle_cluster() {
    // These read few rows or none, and write nothing.
    if (!format_ && (dry_run_ || sample_rows_)) job_.cluster.reset();
    if (!job_.cluster || profile_.empty()) return;
    Diagnostic::error("E450", "`--profile` does not work with `--cluster`")
        .help("`explain --analyze --cluster` measures a cluster's run")
        .raise();
  }

  /// `run` also stands for `check` and `explain`, which lack some of its flags.
  void check_run_flags() const {
    const auto refuse = [](const char* flag, const char* beside) {
      Diagnostic::error("E450", formatted("`{}` has no meaning with `{}`", flag, beside)).raise();
    };
    if (!report_.empty() && !profile_.empty() && real_path(report_) == real_path(profile_)) {
      Diagnostic::error("E322", "`--report` and `--profile` name one file").raise();
    }
    if (!format_ && (!dry_run_ || sample_rows_)) return;
    const char* const other = format_ ? "--explain" : "--dry-run";
    if (!report_.empty()) refuse("--report", other);
    if (!profile_.empty()) refuse("--profile", other);
    if (strict_ && format_) refuse("--strict", other);
  }

  Command command_named(Word name) {
    if (name == "eval") return eval_;
    if (name == "explore") return explore_;
    if (name == "sql") return sql_command();
    if (name == "diff") return diff_arguments();
    if (name == "compact" || name == "vacuum") return upkeep_command(name);
    if (code_) return CodeArguments{*code_};
    if (name == "init" && init_.file.empty()) {
      Diagnostic::error("E450", "`init` needs a data file")
          .help("as in `headrace init sales.csv`")
          .raise();
    }
    if (name == "init") return init_;
    if (name == "schema") return PrintArguments{pipeline_json_schema()};
    if (name == "completions") return PrintArguments{completions()};
    // In `run --explain pipeline.yaml`, the file is taken for the format.
    if (name == "run" && job_.pipeline.empty() && format_) job_.pipeline.swap(*format_);
    if (job_.pipeline.empty()) {
      Diagnostic::error("E450", formatted("`{}` needs a pipeline file", name))
          .help(formatted("as in `headrace {} pipeline.yaml`", name))
          .raise();
    }
    if (name == "peek") return peek_arguments();
    settle_cluster();
    check_run_flags();
    if (name == "explain" || format_) return ExplainArguments{job_, to_format(format_), analyze_};
    if (name == "check" || (dry_run_ && !sample_rows_)) return CheckArguments{job_, strict_};
    return RunArguments{job_, sample_rows_, profile_, report_, strict_};
  }

  CLI::App app_{"Headrace runs batch data jobs: read files, clean, join, total, write.",
                "headrace"};
  std::vector<std::string> names_;
  JobArguments job_;
  PeekArguments peek_;
  ExploreArguments explore_;
  DiffRequest diff_;
  std::string table_;
  std::uint64_t target_bytes_ = 0;
  std::optional<std::int64_t> retained_seconds_;
  std::string profile_;
  std::string report_;
  bool strict_ = false;
  std::optional<std::string> code_;
  bool analyze_ = false;
  EvalArguments eval_;
  InitArguments init_;
  std::string shell_;
  std::optional<std::uint64_t> sample_rows_;
  std::optional<std::string> format_;
  bool dry_run_ = false;
  std::optional<std::string> output_;
  std::optional<std::uint64_t> shown_rows_;
  bool explains_ = false;
};

}  // namespace

Command parse_command_line(int count, const char* const* words) {
  return Parser().parse(count, words);
}

}  // namespace headrace::cli
