#include "exec/sink/publisher.h"

#include <algorithm>
#include <cerrno>
#include <list>
#include <map>
#include <mutex>
#include <set>
#include <span>

#include "base/address.h"
#include "exec/sink/data_set.h"
#include "exec/sink/tables.h"
#include "exec/spill/spill_file.h"
#include "exec/table/table_commit.h"
#include "format/byte_source.h"
#include "format/file_format.h"
#include "format/partition_names.h"
#include "plan/bind/output_paths.h"
#include "plan/plan.h"
#include "plan/steps/write.h"
#include "storage/stores.h"

namespace headrace {
namespace {

using Removal = OutputTransaction::Removal;

/// What is left to do for a closed file once the run has succeeded.
enum class Delivery : std::uint8_t {
  None,
  Commit,
  /// A device or a pipe gets its bytes only now, as the run might have taken rows back.
  CopyIntoStream,
  /// The same for a database.
  LoadIntoTable,
  /// It is put in place before all outputs, as only a table's commit shows it.
  DataFile,
};

/// A file on its way to its target.
struct Entry {
  OutputTarget target;
  Delivery delivery = Delivery::None;
  std::string real_path = {};
  std::string staged_path = {};
  /// As in `OutputTransaction::Placement`.
  std::optional<std::string> predecessor = {};
  std::optional<std::uint64_t> rows = {};       ///< Set once it is closed.
  std::unique_ptr<StagedFile> for_stream = {};  ///< Kept open for a stream or a table.

  bool is_committed() const { return rows && delivery == Delivery::Commit; }
};

[[noreturn]] void raise_exists(const OutputTarget& target) {
  Diagnostic::error("E407", formatted("{} already exists, and its Sink says `if_exists: error`",
                                      printable(target.path, 1000)))
      .help("remove the file, or run with --force to replace it")
      .exits(ExitCode::Io)
      .raise();
}

[[noreturn]] void raise_surplus(const std::string& path, const PartSeries& series) {
  Diagnostic::error("E566", formatted("the run writes {}, and {} would be taken for one more",
                                      counted(series.count, "part"), printable(path, 1000)))
      .note(series.if_exists == IfExists::Error
                ? "its Sink says `if_exists: error`"
                : "nothing shows that it is still as Headrace wrote it, so it is not removed")
      .help("remove it, or set `if_exists: replace_all` to remove every file with a part's name")
      .exits(ExitCode::Io)
      .raise();
}

/// The parts after those that the run wrote, each in its real folder. Raises if one may not be
/// removed, as a reader would take it for a part of the new output.
std::vector<std::string> surplus_parts(std::span<const PartSeries> all) {
  std::vector<std::string> surplus;
  std::map<std::string, std::vector<std::string>> listings;
  for (const PartSeries& series : all) {
    const std::string folder(folder_of(series.names.prefix));
    const auto [listing, is_new] = listings.try_emplace(folder);
    if (is_new) listing->second = list_if_readable(path_in(folder, "."));
    const std::string_view start = name_of(series.names.prefix);
    const std::size_t first = surplus.size();
    for (auto name = std::ranges::lower_bound(listing->second, start);
         name != listing->second.end() && name->starts_with(start); ++name) {
      if (series.names.number_of(folder + *name).value_or(0) <= series.count) continue;
      std::string path = path_in(real_path(folder), *name);
      if (!is_folder(path)) surplus.push_back(std::move(path));
    }
    if (series.if_exists == IfExists::ReplaceAll) continue;
    ask_at_once(folder, surplus.size() - first, [&](std::size_t i) {
      const std::string& path = surplus[first + i];
      if (series.if_exists != IfExists::Overwrite || !is_signed(path))
        raise_surplus(path_in(folder, name_of(path)), series);
    });
  }
  return surplus;
}

/// Whether the file, which may be compressed, starts as a file of dead letters does.
bool is_dead_letter_file(const std::string& path) {
  constexpr std::string_view kStart = "_cxl_dlq_id,_cxl_dlq_timestamp,";
  const StatusOrError status = file_status(path);
  if (!status || status->kind != FileStatus::Kind::Regular || is_stream(path)) return false;
  return open_bytes({path, path, status->size})->peek(kStart.size()).starts_with(kStart);
}

/// Raises if what is at the entry's path stands in the way.
void check_replaceable(const Entry& entry) {
  const OutputTarget& target = entry.target;
  const StatusOrError status = file_status(entry.real_path);
  if (!status || target.if_exists == IfExists::UniqueSuffix) return;
  if (status->kind == FileStatus::Kind::Folder) raise_io_error("write", target.path, EISDIR);
  if (target.if_exists == IfExists::Error) raise_exists(target);
  if (!target.dead_letters || status->size == 0 || is_dead_letter_file(target.path)) return;
  Diagnostic::error("E567",
                    formatted("the dead letters would replace {}, which holds something else",
                              printable(target.path, 1000)))
      .help("move the file, or set `error_handling.dlq.path` to another")
      .exits(ExitCode::Io)
      .raise();
}

/// The real folder to stage in. A link can lead to another file system, which no rename crosses.
std::string folder_for_staging(const Entry& entry) {
  const OutputTarget& target = entry.target;
  if (!target.root.empty() && target.path.starts_with(target.root)) {
    std::string root = path_in(real_path(target.root), "");
    if (entry.real_path == root + target.path.substr(target.root.size())) return root;
  }
  return std::string(folder_of(entry.real_path));
}

/// "out-2.csv" for "out.csv".
std::string with_suffix(std::string_view path, std::uint64_t number, int width) {
  return formatted("{}{}-{:0{}}{}", folder_of(path), stem_of(path), number, std::max(width, 1),
                   extension_of(path));
}

OutputTransaction::Placement placement_of(const Entry& entry) {
  using Placement = OutputTransaction::Placement;
  const OutputTarget& target = entry.target;
  Placement placement{entry.staged_path, entry.real_path, target.path, entry.predecessor};
  if (target.if_exists == IfExists::Error) {
    placement.if_taken = [&target](Placement& /*taken*/) { raise_exists(target); };
  } else if (target.if_exists == IfExists::UniqueSuffix) {
    placement.if_taken = [&entry, &target, number = std::uint64_t{0}](Placement& next) mutable {
      next.path = with_suffix(entry.real_path, ++number, target.unique_suffix_width);
      const bool is_linked = name_of(target.path) != name_of(entry.real_path);
      next.name =
          is_linked ? next.path : with_suffix(target.path, number, target.unique_suffix_width);
    };
  }
  return placement;
}

}  // namespace

struct Publisher::State {
  IfExists as_forced(IfExists if_exists) const {
    const bool refuses = if_exists == IfExists::Error || if_exists == IfExists::ErrorUnlessSame;
    return refuses && options.force ? IfExists::Overwrite : if_exists;
  }
  std::unique_ptr<StagedFile> open(Entry& entry);
  void combine_sections(const Plan& plan);
  void place_data_files();
  void commit_delta_tables(bool with_ledger, RunResult& result);
  void replace_outputs(const Plan* plan, RunResult& result);
  void fit_partitions(const Write& write, const FilesRead& inputs);
  void check_spared(const FilesRead& inputs) const;

  const RunOptions& options;
  PartStaging parts;
  std::unique_ptr<OutputTransaction> transaction =
      begin_transaction(options.spill_dir, options.interrupted);
  /// No run needs to lock a table's folder, so data files have a transaction of their own.
  std::unique_ptr<OutputTransaction> data_files =
      begin_transaction(options.spill_dir, options.interrupted);
  std::list<TableCommit> delta_tables;
  std::mutex mutex;
  std::shared_ptr<const WriteFile> null_device;
  std::list<Entry> entries;
  std::map<const StagedFile*, Entry*> open_entries;
  /// The Sinks for which a store has been asked about an output.
  std::set<const Write*> looked_for;
  std::vector<std::string> retired;
  std::vector<PartSeries> series;
  std::vector<Removal> removals;
  database::Transactions tables{[this] { check_interrupted(options.interrupted); }};
};

std::unique_ptr<StagedFile> Publisher::State::open(Entry& entry) {
  const OutputTarget& target = entry.target;
  if (!parts.prefix.empty()) {
    return transaction->stage_part(parts.prefix + std::to_string(entries.size()), target.path,
                                   parts.may_be_moved);
  }
  if (target.is_table && !options.discard_outputs) {
    entry.delivery = Delivery::LoadIntoTable;
    return stage_in(std::make_shared<LocalFile>(SpillSpace(options.spill_dir).create_file()));
  }
  if (!target.is_table) entry.real_path = real_path(target.path);
  if (options.discard_outputs || entry.real_path == kNullDevice) {
    if (!null_device) null_device = create_file(std::string(kNullDevice), WriteMode::Existing);
    return stage_in(null_device);
  }
  if (target.is_data_file) {
    entry.delivery = Delivery::DataFile;
    return data_files->stage(folder_for_staging(entry), target.path, {});
  }
  if (target.timing != StreamTiming::OnSuccess)
    return stage_standard_output(target.timing == StreamTiming::AtOnceAndAlone,
                                 options.interrupted);
  if (is_stream(target.path)) {
    entry.delivery = Delivery::CopyIntoStream;
    return stage_in(std::make_shared<LocalFile>(SpillSpace(options.spill_dir).create_file()));
  }
  entry.delivery = Delivery::Commit;
  // Each look is a request, and all are made again before the commit.
  if (!is_address(target.path) || looked_for.insert(target.sink).second) check_replaceable(entry);
  return transaction->stage(folder_for_staging(entry), target.path,
                            std::string(target.is_part ? name_of(entry.real_path) : ""));
}

/// Puts one entry in the place of those that are sections of one file.
void Publisher::State::combine_sections(const Plan& plan) {
  std::map<std::string, std::map<std::size_t, Entry*>> files;
  for (Entry& entry : entries) {
    if (entry.target.section && entry.rows && entry.delivery != Delivery::None)
      files[entry.real_path][*entry.target.section] = &entry;
  }
  std::erase_if(files, [](const auto& file) { return file.second.size() == 1; });
  for (const auto& [path, parts] : files) {
    std::vector<Section> sections;
    Entry whole{.target = parts.begin()->second->target, .rows = 0};
    const FileFormat* format = nullptr;
    for (const auto& [node, part] : parts) {
      const auto is_its_write = [&](const Step& step) {
        return step.node == node && step.as<Write>() != nullptr;
      };
      const WriteOptions& written =
          std::ranges::find_if(plan.steps, is_its_write)->as<Write>()->request.options;
      format = &*written.format;
      const std::shared_ptr<const StagedFile> held = std::move(part->for_stream);
      sections.push_back({std::string(format->section_name(written)),
                          held ? std::shared_ptr<const ReadFile>(held, &held->file())
                               : open_file(part->staged_path, Access::Unchecked)});
      *whole.rows += *std::exchange(part->rows, {});
    }
    std::unique_ptr<StagedFile> staged = open(whole);
    whole.staged_path = staged->shared_path();
    format->combine_sections(sections, [&](std::string_view bytes) {
      check_interrupted(options.interrupted);
      staged->file().write(bytes);
    });
    staged->close();
    if (whole.delivery == Delivery::CopyIntoStream) whole.for_stream = std::move(staged);
    entries.push_back(std::move(whole));
  }
}

void Publisher::State::place_data_files() {
  std::vector<OutputTransaction::Placement> placements;
  for (const Entry& entry : entries) {
    if (entry.delivery != Delivery::DataFile || entry.rows.value_or(0) == 0) continue;
    check_interrupted(options.interrupted);
    const OutputTarget& target = entry.target;
    const auto table = std::ranges::find(delta_tables, target.root,
                                         [](const TableCommit& each) { return each.write().root; });
    const InputFile staged{entry.staged_path, target.path,
                           open_file(entry.staged_path, Access::Unchecked)->size()};
    const std::string keyed = target.path.substr(target.root.size());
    const std::string below = delta::plain_path(keyed);
    const std::string real = below == keyed ? entry.real_path : real_path(target.root + below);
    (table != delta_tables.end() ? table->data_files() : *options.data_files)
        .push_back({below, keyed, real, staged.size, lake_format().read_statistics(staged)});
    placements.push_back({entry.staged_path, real, target.root + below});
  }
  if (placements.empty()) return;
  data_files->finish_syncing();
  data_files->commit(placements, {}, {});
}

void Publisher::State::commit_delta_tables(bool with_ledger, RunResult& result) {
  for (TableCommit& table : delta_tables) {
    if (table.has_ledger() != with_ledger) continue;
    const RunResult::Table& outcome = result.tables.emplace_back(table.publish());
    if (table.write().stages_rows()) continue;
    std::uint64_t rows = 0;
    for (const NewDataFile& file : table.data_files()) rows += file.statistics.rows;
    result.outputs.push_back({outcome.path, rows});
  }
}

/// All that can refuse comes before the commit, under the lock that other runs take too.
void Publisher::State::replace_outputs(const Plan* plan, RunResult& result) {
  std::optional<RememberedListings> remembering(std::in_place);
  std::vector<const Write*> partitioned;
  for (const StepId id : plan != nullptr ? plan->schedule : std::vector<StepId>()) {
    const Write* const write = plan->steps[id].as<Write>();
    if (write == nullptr || write->partition_keys.empty() || write->writes_data_files) continue;
    const std::string root = path_in(real_path(write->root), "");
    if (is_folder(root)) transaction->include_folder(root, write->root);
    partitioned.push_back(write);
  }
  transaction->lock();

  for (std::string& path : surplus_parts(series)) removals.push_back({std::move(path)});
  for (const std::string& path : retired) {
    if (is_dead_letter_file(path)) removals.push_back({real_path(path)});
  }
  if (plan != nullptr) {
    const FilesRead inputs(*plan);
    for (const Write* write : partitioned) fit_partitions(*write, inputs);
    check_spared(inputs);
  }
  std::vector<std::string> paths;
  for (const Entry& entry : entries) {
    if (entry.is_committed()) paths.push_back(entry.real_path);
  }
  examine_ahead(paths);
  std::vector<OutputTransaction::Placement> placements;
  for (const Entry& entry : entries) {
    if (!entry.is_committed()) continue;
    check_replaceable(entry);
    placements.push_back(placement_of(entry));
  }
  // A table is likelier to refuse than a rename is.
  const auto commit_tables = [&] {
    remembering.reset();
    commit_delta_tables(/*with_ledger=*/false, result);
    tables.commit();
  };
  std::vector<std::string> changed;
  try {
    const bool has_tables =
        !delta_tables.empty() ||
        std::ranges::contains(entries, Delivery::LoadIntoTable, &Entry::delivery);
    transaction->commit(placements, removals, has_tables ? commit_tables : std::function<void()>());
    for (const auto& placement : placements) changed.push_back(placement.name);
    // Once files are recorded no run reads them again, so all else must be in place by then.
    commit_delta_tables(/*with_ledger=*/true, result);
  } catch (const Error& error) {
    changed.append_range(tables.committed());
    for (const RunResult::Table& table : result.tables) {
      if (table.is_committed) changed.push_back(table.path);
    }
    if (changed.empty()) throw;
    Diagnostic(error.diagnostic())
        .note("the new rows are already in " + printable(listed(changed, "and"), 4000))
        .raise();
  }
  for (auto placed = placements.begin(); Entry& entry : entries) {
    if (entry.is_committed()) entry.target.path = std::move(placed++->name);
  }
}

void Publisher::State::fit_partitions(const Write& write, const FilesRead& inputs) {
  const std::string root = path_in(real_path(write.root), "");
  const std::string start =
      write.root + partition_folder(write.partition_keys.front().name, Value(""));
  std::vector<Entry*> own;
  std::vector<PartitionFile> files;
  std::set<std::string> others;
  for (const Removal& removal : removals) others.insert(removal.path);
  for (Entry& entry : entries) {
    if (!entry.is_committed()) continue;
    if (entry.target.path.starts_with(start)) {
      own.push_back(&entry);
      files.push_back({entry.target.path.substr(write.root.size()), entry.staged_path});
    } else {
      others.insert(entry.real_path);
    }
  }
  const auto is_other_use = [&](const std::string& path) {
    return others.contains(path) || inputs.all().contains(path);
  };
  for (std::string& path :
       fit_into_data_set(write, as_forced(write.if_exists), files, is_other_use)) {
    removals.push_back({std::move(path), root});
  }
  for (std::size_t i = 0; i < own.size(); ++i) {
    Entry& entry = *own[i];
    if (files[i].is_there) entry.delivery = Delivery::None;
    entry.target.path = write.root + files[i].path;
    entry.real_path = real_path(entry.target.path);
    entry.predecessor = files[i].replaces;
  }
}

/// Raises if an input or another output would be lost. Planning checks that too, but cannot know
/// the links among parts and partitions.
void Publisher::State::check_spared(const FilesRead& inputs) const {
  std::map<std::string_view, std::string> written;
  for (const Entry& entry : entries) {
    if (!entry.is_committed() || entry.target.if_exists == IfExists::UniqueSuffix) continue;
    const std::string shown = printable(entry.target.path, 1000);
    inputs.check_spared(entry.real_path, "writing " + shown);
    if (const auto [first, is_new] = written.emplace(entry.real_path, shown); !is_new) {
      Diagnostic::error("E322", formatted("links make one file of {} and {}", first->second, shown))
          .help("remove one of the links")
          .raise();
    }
  }
  for (const Removal& removal : removals) inputs.check_spared(removal.path, "the run");
}

Publisher::Publisher(const RunOptions& options, PartStaging parts)
    : state_(std::make_unique<State>(options, std::move(parts))) {}

Publisher::~Publisher() = default;

std::unique_ptr<StagedFile> Publisher::stage(const OutputTarget& target) {
  Entry entry{target};
  entry.target.if_exists = state_->as_forced(target.if_exists);
  const std::scoped_lock lock(state_->mutex);
  std::unique_ptr<StagedFile> file = state_->open(entry);
  entry.staged_path = file->shared_path();
  state_->open_entries[file.get()] = &state_->entries.emplace_back(std::move(entry));
  return file;
}

void Publisher::close(std::unique_ptr<StagedFile> file, std::uint64_t rows) {
  file->close();
  const std::scoped_lock lock(state_->mutex);
  Entry& entry = *state_->open_entries.extract(file.get()).mapped();
  entry.rows = rows;
  if (entry.delivery == Delivery::CopyIntoStream || entry.delivery == Delivery::LoadIntoTable)
    entry.for_stream = std::move(file);
}

void Publisher::retire(std::string path) {
  const std::scoped_lock lock(state_->mutex);
  if (!state_->options.discard_outputs) state_->retired.push_back(std::move(path));
}

void Publisher::retire_parts(PartSeries series) {
  series.if_exists = state_->as_forced(series.if_exists);
  const std::scoped_lock lock(state_->mutex);
  if (!state_->options.discard_outputs) state_->series.push_back(std::move(series));
}

HandOver Publisher::hand_over() {
  state_->transaction->finish_syncing();
  HandOver all{{}, state_->retired, state_->series};
  for (const Entry& entry : state_->entries) {
    if (entry.rows) all.parts.push_back({entry.target, entry.staged_path, *entry.rows});
  }
  return all;
}

void Publisher::publish(RunResult& result, const Plan* plan) {
  State& state = *state_;
  const std::scoped_lock lock(state.mutex);
  if (plan != nullptr) state.combine_sections(*plan);
  state.transaction->finish_syncing();
  state.entries.sort([](const Entry& a, const Entry& b) { return a.target.path < b.target.path; });
  for (const Entry& entry : state.entries) {
    if (entry.rows && entry.target.dead_letters)
      result.dead_letter_files.push_back({entry.target.path, *entry.rows});
  }
  if (state.options.before_publishing) state.options.before_publishing(result);
  const auto staged_rows = [&](const std::string& table) -> const ReadFile& {
    const auto is_its = [&](const Entry& each) {
      return each.target.is_table && each.target.path == table;
    };
    return std::ranges::find_if(state.entries, is_its)->for_stream->file();
  };
  if (plan != nullptr && !state.options.discard_outputs) {
    for (const Step* step : delta_sinks(*plan))
      state.delta_tables.emplace_back(*plan, *step, state.options);
    state.place_data_files();
    for (TableCommit& table : state.delta_tables) {
      const Write& write = table.write();
      table.prepare(write.stages_rows() ? &staged_rows(write.destinations.front().path) : nullptr,
                    result.file_rows);
    }
    load_tables(*plan, staged_rows, state.tables);
  }
  for (const Entry& entry : state.entries) {
    if (entry.for_stream && !entry.target.is_table)
      copy_into_stream(entry.for_stream->file(), entry.target.path, state.options.interrupted);
  }
  if (!state.options.discard_outputs) state.replace_outputs(plan, result);
  // A file may have got a number after its name.
  result.dead_letter_files.clear();
  for (const Entry& entry : state.entries) {
    if (!entry.rows || entry.target.is_data_file) continue;
    (entry.target.dead_letters ? result.dead_letter_files : result.outputs)
        .push_back({entry.target.path, *entry.rows});
  }
}

}  // namespace headrace
