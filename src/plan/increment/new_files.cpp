// Compares a Source's files with its job's ledger.
#include "plan/increment/increment.h"

#include <algorithm>

#include "base/address.h"
#include "format/partition_names.h"

namespace headrace {
namespace {

using delta::LoadedFile;
using OnChangedFile = NewFilesOnly::OnChangedFile;
using NewFile = Increment::NewFile;

/// Whether rows get the same columns from the folders of both.
bool has_same_keys(std::string_view a, std::string_view b) {
  const auto both = [](const FolderKey& each) { return std::tie(each.key, each.value); };
  return std::ranges::equal(folder_keys(a, ""), folder_keys(b, ""), {}, both, both);
}

bool has_bytes_of(NewFile& file, const LoadedFile& loaded) {
  if (file.input.size != loaded.size) return false;
  if (delta::is_untouched(loaded.stamp, file.stamp)) return true;
  if (!file.hash) file.hash = delta::content_hash(file.input);
  return loaded.hash != 0 && file.hash == loaded.hash;
}

/// Each entry of the ledger stands for one file: that of its name, or else one that was renamed.
class Comparison {
 public:
  Comparison(const Binder& binder, const SourceSpec& spec, Increment::Feed& feed)
      : binder_(binder),
        spec_(spec),
        increment_(*binder.plan().increment),
        feed_(feed),
        left_(feed.before.files) {}

  /// Returns for each file whether it is new.
  std::vector<bool> compare(std::span<const PlannedFile> planned) {
    std::vector<NewFile> files = described(planned);
    std::vector<bool> were_read(files.size());
    for (std::size_t i = 0; i < files.size(); ++i) were_read[i] = is_unchanged(files[i]);
    for (const auto& [name, file] : left_) left_by_size_.emplace(file.size, name);
    for (std::size_t i = 0; i < files.size(); ++i)
      were_read[i] = were_read[i] || was_renamed(files[i]);
    for (auto& [name, file] : renamed_) feed_.after.files[name] = file;

    std::vector<bool> are_new;
    for (NewFile& file : files) {
      const bool was_read = were_read[are_new.size()];
      are_new.push_back(increment_.is_full_refresh || (!was_read && is_new(file)));
      if (was_read && !are_new.back() && !feed_.files.empty() && !feed_.late)
        feed_.late = feed_.files.front().input.name;
      if (are_new.back()) feed_.files.push_back(file);
    }
    for (const NewFile& file : files) left_.erase(file.name);
    if (!left_.empty()) feed_.gone = left_.begin()->first;
    return are_new;
  }

 private:
  std::vector<NewFile> described(std::span<const PlannedFile> planned) const {
    std::vector<NewFile> files;
    for (const auto& [input, source, is_model] : planned) {
      const StatusOrError status = file_status(input.path);
      if (!input.version || !status) {
        Diagnostic::error("E653", formatted("`{}` has `new_files_only`, but {} is no regular file",
                                            binder_.name(), printable(input.name, 1000)))
            .at(feed_.settings.span)
            .help("save its bytes in a file")
            .raise();
      }
      files.push_back({input, shown_address(input.name), delta::stamp_of(input, *status)});
    }
    return files;
  }

  bool is_unchanged(NewFile& file) {
    const auto known = left_.find(file.name);
    if (known == left_.end() || !has_bytes_of(file, known->second)) return false;
    feed_.after.files[file.name].stamp = file.stamp;
    left_.erase(known);
    return true;
  }

  /// The first entry of the file's size that is left and passes the test.
  template <class Test>
  std::optional<std::string> find_left(const NewFile& file, Test test) const {
    for (auto [each, end] = left_by_size_.equal_range(file.input.size); each != end; ++each) {
      const auto entry = left_.find(each->second);
      if (entry != left_.end() && test(entry->first, entry->second)) return entry->first;
    }
    return std::nullopt;
  }

  /// Equal bytes alone do not show that: a feed may send the same rows again.
  bool was_renamed(NewFile& file) {
    const auto name = find_left(file, [&](const std::string& old, const LoadedFile& loaded) {
      return delta::is_same_age(loaded.stamp, file.stamp) &&
             (!spec_.partition_root || has_same_keys(old, file.name)) && has_bytes_of(file, loaded);
    });
    if (!name) return false;
    (renamed_[file.name] = left_.at(*name)).stamp = file.stamp;
    feed_.after.files.erase(*name);
    left_.erase(*name);
    return true;
  }

  /// For a file that no entry stands for. Raises if the table may have its rows even so.
  bool is_new(NewFile& file) const {
    const bool has_changed = left_.contains(file.name);
    const auto twin = find_left(file, [&](const std::string& old, const LoadedFile& loaded) {
      return !has_changed && !loaded.is_empty &&
             (loaded.hash == 0 ? name_of(old) == name_of(file.name) : has_bytes_of(file, loaded));
    });
    if (!has_changed && !twin) {
      if (!feed_.settings.job) check_other_jobs(file);
      return true;
    }
    if (feed_.settings.on_changed_file != OnChangedFile::Error)
      return feed_.settings.on_changed_file == OnChangedFile::Read;
    Diagnostic::error("E654",
                      formatted("{} {} `{}` read {}into {}", printable(file.input.name, 1000),
                                twin ? formatted("looks like {}, which", printable(*twin, 1000))
                                     : "has changed since",
                                binder_.name(), twin ? "" : "it ", increment_.table->shown()))
        .at(feed_.settings.span)
        .note(twin ? "it may be that file in another place, or the same rows sent again"
                   : "the table has the rows of the file as it was")
        .help("to read all files again and replace the table's rows, run with `--full-refresh`")
        .help(
            "to take it as a new file or to pass over it, set `new_files_only: "
            "{on_changed_file: read}` or `skip`")
        .exits(ExitCode::Io)
        .raise();
  }

  /// The default name of a job changes with that of its pipeline or its Source, and a program's
  /// Sources change names as they change places.
  void check_other_jobs(NewFile& file) const {
    const std::string same_pipeline = binder_.plan().settings.name + '.';
    for (const auto& [job, ledger] : increment_.ledgers) {
      if (job == feed_.job || (!feed_.before.files.empty() && !job.starts_with(same_pipeline)))
        continue;
      const auto known = ledger.files.find(file.name);
      if (known == ledger.files.end() || !has_bytes_of(file, known->second)) continue;
      Diagnostic::error("E655", formatted("{} is new to the job `{}`, but `{}` has read it into {}",
                                          printable(file.input.name, 1000), printable(feed_.job),
                                          printable(job), increment_.table->shown()))
          .at(feed_.settings.span)
          .help(formatted("if the job was renamed, set `new_files_only: {{job: {}}}`",
                          printable(job)))
          .help("to load the files a second time, give `job` a new name")
          .raise();
    }
  }

  const Binder& binder_;
  const SourceSpec& spec_;
  const Increment& increment_;
  Increment::Feed& feed_;
  /// The entries that stand for no file yet.
  std::map<std::string, LoadedFile> left_;
  std::multimap<std::uint64_t, std::string> left_by_size_;
  /// By their new names, which other entries may have had.
  std::map<std::string, LoadedFile> renamed_;
};

}  // namespace

bool keep_new_files(const Binder& binder, const SourceSpec& spec, std::vector<PlannedFile>& files) {
  Increment& increment = *binder.plan().increment;
  const NewFilesOnly& settings = *spec.new_files_only;
  const std::string job = settings.job
                              ? settings.job->text
                              : formatted("{}.{}", binder.plan().settings.name, binder.name());
  if (std::ranges::contains(increment.feeds, job, &Increment::Feed::job)) {
    Diagnostic::error("E653",
                      formatted("two Sources record their files as the job `{}`", printable(job)))
        .at(settings.span)
        .help("give each a `job` of its own")
        .raise();
  }
  const auto known = increment.ledgers.find(job);
  const delta::Ledger ledger = known != increment.ledgers.end() ? known->second : delta::Ledger();
  Increment::Feed& feed = increment.feeds.emplace_back(binder.node_id(), settings, job, ledger,
                                                       ledger, binder.plan().files.size());
  const std::vector<bool> are_new = Comparison(binder, spec, feed).compare(files);
  if (feed.files.empty() && !files.empty()) {
    // A file with no bytes shows no columns.
    const auto model = std::ranges::max_element(
        files, {}, [](const PlannedFile& each) { return each.input.size; });
    files = {{model->input, model->source, /*is_model=*/true}};
  } else {
    std::vector<PlannedFile> all = std::exchange(files, {});
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (are_new[i]) files.push_back(std::move(all[i]));
    }
  }
  return known != increment.ledgers.end();
}

}  // namespace headrace
