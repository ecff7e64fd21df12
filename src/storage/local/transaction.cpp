// The POSIX transaction writes each file in a hidden folder beside its target, syncs it, and
// renames it into place.
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <condition_variable>
#include <cstdio>
#include <exception>
#include <list>
#include <map>
#include <mutex>
#include <ranges>
#include <set>
#include <thread>
#include <utility>

#include "base/diagnostic.h"
#include "storage/local/posix.h"
#include "storage/local_file.h"
#include "storage/output_transaction.h"
#include "storage/resources.h"
#include "storage/scratch.h"

namespace headrace {
namespace {

constexpr const char* kSignatureAttribute = "user.headrace.written";

std::string signature(const FileStatus& status, std::string_view name) {
  return formatted("{} {}.{} {}", status.size, status.modified.seconds, status.modified.nanos,
                   name);
}

/// Does nothing where the file system has no extended attributes.
void sign(const LocalFile& file, std::string_view name) {
  const std::string text = signature(file.status(), name);
  if (::fsetxattr(file.descriptor(), kSignatureAttribute, text.data(), text.size(), 0) == 0) return;
  if (errno == ENOSPC || errno == EDQUOT || errno == EIO)
    raise_io_error("write", file.name(), errno);
}

/// Where free memory goes back to a host, each new page of cache must be fetched from there, at
/// several times the cost of filling it. So a large file gives up its synced pages for its next.
void recycle_cache(const LocalFile& file, std::uint64_t synced) {
  constexpr std::uint64_t kCachedWhole = std::uint64_t{32} << 20;
  // The last pages may be written to again.
  constexpr std::uint64_t kOpenEnd = std::uint64_t{2} << 20;
  if (synced > kCachedWhole && host_takes_free_memory())
    ::posix_fadvise(file.descriptor(), 0, static_cast<off_t>(synced - kOpenEnd),
                    POSIX_FADV_DONTNEED);
}

/// Syncs growing files while the run computes, so that their last sync has little left to do.
/// Merely starting write-back is not enough: the bytes would then wait in the device's own cache.
class BackgroundSync {
 public:
  /// Thread-safe, and does not wait. Does nothing if a request is waiting already.
  void request(const LocalFile& file) {
    const std::scoped_lock lock(mutex_);
    if (next_.descriptor() >= 0) return;
    next_ = file.duplicate();
    if (!thread_.joinable()) {
      thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
    }
    requested_.notify_one();
  }

  /// Waits for the sync in hand. Raises if one failed, as the system reports that only once.
  void finish() {
    thread_ = {};
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void work(const std::stop_token& stop) {
    try {
      while (true) {
        std::unique_lock lock(mutex_);
        requested_.wait(lock, stop, [this] { return next_.descriptor() >= 0; });
        if (stop.stop_requested()) return;
        const LocalFile file = std::exchange(next_, {});
        lock.unlock();
        const std::uint64_t written = file.size();
        file.sync();
        recycle_cache(file, written);
      }
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any requested_;
  LocalFile next_;
  std::exception_ptr failure_;
  std::jthread thread_;  // Started by the first request. Last, so that it ends first.
};

class LocalStagedFile final : public StagedFile {
 public:
  struct Options {
    /// Another process finishes it, so this one neither syncs nor removes it.
    bool is_part = false;
    BackgroundSync* background = nullptr;
    std::string signed_name = {};
  };

  LocalStagedFile(std::string path, std::string name, Options options)
      : path_(std::move(path)),
        name_(std::move(name)),
        options_(std::move(options)),
        file_(local::open_to_write(path_, WriteMode::New, name_)) {}
  ~LocalStagedFile() override {
    file_ = {};
    if (!is_closed_ && !options_.is_part) discard_file(path_);
  }

  const LocalFile& file() const override {
    if (file_.descriptor() < 0) file_ = local::open_to_write(path_, WriteMode::Existing, name_);
    return file_;
  }

  std::string shared_path() const override { return path_; }

  /// Fails if the file is on another file system, or would bring other permissions with it.
  bool try_adopt(const std::string& path) override {
    return local::have_same_permissions(path, path_) && ::rename(path.c_str(), path_.c_str()) == 0;
  }

  void sync_soon() const override {
    if (options_.background != nullptr) options_.background->request(file_);
  }

  void set_aside() override {
    if (options_.is_part && file_.descriptor() >= 0) file_.flush();
    file_ = {};
  }

  void close() override {
    if (!options_.signed_name.empty()) sign(file(), options_.signed_name);
    if (!options_.is_part) file().sync();
    set_aside();
    is_closed_ = true;
  }

 private:
  std::string path_;
  std::string name_;
  Options options_;
  mutable LocalFile file_;
  bool is_closed_ = false;
};

/// Held while a run renames files into a folder, so that no set of files is a mix of two runs.
class CommitLock {
 public:
  CommitLock(const std::string& folder, const std::string& output,
             const std::atomic<bool>* interrupted)
      : path_(path_in(folder, ".headrace-publishing")) {
    using enum local::Lock::Outcome;
    while ((lock_ = local::lock_file(path_, output)).outcome == Busy) local::pause(interrupted);
    if (lock_.outcome == NoFolder) raise_io_error("write", output, ENOENT);
  }
  ~CommitLock() { discard_file(path_); }

 private:
  std::string path_;
  local::Lock lock_;
};

/// Returns false if the path is taken, and the file there may not be replaced.
bool try_rename(const OutputTransaction::Placement& file) {
  const char* const from = file.staged_path.c_str();
  if (file.if_taken) {
    if (::renameat2(AT_FDCWD, from, AT_FDCWD, file.path.c_str(), RENAME_NOREPLACE) == 0)
      return true;
    // That flag is unknown to NFS, where a link is as exclusive. The staged name goes with its
    // folder.
    if (errno != EEXIST && ::link(from, file.path.c_str()) == 0) return true;
    // With neither, the folder's lock keeps at least other runs away.
    if (errno == EEXIST || local::exists(file.path)) return false;
  }
  if (::rename(from, file.path.c_str()) != 0) raise_io_error("replace", file.name, errno);
  return true;
}

void rename_all(std::span<OutputTransaction::Placement> files) {
  std::vector<std::string> renamed;
  try {
    for (OutputTransaction::Placement& file : files) {
      while (!try_rename(file)) file.if_taken(file);
      renamed.push_back(file.name);
    }
  } catch (const Error& error) {
    if (renamed.empty()) throw;
    Diagnostic(error.diagnostic())
        .note(formatted("{} in place already, and the others are as they were: {}",
                        counted(renamed.size(), "new output"), printable(join(renamed), 1000)))
        .raise();
  }
}

void sync_folder(const std::string& folder) {
  const LocalFile entries(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), {});
  // A folder that may be written but not read cannot be synced, nor can any on some file systems.
  if (entries.descriptor() >= 0 && ::fsync(entries.descriptor()) == 0) return;
  if (errno != EACCES && errno != EINVAL) raise_io_error("sync", folder, errno);
}

class LocalTransaction final : public OutputTransaction {
 public:
  explicit LocalTransaction(const std::atomic<bool>* interrupted) : interrupted_(interrupted) {}
  ~LocalTransaction() override {
    locks_.clear();
    staging_.clear();
    for (const std::string& folder : std::views::reverse(made_folders_)) ::rmdir(folder.c_str());
  }

  std::unique_ptr<StagedFile> stage(const std::string& folder, const std::string& name,
                                    std::string signed_name) override {
    include_folder(folder, name);
    return std::make_unique<LocalStagedFile>(
        staging_.at(folder).new_path(), name,
        LocalStagedFile::Options{.background = &background_,
                                 .signed_name = std::move(signed_name)});
  }

  std::unique_ptr<StagedFile> stage_part(const std::string& path, const std::string& name,
                                         bool may_be_adopted) override {
    BackgroundSync* const background = may_be_adopted ? &background_ : nullptr;
    return std::make_unique<LocalStagedFile>(
        path, name, LocalStagedFile::Options{.is_part = true, .background = background});
  }

  void finish_syncing() override { background_.finish(); }

  void include_folder(const std::string& folder, const std::string& name) override {
    staging_.try_emplace(folder, folder, ".headrace-staging-", name, &made_folders_);
  }

  void lock() override {
    for (const auto& [folder, own] : staging_)
      locks_.emplace_back(folder, own.output(), interrupted_);
  }

  void commit(std::span<Placement> placements, std::span<const Removal> removals,
              const std::function<void()>& first) override {
    for (const Placement& placement : placements) prepare(placement);
    if (first) first();
    rename_all(placements);
    try {
      remove_all(removals);
      locks_.clear();
      staging_.clear();
      for (const std::string& made : made_folders_) changed_folders_.emplace(folder_of(made));
      made_folders_.clear();
      for (const std::string& folder : changed_folders_) sync_folder(folder);
    } catch (const Error& error) {
      // Any other failure means that the old outputs stand, so this one must say that they do not.
      Diagnostic(error.diagnostic())
          .note("all outputs are in place, but the run could not finish with their folders")
          .help("run the job again: a surplus file may be left, or a crash may undo a rename")
          .raise();
    }
  }

 private:
  /// Finds what would stop the rename, and hands on the permissions of the file that is replaced.
  void prepare(const Placement& file) {
    if (!file.if_taken && !local::copy_permissions(file.path, file.staged_path, file.name) &&
        file.predecessor) {
      local::copy_permissions(*file.predecessor, file.staged_path, file.name);
    }
    const std::string folder(folder_of(file.path));
    if (!changed_folders_.insert(folder).second) return;
    local::make_folders(folder, file.name, made_folders_);
    if (const std::error_code error = permission_error(folder, Permission::MakeFiles))
      raise_io_error("write", file.name, error.value());
  }

  void remove_all(std::span<const Removal> removals) {
    std::set<std::string> maybe_empty;
    for (const auto& [path, root] : removals) {
      if (::unlink(path.c_str()) != 0 && errno != ENOENT) raise_io_error("remove", path, errno);
      changed_folders_.emplace(folder_of(path));
      if (root.empty()) continue;
      for (std::size_t end = root.size(); (end = path.find('/', end + 1)) != std::string::npos;)
        maybe_empty.insert(path.substr(0, end + 1));
    }
    // From the inside out. A folder that holds anything stays.
    for (const std::string& folder : std::views::reverse(maybe_empty)) {
      if (::rmdir(folder.c_str()) != 0 && local::exists(folder)) continue;
      changed_folders_.erase(folder);
      changed_folders_.emplace(folder_of(std::string_view(folder).substr(0, folder.size() - 1)));
    }
  }

  const std::atomic<bool>* interrupted_;
  std::vector<std::string> made_folders_;
  /// A hidden folder in each output folder, whose one lock covers its files so that they need not
  /// stay open. They are ordered by real path, so that all runs take their locks in one sequence.
  std::map<std::string, PrivateFolder> staging_;
  std::list<CommitLock> locks_;
  std::set<std::string> changed_folders_;
  BackgroundSync background_;
};

}  // namespace

std::unique_ptr<OutputTransaction> local::begin_transaction(const std::atomic<bool>* interrupted) {
  return std::make_unique<LocalTransaction>(interrupted);
}

bool local::has_signature(const std::string& path) {
  const StatusOrError status = file_status(path, Access::Data, {}, Links::Keep);
  if (!status || status->kind != FileStatus::Kind::Regular) return false;
  const std::string expected = signature(*status, name_of(path));
  std::string found(expected.size(), '\0');
  return ::lgetxattr(path.c_str(), kSignatureAttribute, found.data(), found.size()) > 0 &&
         found == expected;
}

}  // namespace headrace
