#include "exec/sink/publisher.h"

#include <algorithm>
#include <cerrno>
#include <list>
#include <map>
#include <mutex>
#include <set>

#include "base/buffer.h"
#include "base/paths.h"
#include "exec/sink/background_sync.h"
#include "exec/sink/file_system.h"
#include "exec/sink/staging.h"
#include "exec/spill/spill_space.h"
#include "format/partition_names.h"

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
  std::optional<file_system::Status> replaced = {};
  File file = {};
  std::optional<std::uint64_t> rows = {};  ///< Once it is closed.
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
      Diagnostic::error("", "standard output was closed").exits(ExitCode::Ok).raise();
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
      if (entry_.replaced) file_system::copy_access(file(), *entry_.replaced);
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
  Diagnostic::error("", formatted("{} already exists, and its Sink says `if_exists: error`",
                                  printable(target.path, 1000)))
      .help("remove the file, or run with --force to replace it")
      .exits(ExitCode::Io)
      .raise();
}

/// The file at the entry's path, if there is one. Raises if it stands in the way.
std::optional<file_system::Status> file_to_replace(const Entry& entry) {
  const std::optional<file_system::Status> status = file_system::status(entry.real_path);
  if (!status || entry.target.if_exists == IfExists::UniqueSuffix) return std::nullopt;
  if (status->is_folder) raise_io_error("write", entry.target.path, EISDIR);
  if (entry.target.if_exists == IfExists::Error) raise_exists(entry.target);
  return status;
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

std::vector<std::string> data_files_in(const std::string& folder) {
  std::vector<std::string> paths;
  for (const std::string& name : file_system::list(folder)) {
    std::string path = path_in(folder, name);
    const std::optional<file_system::Status> status = file_system::status(path);
    if (is_data_file(name) && status && !status->is_folder) paths.push_back(std::move(path));
  }
  return paths;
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
    const bool replace = target.if_exists == IfExists::Overwrite;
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

  void open(Entry& entry);
  void prepare(const Entry& entry);
  void rename_all();
  void remove(const std::string& path);
  void remove_surplus_parts();
  void clear_replaced_folders();

  const RunOptions& options;
  PartStaging parts;
  std::mutex mutex;
  std::vector<std::string> made_folders;
  std::map<std::string, StagingFolder> staging;  // By real folder: all runs lock in one sequence.
  std::list<Entry> entries;
  std::vector<std::string> retired;
  std::vector<std::pair<PartNames, std::uint64_t>> series;
  std::vector<std::pair<std::string, IfExists>> replaced_folders;
  std::set<std::string> changed_folders;
  BackgroundSync background;
};

void Publisher::State::open(Entry& entry) {
  const std::string& path = entry.target.path;
  if (!parts.prefix.empty()) {
    entry.way = Entry::Way::HandOver;
    entry.syncs = parts.may_be_moved;
    entry.staged_path = parts.prefix + std::to_string(entries.size());
    entry.file = file_system::create(entry.staged_path, std::nullopt, path);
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
    entry.replaced = file_to_replace(entry);
    const std::string folder = folder_for_staging(entry);
    entry.staged_path =
        staging.try_emplace(folder, folder, path, made_folders).first->second.new_path();
    entry.file = file_system::create(entry.staged_path, entry.replaced, path);
  }
}

/// Finds what would stop the rename, while all outputs are still the old ones.
void Publisher::State::prepare(const Entry& entry) {
  file_to_replace(entry);
  const std::string folder(folder_of(entry.real_path));
  if (!changed_folders.insert(folder).second) return;
  file_system::make_folders(folder, entry.target.path, made_folders);
  file_system::check_writable(folder, entry.target.path);
}

void Publisher::State::rename_all() {
  std::vector<std::string> renamed;
  for (Entry& entry : entries) {
    if (!entry.rows || entry.way != Entry::Way::Rename) continue;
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

void Publisher::State::remove(const std::string& path) {
  file_system::remove_file(path);
  changed_folders.emplace(folder_of(path));
}

void Publisher::State::remove_surplus_parts() {
  std::map<std::string, std::vector<std::string>> listings;
  for (const auto& [names, count] : series) {
    const std::string shown(folder_of(names.prefix));
    const auto [listing, is_new] = listings.try_emplace(shown);
    if (is_new) listing->second = file_system::list(path_in(shown, "."));
    const std::string_view start = name_of(names.prefix);
    std::vector<std::string> kept;
    for (auto name = std::ranges::lower_bound(listing->second, start);
         name != listing->second.end() && name->starts_with(start); ++name) {
      if (names.number_of(shown + *name).value_or(0) <= count) continue;
      if (const std::string path = path_in(real_path(shown), *name); file_system::is_signed(path)) {
        remove(path);
      } else {
        kept.push_back(shown + *name);
      }
    }
    if (kept.empty() || !options.warn) continue;
    options.warn(Diagnostic::warning(
                     "", formatted("kept {} that this run did not write: {}",
                                   counted(kept.size(), "part"), printable(join(kept), 1000)))
                     .note("a surplus part is removed only if it is still as Headrace wrote it"));
  }
}

void Publisher::State::clear_replaced_folders() {
  std::set<std::string_view> written;
  for (const Entry& entry : entries) written.insert(entry.target.path);
  for (const auto& [folder, if_exists] : replaced_folders) {
    for (const std::string& path : data_files_in(folder)) {
      if (!written.contains(path)) remove(path);
    }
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
  if (state_->options.force && target.if_exists == IfExists::Error) {
    entry.target.if_exists = IfExists::Overwrite;
  }
  const std::scoped_lock lock(state_->mutex);
  state_->open(entry);
  return std::make_unique<Staged>(state_->entries.emplace_back(std::move(entry)),
                                  state_->background, state_->options.interrupted);
}

void Publisher::retire(std::string path) {
  const std::scoped_lock lock(state_->mutex);
  if (!state_->options.discard_outputs) state_->retired.push_back(std::move(path));
}

void Publisher::retire_parts(PartNames names, std::uint64_t count) {
  const std::scoped_lock lock(state_->mutex);
  if (!state_->options.discard_outputs) state_->series.emplace_back(std::move(names), count);
}

void Publisher::replace_folder(std::string folder, IfExists if_exists) {
  if (state_->options.discard_outputs) return;
  if (if_exists == IfExists::Error && !state_->options.force && state_->parts.prefix.empty()) {
    if (const auto old = data_files_in(folder); !old.empty()) raise_exists({old.front()});
    return;
  }
  const std::scoped_lock lock(state_->mutex);
  state_->replaced_folders.emplace_back(std::move(folder), if_exists);
}

HandOver Publisher::hand_over() {
  state_->background.finish();
  HandOver all{{}, state_->retired, state_->series, state_->replaced_folders};
  for (const Entry& entry : state_->entries) {
    if (entry.rows) all.parts.push_back({entry.target, entry.staged_path, *entry.rows});
  }
  return all;
}

void Publisher::publish(RunResult& result) {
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
  {
    std::list<PublishingLock> locks;
    for (const auto& [folder, staging] : state.staging) {
      locks.emplace_back(folder, staging.output(), state.options.interrupted);
    }
    for (const Entry& entry : state.entries) {
      if (entry.rows && entry.way == Entry::Way::Rename) state.prepare(entry);
    }
    state.rename_all();
    after_renaming([&] {
      state.remove_surplus_parts();
      state.clear_replaced_folders();
      for (const std::string& path : state.retired) {
        const std::optional<file_system::Status> status = file_system::status(path);
        if (status && !status->is_folder && !is_stream(path)) state.remove(real_path(path));
      }
    });
  }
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
