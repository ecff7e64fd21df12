// Paths are compared by where they really lead, so neither spelling nor links hide a clash.
#include <map>

#include "base/paths.h"
#include "format/partition_names.h"
#include "plan/bind/binder.h"
#include "plan/output_path.h"
#include "plan/steps/read.h"
#include "plan/steps/write.h"

namespace headrace {
namespace {

/// A file that the run reads or writes.
struct Use {
  std::string user;  ///< As a message names it.
  std::string path;
  Span span = {};
};

/// The parts of a split output.
struct Series {
  Use use;
  PartNames real_names;
};

[[noreturn]] void raise_shared(const Use& first, const Use& second, std::string_view path) {
  Diagnostic error = Diagnostic::error(
      "E322",
      formatted("{} and {} would both write {}", first.user, second.user, printable(path, 1000)));
  error.at(second.span).note("the other one is here", first.span);
  error.help("give each a path of its own").raise();
}

[[noreturn]] void raise_overwrites(const Use& output, const Use& input) {
  Diagnostic::error("E322", formatted("{} would overwrite {}, which {} reads", output.user,
                                      printable(input.path, 1000), input.user))
      .at(output.span)
      .help("write to another path")
      .raise();
}

class OutputPaths {
 public:
  void add_file(const Use& use) {
    // Any number of outputs may go to a device.
    if (is_stream(use.path)) return;
    const auto [known, is_new] = files_.emplace(real_path(use.path), use);
    // Letters for one file are written together, whichever settings name it.
    if (!is_new && known->second.user != use.user) raise_shared(known->second, use, use.path);
  }

  void add_series(const Use& use, PartNames names) {
    names.prefix = path_in(real_path(folder_of(names.prefix)), name_of(names.prefix));
    const std::string key = names.prefix;
    series_.emplace(key, Series{use, std::move(names)});
  }

  /// Any file in a folder that starts so may be replaced.
  void add_partitions(const Use& use, const std::string& root, const std::string& key) {
    partitions_.emplace_back(path_in(real_path(root), partition_folder(key, Value(""))), use);
  }

  void check_partitions() const {
    for (const auto& [start, owner] : partitions_) {
      const auto check = [&](const std::string& path, const Use& use) {
        if (path.starts_with(start) && use.user != owner.user) raise_shared(owner, use, use.path);
      };
      for (const auto& [path, use] : files_) check(path, use);
      for (const auto& [prefix, series] : series_) check(prefix, series.use);
    }
  }

  void check_series() const {
    for (const auto& [path, use] : files_) {
      if (const Series* series = series_with(path)) raise_shared(series->use, use, use.path);
    }
    for (const auto& [prefix, own] : series_) {
      const std::string first = own.real_names.path_of(1);
      if (const Series* other = series_with(first, &own)) raise_shared(other->use, own.use, first);
    }
  }

  void check_input(const Use& input) const {
    const std::string path = real_path(input.path);
    if (const auto file = files_.find(path); file != files_.end()) {
      raise_overwrites(file->second, input);
    }
    if (const Series* series = series_with(path)) raise_overwrites(series->use, input);
    for (const auto& [start, owner] : partitions_) {
      if (path.starts_with(start)) raise_overwrites(owner, input);
    }
  }

  /// An output that becomes an input would have its rows counted twice.
  void check_pattern(const std::string& reader, const FileSelection& selection,
                     const std::string& base_dir) const {
    std::vector<std::string> paths;
    paths.reserve(files_.size() + series_.size());
    for (const auto& [path, use] : files_) paths.push_back(path);
    for (const auto& [prefix, series] : series_) paths.push_back(series.real_names.path_of(1));
    paths = paths_in_reach(selection, base_dir, std::move(paths));
    if (paths.empty()) return;
    const Series* series = series_with(paths.front());
    const Use& output = series != nullptr ? series->use : files_.at(paths.front());
    Diagnostic::error("E322", formatted("{} would write {}, which {} would read on the next run",
                                        output.user, printable(output.path, 1000), reader))
        .at(output.span)
        .note("this pattern matches it", selection.patterns.front().span)
        .help("write to another folder, or list the file in the Source's `exclude`")
        .raise();
  }

 private:
  const Series* series_with(std::string_view path, const Series* except = nullptr) const {
    for (std::size_t size = folder_of(path).size(); size < path.size(); ++size) {
      for (auto [at, end] = series_.equal_range(path.substr(0, size)); at != end; ++at) {
        if (&at->second != except && at->second.real_names.number_of(path)) return &at->second;
      }
    }
    return nullptr;
  }

  std::map<std::string, Use> files_;                        // By real path.
  std::multimap<std::string, Series, std::less<>> series_;  // By real prefix.
  std::vector<std::pair<std::string, Use>> partitions_;
};

void add_dead_letters(const JobSettings& settings, OutputPaths& outputs) {
  const auto add = [&](const std::optional<Name>& path) {
    if (!path) return;
    outputs.add_file({"the dead letters", path_in(settings.base_dir, path->text), path->span});
  };
  add(settings.errors.dead_letters.path);
  for (const auto& source : settings.errors.dead_letters.per_source) add(source.path);
}

}  // namespace

void check_output_paths(const Plan& plan) {
  const auto user = [&](NodeId node) { return formatted("`{}`", plan.nodes[node].name); };
  OutputPaths outputs;
  for (const Step& step : plan.steps) {
    const Write* write = step.as<Write>();
    if (write == nullptr) continue;
    for (const Write::Destination& destination : write->destinations) {
      const Use use{user(step.node), destination.path, write->path.span};
      if (!write->partition_keys.empty()) {
        outputs.add_partitions(use, write->root, write->partition_keys.front().name);
      }
      if (write->split) {
        outputs.add_series(use, PartNames::of(use.path, write->split->naming));
      } else {
        outputs.add_file(use);
      }
    }
  }
  add_dead_letters(plan.settings, outputs);
  outputs.check_series();
  outputs.check_partitions();
  for (const Step& step : plan.steps) {
    const Read* read = step.as<Read>();
    if (read != nullptr && !read->in_memory)
      outputs.check_pattern(user(step.node), read->selection, plan.settings.base_dir);
  }
  for (const PlannedFile& file : plan.files) {
    if (!file.input.path.empty()) outputs.check_input({user(file.source), file.input.path});
  }
}

}  // namespace headrace
