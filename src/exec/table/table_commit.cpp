#include "exec/table/table_commit.h"

#include <algorithm>

#include "base/address.h"
#include "delta/features.h"
#include "delta/log.h"
#include "delta/statistics.h"
#include "delta/vacuum.h"
#include "exec/table/merge_rows.h"
#include "plan/steps/read.h"
#include "storage/stores.h"

namespace headrace {
namespace {

using Mode = DeltaTarget::Mode;

const Increment* increment_of(const Plan& plan, const Step& step) {
  return plan.increment && plan.increment->sink == plan.nodes[step.node].name ? plan.increment.get()
                                                                              : nullptr;
}

TableFiles all_files(const delta::Snapshot& table) {
  TableFiles files;
  files.reserve(table.files.size());
  for (const delta::DataFile& file : table.files) files.push_back(&file);
  return files;
}

/// It is -1 if a file does not say.
std::int64_t rows_in(const delta::Snapshot& table, const TableFiles& files) {
  std::uint64_t rows = 0;
  for (const delta::DataFile* file : files) {
    const std::optional<std::int64_t> own = delta::FileRanges(table, *file).rows();
    if (!own) return -1;
    rows += *own;
  }
  return static_cast<std::int64_t>(rows);
}

/// The table's rows if, as far as their count shows, all are this job's. Otherwise -1.
std::int64_t own_rows(const Increment& increment, const delta::Snapshot& table) {
  const std::int64_t rows = rows_in(table, all_files(table));
  const auto counted_them = [&](const Increment::Feed& feed) { return feed.before.rows == rows; };
  return rows == 0 || std::ranges::any_of(increment.feeds, counted_them) ? rows : -1;
}

/// Why a full refresh could not give all rows of the table again, or nothing.
std::string why_rows_would_be_lost(const Increment& increment) {
  if (increment.table->files.empty()) return {};
  for (const Increment::Feed& feed : increment.feeds) {
    if (feed.gone)
      return formatted("the file {}, which it has read, is gone", printable(*feed.gone, 1000));
  }
  return own_rows(increment, *increment.table) < 0 ? "another writer has changed its rows" : "";
}

void check_is_new(const delta::Snapshot& table, const Write& write) {
  if (!table.exists() || write.table->target.mode != Mode::Create) return;
  delta::misfit(table, "it exists, and its Sink's `mode` is `create`")
      .at(write.path.span)
      .help("set `mode` to `append`, `replace` or `merge`")
      .raise();
}

void check_folder_is_free(const delta::Snapshot& table, const Span& span) {
  const StatusOrError status = file_status(real_path(table.root));
  std::optional<std::string> file;
  if (status)
    file =
        status->kind == FileStatus::Kind::Folder ? delta::foreign_file(table.root) : table.shown();
  // Another writer may just have made the table.
  if (!file ||
      (status->kind == FileStatus::Kind::Folder && delta::LogListing(table.root).latest() >= 0))
    return;
  delta::misfit(table, formatted("there is no table, but the file {}", printable(*file, 1000)))
      .at(span)
      .note("a log would hide such files from all who read the folder")
      .help("write to a new folder")
      .raise();
}

delta::Change change_of(const TableWrite& sink, bool replaces_rows) {
  if (replaces_rows) return delta::Change::Replace;
  return sink.merges() ? delta::Change::Merge : delta::Change::Append;
}

}  // namespace

void check_delta_table(const Plan& plan, const Step& step, const RunOptions& options) {
  const Write& write = *step.as<Write>();
  const delta::Snapshot& table = *write.table->snapshot;
  check_is_new(table, write);
  if (!table.exists()) check_folder_is_free(table, write.path.span);
  const Increment* const increment = increment_of(plan, step);
  if (increment == nullptr || !increment->is_full_refresh) return;
  delta::check_writable(table, delta::Change::Replace);
  const std::string why = why_rows_would_be_lost(*increment);
  if (why.empty() || options.force || write.table->target.mode == Mode::Replace) return;
  Diagnostic::error("E656",
                    formatted("a full refresh would lose rows of {}, as {}", table.shown(), why))
      .at(write.path.span)
      .help("to replace the table's rows even so, add `--force`")
      .help("to keep them, and load all files on top, give `new_files_only` a new `job`")
      .raise();
}

RunResult::Table unchanged_table(const delta::Snapshot& table) {
  const std::string_view root = table.root;
  return {shown_address(root.substr(0, root.size() - 1)), table.version};
}

TableCommit::TableCommit(const Plan& plan, const Step& step, const RunOptions& options)
    : plan_(plan),
      write_(*step.as<Write>()),
      sink_(*write_.table),
      increment_(increment_of(plan, step)),
      replaces_rows_(sink_.target.mode == Mode::Replace ||
                     (increment_ != nullptr && increment_->is_full_refresh)),
      work_{write_.request.sink, plan.run_id, options, sink_.options, files_},
      table_(sink_.snapshot) {}

void TableCommit::prepare(const ReadFile* changes, std::span<const std::uint64_t> file_rows) {
  if (changes != nullptr) {
    changes_ = {.name = formatted("the rows for `{}`", work_.name.text),
                .size = changes->size(),
                .copy = {std::shared_ptr<void>(), changes}};
  }
  if (increment_ != nullptr) hash_new_files(file_rows);
  // This also finds a table that has been removed, whose log would take any version.
  if (delta::LogListing(table_->root).latest() != table_->version && !move_to_latest()) return;
  make_commit();
}

RunResult::Table TableCommit::publish() {
  while (commit_ && !files_.try_publish(*commit_, *table_, work_.running)) {
    commit_.reset();
    if (move_to_latest()) make_commit();
  }
  RunResult::Table outcome = unchanged_table(*table_);
  if (!commit_) return outcome;
  return {outcome.path, outcome.version + 1, true, files_.all().size(), removed_.size()};
}

void TableCommit::hash_new_files(std::span<const std::uint64_t> file_rows) {
  for (const Increment::Feed& feed : increment_->feeds) {
    delta::Ledger& ledger = ledgers_.emplace_back(feed.after);
    if (increment_->is_full_refresh)
      ledger = {.definition = ledger.definition, .lookups = ledger.lookups};
    for (const StoredColumn& column :
         sink_.merges() ? lake_format().read_schema(changes_) : std::vector<StoredColumn>()) {
      if (column.name != TableWrite::kDeletes) ledger.columns.insert(lower_case(column.name));
    }
    std::vector<std::uint64_t> hashes(feed.files.size());
    ask_at_once(feed.files.empty() ? "" : feed.files.front().input.path, hashes.size(),
                [&](std::size_t i) {
                  const Increment::NewFile& file = feed.files[i];
                  hashes[i] = file.hash ? *file.hash : delta::content_hash(file.input, [&] {
                    check_interrupted(work_.running.interrupted);
                  });
                });
    std::vector<const InputFile*> inputs;
    for (const Increment::NewFile& file : feed.files) {
      ledger.files[file.name] = {file.input.size, hashes[inputs.size()], file.stamp,
                                 file_rows[feed.first_file + inputs.size()] == 0};
      inputs.push_back(&file.input);
    }
    check_objects_unchanged(inputs);
  }
}

bool TableCommit::move_to_latest() {
  const std::shared_ptr<const delta::Snapshot> before =
      std::exchange(table_, load_successor(*table_));
  if (increment_ != nullptr && is_loaded_by_twin(*table_)) return false;
  check_is_new(*table_, write_);
  delta::check_writable(*table_, change_of(sink_, replaces_rows_));
  const auto has_rule = [](const delta::TableColumn& column) { return !column.nulls.is_lax(); };
  if (before->schema != table_->schema &&
      (replaces_rows_ || std::ranges::any_of(table_->schema.columns, has_rule)))
    raise_conflict(*table_, "it has another schema");
  if (std::ranges::equal(before->files, table_->files, {}, &delta::DataFile::path,
                         &delta::DataFile::path))
    return true;
  if (replaces_rows_) raise_conflict(*table_, "this run would replace rows that it has not seen");
  for (const StepId id : plan_.schedule) {
    const Read* const read = plan_.steps[id].as<Read>();
    if (read != nullptr && read->snapshot == sink_.snapshot)
      raise_conflict(*table_, formatted("`{}` has read it as it was before",
                                        plan_.nodes[plan_.steps[id].node].name));
  }
  return true;
}

/// Raises if a run of the same job has committed anything else.
bool TableCommit::is_loaded_by_twin(const delta::Snapshot& latest) const {
  std::map<std::string, delta::Ledger> now = delta::ledgers_of(latest);
  bool has_twin = false;
  bool has_all = !increment_->is_full_refresh;
  for (std::size_t i = 0; i < ledgers_.size(); ++i) {
    const Increment::Feed& feed = increment_->feeds[i];
    delta::Ledger& theirs = now[feed.job];
    has_twin |= theirs != feed.before;
    has_all &= theirs.definition == feed.after.definition && theirs.lookups == feed.after.lookups;
    for (const Increment::NewFile& file : feed.files) {
      const delta::LoadedFile& own = ledgers_[i].files.at(file.name);
      const auto same = theirs.files.find(file.name);
      has_all &= same != theirs.files.end() && same->second.size == own.size &&
                 same->second.hash == own.hash;
    }
  }
  if (has_twin && !has_all)
    raise_conflict(latest, "it was another run of this job, with other files");
  return has_twin;
}

/// The files show which undeclared columns there are.
delta::TableSchema TableCommit::evolved_schema() const {
  delta::Evolution evolution = sink_.evolution();
  evolution.may_lack_columns = sink_.merges();
  const auto add = [&](const StoredColumn& column) {
    if (std::ranges::contains(write_.request.names, column.name) ||
        std::ranges::contains(evolution.columns, column.name, &Member::name))
      return;
    evolution.columns.push_back({column.name, delta::table_type(column.type).value_or(Type())});
  };
  if (sink_.merges()) {
    std::ranges::for_each(lake_format().read_schema(changes_), add);
  } else {
    for (const NewDataFile& file : files_.all())
      std::ranges::for_each(file.statistics.columns, add, &FileStatistics::OfColumn::column);
  }
  return evolution.applied_to(*table_, work_.name.span);
}

void TableCommit::merge(const delta::TableSchema& schema) {
  files_.discard();
  const bool is_in_doubt = increment_ != nullptr && increment_->out_of_sequence && !replaces_rows_;
  MergeRequest request{sink_, table_, schema, changes_, replaces_rows_, is_in_doubt};
  for (const delta::Ledger& ledger : ledgers_) request.own_columns.insert_range(ledger.columns);
  Merged merged = merge_rows(request, work_);
  removed_ = std::move(merged.removed);
  // A key that the table lacks may have been deleted by a row that comes later.
  const bool may_revive =
      std::ranges::contains(write_.request.names, TableWrite::kDeletes) && !files_.all().empty();
  const std::optional<Name>& by = sink_.target.sequence_by;
  if (!is_in_doubt || !(by ? merged.has_ties : !removed_.empty() || may_revive)) return;
  Diagnostic error =
      Diagnostic::error("E653", formatted("{}, so a full run could keep other rows than `{}` would",
                                          *increment_->out_of_sequence, work_.name.text));
  if (by)
    error.note(formatted("a new row has the key and the `{}` of one in the table, but other values",
                         printable(by->text)));
  error.at(work_.name.span)
      .help(
          "choose the winner by a column that has no ties, with `sequence_by`, or run with "
          "`--full-refresh`")
      .help(formatted("to let the latest run win, set `new_files_only: {{per_run: [{}]}}`",
                      work_.name.text))
      .raise();
}

void TableCommit::make_commit() {
  const delta::TableSchema schema = evolved_schema();
  removed_.clear();
  if (sink_.merges()) merge(schema);
  if (replaces_rows_) removed_ = all_files(*table_);
  const bool keeps_schema = schema == table_->schema;
  if (increment_ == nullptr && keeps_schema && removed_.empty() && files_.all().empty()) return;

  const bool merges = sink_.merges() && !replaces_rows_;
  const char* const mode = replaces_rows_                      ? "Overwrite"
                           : sink_.target.mode == Mode::Create ? "ErrorIfExists"
                                                               : "Append";
  delta::Commit& commit = commit_.emplace(*table_, merges ? "MERGE" : "WRITE", merges ? "" : mode,
                                          /*changes_rows=*/true);
  if (!keeps_schema) commit.set_schema(schema);
  for (const delta::DataFile* file : removed_) commit.remove(*file);
  files_.add_to(commit, *table_, schema, sink_.target.key);
  if (increment_ != nullptr) record_files(commit);
}

void TableCommit::record_files(delta::Commit& commit) const {
  std::int64_t rows = replaces_rows_ ? 0 : own_rows(*increment_, *table_);
  if (rows >= 0) {
    if (!replaces_rows_) rows -= rows_in(*table_, removed_);
    for (const NewDataFile& file : files_.all())
      rows += static_cast<std::int64_t>(file.statistics.rows);
  }
  for (std::size_t i = 0; i < ledgers_.size(); ++i) {
    delta::Ledger ledger = ledgers_[i];
    ledger.rows = rows;
    delta::record_ledger(increment_->feeds[i].job, increment_->feeds[i].before, ledger, commit);
  }
  if (!increment_->is_full_refresh) return;
  // The rows of other jobs are gone, so those must read their files again.
  for (const auto& [job, ledger] : delta::ledgers_of(*table_)) {
    if (!std::ranges::contains(increment_->feeds, job, &Increment::Feed::job))
      delta::record_ledger(job, ledger, {.rows = -1}, commit);
  }
}

}  // namespace headrace
