#include "exec/sink/publisher.h"

#include <algorithm>
#include <cerrno>
#include <list>
#include <map>
#include <mutex>
#include <ranges>
#include <set>

#include "base/buffer.h"
#include "base/paths.h"
#include "exec/sink/background_sync.h"
#include "exec/sink/data_set.h"
#include "exec/sink/file_system.h"
#include "exec/sink/leftovers.h"
#include "exec/sink/staging.h"
#include "exec/spill/spill_space.h"
#include "format/partition_names.h"
#include "plan/files_read.h"
#include "plan/plan.h"
#include "plan/steps/write.h"

namespace headrace {
namespace {

constexpr const char* kNullDevice = "/dev/null";

/// A file on its way to its target.
struct Entry {
  enum class Way : std::uint8_t {
    Rename,
    Copy,  ///< Into a device or a pipe, which must not see rows that the run may yet take back.
    Send,  ///< To standard output, at once.
    Discard,
    HandOver,
  };

  OutputTarget target;
  Way way = Way::Rename;
  bool syncs = false;
  std::string real_path = {};
  std::string staged_path = {};
  /// If nothing is at its own path, the file whose rights it takes.
  std::optional<std::string> predecessor = {};
  File file = {};
  std::optional<std::uint64_t> rows = {};  ///< Once it is closed.

  bool is_renamed() const { return rows && way == Way::Rename; }
};

/// Returns false if the stream's reader has gone.
bool send(const File& stream, std::string_view bytes, const std::atomic<bool>* interrupted) {
  while (!bytes.empty()) {
    check_interrupted(interrupted);
    const std::optional<std::size_t> taken = file_system::write_some(stream, bytes);
    if (!taken) return false;
    bytes.remove_prefix(*taken);
  }
  return true;
}

class Staged final : public StagedFile {
 public:
  Staged(Entry& entry, BackgroundSync& background, const std::atomic<bool>* interrupted)
      : entry_(entry), background_(background), interrupted_(interrupted) {}
  Staged(const Staged&) = delete;
  Staged& operator=(const Staged&) = delete;
  ~Staged() override {
    if (entry_.rows) return;
    entry_.file = {};
    if (entry_.way == Entry::Way::Rename) file_system::discard_file(entry_.staged_path);
  }

  const File& file() const override {
    if (entry_.file.descriptor() < 0) {
      entry_.file = file_system::reopen(entry_.staged_path, entry_.target.path);
    }
    return entry_.file;
  }

  std::string shared_path() const override {
    return entry_.way == Entry::Way::Rename ? entry_.staged_path : "";
  }

  bool try_send(std::string_view bytes) override {
    if (entry_.way != Entry::Way::Send) return false;
    if (!send(entry_.file, bytes, interrupted_) && entry_.target.flow == Flow::AtOnceAndAlone) {
      Diagnostic::error("E401", "standard output was closed").exits(ExitCode::Ok).raise();
    }
    return true;
  }

  void sync_soon() const override {
    if (entry_.syncs) background_.request(entry_.file);
  }

  void set_aside() override {
    if (entry_.way == Entry::Way::HandOver && entry_.file.descriptor() >= 0)
      file_system::flush(entry_.file);
    if (entry_.way != Entry::Way::Copy && entry_.way != Entry::Way::Send) entry_.file = {};
  }

  void close(std::uint64_t rows) override {
    if (entry_.way == Entry::Way::Rename) {
      if (entry_.target.is_part) file_system::sign(file(), name_of(entry_.real_path));
      file().sync();
    }
    set_aside();
    entry_.rows = rows;
  }

 private:
  Entry& entry_;
  BackgroundSync& background_;
  const std::atomic<bool>* interrupted_;
};

[[noreturn]] void raise_exists(const OutputTarget& target) {
  Diagnostic::error("E407", formatted("{} already exists, and its Sink says `if_exists: error`",
                                      printable(target.path, 1000)))
      .help("remove the file, or run with --force to replace it")
      .exits(ExitCode::Io)
      .raise();
}

/// Raises if what is at the entry's path stands in the way.
void check_replaceable(const Entry& entry) {
  const OutputTarget& target = entry.target;
  const std::optional<file_system::Status> status = file_system::status(entry.real_path);
  if (!status || target.if_exists == IfExists::UniqueSuffix) return;
  if (status->is_folder) raise_io_error("write", target.path, EISDIR);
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

void copy_into_stream(const Entry& entry, const std::atomic<bool>* interrupted) {
  std::optional<File> stream;
  while (!(stream = file_system::open_stream(entry.target.path))) wait_a_moment(interrupted);
  const Buffer block(std::size_t{64} << 10);
  std::uint64_t offset = 0;
  while (const std::size_t bytes = entry.file.read_at(offset, block.data(), block.size())) {
    const bool taken = send(*stream, {block.data(), bytes}, interrupted);
    // Whoever reads standard output may stop early, as `head` does.
    if (!taken && entry.real_path.ends_with("/fd/1")) return;
    if (!taken) raise_io_error("write", entry.target.path, EPIPE);
    offset += bytes;
  }
}

/// "out-2.csv" for "out.csv".
std::string with_suffix(std::string_view path, std::uint64_t number, int width) {
  return formatted("{}{}-{:0{}}{}", folder_of(path), stem_of(path), number, std::max(width, 1),
                   extension_of(path));
}

/// Sets the target's path to the one that the file got.
void rename_into_place(Entry& entry) {
  OutputTarget& target = entry.target;
  const auto rename_to = [&](const std::string& path) {
    const bool replace =
        target.if_exists != IfExists::Error && target.if_exists != IfExists::UniqueSuffix;
    return file_system::rename(entry.staged_path, path, replace, target.path);
  };
  if (rename_to(entry.real_path)) return;
  if (target.if_exists == IfExists::Error) raise_exists(target);
  std::uint64_t number = 1;
  while (!rename_to(with_suffix(entry.real_path, number, target.unique_suffix_width))) ++number;
  const bool is_link = name_of(target.path) != name_of(entry.real_path);
  target.path =
      with_suffix(is_link ? entry.real_path : target.path, number, target.unique_suffix_width);
}

/// Any other failure means that the old outputs stand, so this one must say that they do not.
void after_renaming(const auto& action) {
  try {
    action();
  } catch (const Error& error) {
    Diagnostic(error.diagnostic())
        .note("all outputs are in place, but the run could not finish with their folders")
        .help("run the job again: a surplus file may be left, or a crash may undo a rename")
        .raise();
  }
}

}  // namespace

struct Publisher::State {
  State(const RunOptions& run_options, PartStaging staging_of_parts)
      : options(run_options), parts(std::move(staging_of_parts)) {}

  IfExists as_forced(IfExists if_exists) const {
    const bool refuses = if_exists == IfExists::Error || if_exists == IfExists::ErrorUnlessSame;
    return refuses && options.force ? IfExists::Overwrite : if_exists;
  }
  void open(Entry& entry);
  void replace_outputs(const Plan* plan);
  void fit_partitions(const Write& write, const FilesRead& inputs);
  void check_spared(const FilesRead& inputs) const;
  void prepare(const Entry& entry);
  void rename_all();
  void remove_surplus();

  const RunOptions& options;
  PartStaging parts;
  std::mutex mutex;
  std::vector<std::string> made_folders;
  std::map<std::string, StagingFolder> staging;  // By real folder: all runs lock in one sequence.
  std::list<Entry> entries;
  std::vector<std::string> retired;
  std::vector<PartSeries> series;
  std::vector<std::string> surplus;          // In real folders.
  std::set<std::string> thinned_partitions;  // With the folders above them, below their root.
  std::set<std::string> changed_folders;
  BackgroundSync background;
};

void Publisher::State::open(Entry& entry) {
  const std::string& path = entry.target.path;
  if (!parts.prefix.empty()) {
    entry.way = Entry::Way::HandOver;
    entry.syncs = parts.may_be_moved;
    entry.staged_path = parts.prefix + std::to_string(entries.size());
    entry.file = file_system::create(entry.staged_path, path);
    return;
  }
  entry.real_path = real_path(path);
  if (options.discard_outputs || entry.real_path == kNullDevice) {
    entry.way = Entry::Way::Discard;
    entry.staged_path = kNullDevice;
  } else if (entry.target.flow != Flow::OnSuccess) {
    entry.way = Entry::Way::Send;
    entry.file = file_system::open_standard_output();
  } else if (is_stream(path)) {
    entry.way = Entry::Way::Copy;
    entry.file = SpillSpace(options.spill_dir).create_file();
  } else {
    entry.syncs = true;
    check_replaceable(entry);
    const std::string folder = folder_for_staging(entry);
    entry.staged_path =
        staging.try_emplace(folder, folder, path, made_folders).first->second.new_path();
    entry.file = file_system::create(entry.staged_path, path);
  }
}

/// All that can refuse comes before the first rename, under the locks that other runs take too.
void Publisher::State::replace_outputs(const Plan* plan) {
  std::vector<const Write*> partitioned;
  for (const StepId id : plan != nullptr ? plan->schedule : std::vector<StepId>()) {
    const Write* const write = plan->steps[id].as<Write>();
    if (write == nullptr || write->partition_keys.empty()) continue;
    const std::string root = path_in(real_path(write->root), "");
    if (file_system::is_folder(root)) staging.try_emplace(root, root, write->root, made_folders);
    partitioned.push_back(write);
  }
  std::list<PublishingLock> locks;
  for (const auto& [folder, own] : staging)
    locks.emplace_back(folder, own.output(), options.interrupted);

  surplus = surplus_parts(series);
  for (const std::string& path : retired) {
    if (is_dead_letter_file(path)) surplus.push_back(real_path(path));
  }
  if (plan != nullptr) {
    const FilesRead inputs(*plan);
    for (const Write* write : partitioned) fit_partitions(*write, inputs);
    check_spared(inputs);
  }
  for (const Entry& entry : entries) {
    if (entry.is_renamed()) prepare(entry);
  }
  rename_all();
  after_renaming([&] { remove_surplus(); });
}

void Publisher::State::fit_partitions(const Write& write, const FilesRead& inputs) {
  const std::string root = path_in(real_path(write.root), "");
  const std::string start =
      write.root + partition_folder(write.partition_keys.front().name, Value(""));
  std::vector<Entry*> own;
  std::vector<PartitionFile> files;
  std::set<std::string> others(surplus.begin(), surplus.end());
  for (Entry& entry : entries) {
    if (!entry.is_renamed()) continue;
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
    for (std::size_t end = root.size(); (end = path.find('/', end + 1)) != std::string::npos;) {
      thinned_partitions.insert(path.substr(0, end + 1));
    }
    surplus.push_back(std::move(path));
  }
  for (std::size_t i = 0; i < own.size(); ++i) {
    Entry& entry = *own[i];
    if (files[i].is_there) entry.way = Entry::Way::Discard;
    entry.target.path = write.root + files[i].path;
    entry.real_path = real_path(entry.target.path);
    entry.predecessor = files[i].replaces;
  }
}

/// Planning could not know the links among parts and partitions.
void Publisher::State::check_spared(const FilesRead& inputs) const {
  std::map<std::string_view, std::string> written;
  for (const Entry& entry : entries) {
    if (!entry.is_renamed() || entry.target.if_exists == IfExists::UniqueSuffix) continue;
    const std::string shown = printable(entry.target.path, 1000);
    inputs.check_spared(entry.real_path, "writing " + shown);
    if (const auto [first, is_new] = written.emplace(entry.real_path, shown); !is_new) {
      Diagnostic::error("E322", formatted("links make one file of {} and {}", first->second, shown))
          .help("remove one of the links")
          .raise();
    }
  }
  for (const std::string& path : surplus) inputs.check_spared(path, "the run");
}

/// Finds what would stop the rename, and hands on the rights of the file that is replaced.
void Publisher::State::prepare(const Entry& entry) {
  check_replaceable(entry);
  if (entry.target.if_exists != IfExists::UniqueSuffix) {
    std::optional<file_system::Rights> rights = file_system::rights_of(entry.real_path);
    if (!rights && entry.predecessor) rights = file_system::rights_of(*entry.predecessor);
    if (rights) file_system::give_rights(entry.staged_path, *std::move(rights), entry.target.path);
  }
  const std::string folder(folder_of(entry.real_path));
  if (!changed_folders.insert(folder).second) return;
  file_system::make_folders(folder, entry.target.path, made_folders);
  file_system::check_writable(folder, entry.target.path);
}

void Publisher::State::rename_all() {
  std::vector<std::string> renamed;
  for (Entry& entry : entries) {
    if (!entry.is_renamed()) continue;
    try {
      rename_into_place(entry);
    } catch (const Error& error) {
      if (renamed.empty()) throw;
      Diagnostic(error.diagnostic())
          .note(formatted("{} in place already, and the others are as they were: {}",
                          counted(renamed.size(), "new output"), printable(join(renamed), 1000)))
          .raise();
    }
    renamed.push_back(entry.target.path);
  }
}

void Publisher::State::remove_surplus() {
  for (const std::string& path : surplus) {
    file_system::remove_file(path);
    changed_folders.emplace(folder_of(path));
  }
  // From the inside out. A folder that holds anything stays.
  for (const std::string& folder : std::views::reverse(thinned_partitions)) {
    file_system::discard_folder(folder);
    if (file_system::status(folder)) continue;
    changed_folders.erase(folder);
    changed_folders.emplace(folder_of(std::string_view(folder).substr(0, folder.size() - 1)));
  }
}

Publisher::Publisher(const RunOptions& options, PartStaging parts)
    : state_(std::make_unique<State>(options, std::move(parts))) {}

Publisher::~Publisher() {
  state_->entries.clear();
  state_->staging.clear();
  const std::vector<std::string>& made = state_->made_folders;
  std::for_each(made.rbegin(), made.rend(), file_system::discard_folder);
}

std::unique_ptr<StagedFile> Publisher::stage(const OutputTarget& target) {
  Entry entry{target};
  entry.target.if_exists = state_->as_forced(target.if_exists);
  const std::scoped_lock lock(state_->mutex);
  state_->open(entry);
  return std::make_unique<Staged>(state_->entries.emplace_back(std::move(entry)),
                                  state_->background, state_->options.interrupted);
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
  state_->background.finish();
  HandOver all{{}, state_->retired, state_->series};
  for (const Entry& entry : state_->entries) {
    if (entry.rows) all.parts.push_back({entry.target, entry.staged_path, *entry.rows});
  }
  return all;
}

void Publisher::publish(RunResult& result, const Plan* plan) {
  State& state = *state_;
  const std::scoped_lock lock(state.mutex);
  state.background.finish();
  state.entries.sort([](const Entry& a, const Entry& b) { return a.target.path < b.target.path; });
  for (const Entry& entry : state.entries) {
    if (entry.rows && entry.target.dead_letters)
      result.dead_letter_files.push_back({entry.target.path, *entry.rows});
  }
  if (state.options.before_publishing) state.options.before_publishing(result);
  for (const Entry& entry : state.entries) {
    if (entry.rows && entry.way == Entry::Way::Copy)
      copy_into_stream(entry, state.options.interrupted);
  }
  if (!state.options.discard_outputs) state.replace_outputs(plan);
  state.staging.clear();
  for (const std::string& made : std::exchange(state.made_folders, {})) {
    state.changed_folders.emplace(folder_of(made));
  }
  after_renaming([&] { std::ranges::for_each(state.changed_folders, file_system::sync_folder); });

  for (const Entry& entry : state.entries) {
    if (entry.rows && !entry.target.dead_letters)
      result.outputs.push_back({entry.target.path, *entry.rows});
  }
}

}  // namespace headrace
