// Compares a Source's files with its job's ledger.
#include "plan/increment/increment.h"

#include <algorithm>
#include <set>

#include "base/address.h"

namespace headrace {
namespace {

using delta::LoadedFile;
using OnChangedFile = NewFilesOnly::OnChangedFile;

/// The folder in which the search starts, as the files' names spell it. For a list of paths that is
/// each file's own, unless two of them have one name.
std::size_t length_of_root(const FileSelection& selection, std::string_view name,
                           bool names_repeat) {
  using enum FileSelection::Matcher;
  if (selection.matcher == Regex) return 0;
  if (selection.matcher != Glob) return names_repeat ? 0 : folder_of(name).size();
  std::string fixed;
  const std::string& glob = selection.patterns.front().text;
  for (std::size_t i = 0; i < glob.size() && !std::string_view("*?[").contains(glob[i]); ++i)
    fixed += glob[i] == '\\' && i + 1 < glob.size() ? glob[++i] : glob[i];
  const std::string_view root = folder_of(fixed);
  return name.starts_with(root) ? root.size() : 0;
}

/// Whether one is the other with more folders in front.
bool is_same_place(std::string_view a, std::string_view b) {
  if (a.size() < b.size()) std::swap(a, b);
  return a.ends_with(b) && (a.size() == b.size() || a[a.size() - b.size() - 1] == '/');
}

class Comparison {
 public:
  Comparison(const Binder& binder, const SourceSpec& spec, Increment::Feed& feed)
      : binder_(binder), spec_(spec), increment_(*binder.plan().increment), feed_(feed) {}

  /// Returns for each file whether it is new.
  std::vector<bool> compare(std::span<const PlannedFile> planned) {
    std::vector<Increment::NewFile> files = described(planned);
    gone_ = feed_.before.files;
    for (const Increment::NewFile& file : files) gone_.erase(file.name);
    for (const auto& [name, file] : gone_) gone_by_size_.emplace(file.size, name);
    std::vector<bool> are_new;
    for (Increment::NewFile& file : files) {
      const bool is_known = was_read(file);
      if (is_known && !feed_.files.empty() && !feed_.late && !increment_.is_full_refresh)
        feed_.late = feed_.files.front().input.name;
      are_new.push_back(!is_known || increment_.is_full_refresh);
      if (are_new.back()) feed_.files.push_back(std::move(file));
    }
    if (!gone_.empty()) feed_.gone = gone_.begin()->first;
    return are_new;
  }

 private:
  std::vector<Increment::NewFile> described(std::span<const PlannedFile> planned) const {
    std::set<std::string_view> last_parts;
    for (const PlannedFile& file : planned) last_parts.insert(name_of(file.input.name));
    std::vector<Increment::NewFile> files;
    for (const auto& [input, source, is_model] : planned) {
      const StatusOrError status = file_status(input.path);
      if (!input.version || !status) {
        Diagnostic::error("E653", formatted("`{}` has `new_files_only`, but {} is no regular file",
                                            binder_.name(), printable(input.name, 1000)))
            .at(feed_.settings.span)
            .help("save its bytes in a file")
            .raise();
      }
      const bool names_repeat = last_parts.size() < planned.size();
      files.push_back({input,
                       input.name.substr(length_of_root(spec_.files, input.name, names_repeat)),
                       delta::stamp_of(input, *status)});
    }
    return files;
  }

  static bool has_bytes_of(Increment::NewFile& file, const LoadedFile& loaded) {
    if (file.input.size != loaded.size) return false;
    if (delta::is_untouched(loaded.stamp, file.stamp)) return true;
    if (!file.hash) file.hash = delta::content_hash(file.input);
    return loaded.hash != 0 && file.hash == loaded.hash;
  }

  bool was_read(Increment::NewFile& file) {
    const auto known = feed_.before.files.find(file.name);
    if (known == feed_.before.files.end()) {
      if (feed_.before.files.empty() && !feed_.settings.job) check_other_jobs(file);
      return was_renamed(file);
    }
    if (increment_.is_full_refresh) return true;
    if (has_bytes_of(file, known->second)) {
      feed_.after.files[file.name].stamp = file.stamp;
      return true;
    }
    if (feed_.settings.on_changed_file != OnChangedFile::Error)
      return feed_.settings.on_changed_file == OnChangedFile::Skip;
    Diagnostic::error("E654", formatted("{} has changed since `{}` read it into {}",
                                        printable(file.input.name, 1000), binder_.name(),
                                        increment_.table->shown()))
        .at(feed_.settings.span)
        .note("the table has the rows of the file as it was")
        .help("to read all files again and replace the table's rows, run with `--full-refresh`")
        .help(
            "to take it as a new file or to pass over it, set `new_files_only: "
            "{on_changed_file: read}` or `skip`")
        .exits(ExitCode::Io)
        .raise();
  }

  /// Equal bytes alone do not show that: a feed may send the same rows again.
  bool was_renamed(Increment::NewFile& file) {
    for (auto [each, end] = gone_by_size_.equal_range(file.input.size); each != end; ++each) {
      const std::string& name = each->second;
      const LoadedFile loaded = gone_.at(name);
      if (!delta::is_same_age(loaded.stamp, file.stamp) && !is_same_place(name, file.name))
        continue;
      if (!has_bytes_of(file, loaded)) continue;
      feed_.after.files.erase(name);
      feed_.after.files[file.name] = {loaded.size, loaded.hash, file.stamp};
      gone_.erase(name);
      gone_by_size_.erase(each);
      return true;
    }
    return false;
  }

  /// The default name of a job changes with that of its file or its Source.
  void check_other_jobs(Increment::NewFile& file) const {
    for (const auto& [job, ledger] : increment_.ledgers) {
      const auto known = ledger.files.find(file.name);
      if (known == ledger.files.end() || !has_bytes_of(file, known->second)) continue;
      Diagnostic::error("E655",
                        formatted("{} has no record of the job `{}`, but `{}` has read {} into it",
                                  increment_.table->shown(), printable(feed_.job), printable(job),
                                  printable(file.input.name, 1000)))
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
  /// The recorded files that are not there under their names.
  std::map<std::string, LoadedFile> gone_;
  std::multimap<std::uint64_t, std::string> gone_by_size_;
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
  Increment::Feed& feed =
      increment.feeds.emplace_back(binder.node_id(), settings, job, ledger, ledger);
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
