// A run that reads only the files that its job has not committed to its Delta table.
#pragma once

#include "delta/ledger.h"
#include "plan/bind/binder.h"

namespace headrace {

struct Increment {
  struct NewFile {
    InputFile input;
    /// In the ledger.
    std::string name;
    std::int64_t stamp = 0;
    /// Set if planning had to read it.
    std::optional<std::uint64_t> hash = {};
  };

  /// A Source with `new_files_only`.
  struct Feed {
    NodeId node = 0;
    NewFilesOnly settings;
    std::string job;
    /// As the table has it.
    delta::Ledger before;
    /// As it will be, but for `files` and the table's rows.
    delta::Ledger after;
    /// Where its new files start in `Plan::files`.
    std::size_t first_file = 0;
    std::vector<NewFile> files = {};
    /// The first recorded file that is no longer there.
    std::optional<std::string> gone = {};
    /// The first new file that comes before one that was read.
    std::optional<std::string> late = {};
  };

  std::string sink;
  std::shared_ptr<const delta::Snapshot> table;
  std::map<std::string, delta::Ledger> ledgers;
  bool is_full_refresh = false;
  std::size_t feed_count = 0;
  /// Those that are bound.
  std::vector<Feed> feeds = {};
  /// Says why, if a new row could come before one of the table in a full run, and that matters.
  std::optional<std::string> out_of_sequence = {};
  /// A Source has no file left from which to take its columns.
  bool lacks_columns = false;

  bool has_new_files() const;
  /// Whether the job has nothing to do, and so need not be bound.
  bool is_idle() const { return feeds.size() == feed_count && !has_new_files(); }
  /// Null unless that Source has `new_files_only`.
  const Feed* feed_of(NodeId source) const;
};

/// Before binding: sets `Plan::increment`, if a Source has `new_files_only`.
void begin_increment(const Graph& graph, const PlanOptions& options, Plan& plan);

/// Leaves the Source's new files, or else a model. Returns whether its job has run before. Raises
/// for a file that has changed.
bool keep_new_files(const Binder& binder, const SourceSpec& spec, std::vector<PlannedFile>& files);

/// After binding: raises if the table would differ from that of a full run.
void finish_increment(const Graph& graph, Plan& plan);

std::uint64_t mixed_fingerprint(std::uint64_t first, std::uint64_t second);

// Code without its layout and its comments. What cannot be cut into tokens stays as it is.
std::string cxl_without_layout(const std::string& text);
std::string sql_without_layout(const std::string& text);

}  // namespace headrace
