// Paths are compared by where they really lead, so neither spelling nor links hide a clash.
#include "plan/bind/output_paths.h"

#include <algorithm>

#include "base/address.h"
#include "database/query_table.h"
#include "delta/snapshot.h"
#include "format/adaptation.h"
#include "format/file_format.h"
#include "format/file_selection.h"
#include "format/lake_tables.h"
#include "format/partition_names.h"
#include "plan/output_path.h"
#include "plan/plan.h"
#include "plan/steps/read.h"
#include "plan/steps/write.h"
#include "storage/file_system.h"
#include "storage/output_transaction.h"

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

/// The folder of a partitioned output.
struct PartitionedFolder {
  Use use;
  std::string real_root;
  /// Any file in a folder whose path starts so may be replaced.
  std::string start;

  /// With `replace_all`, so may those in the folders of other keys.
  bool holds(std::string_view path) const {
    if (!path.starts_with(start)) return false;
    const std::string_view below = path.substr(real_root.size());
    return below.contains('/') && below.find('=') < below.find('/');
  }
};

void refuse_table(const Use& use, const std::string& real_root) {
  const std::optional<LakeTable> table = LakeTables().around(real_root);
  if (!table) return;
  Diagnostic::error("E562", formatted("{} is {} table, so {} cannot write loose files into it",
                                      printable(table->folder, 1000), table->kind, use.user))
      .at(use.span)
      .note("its log would not list the new files, and would still list those that they replace")
      .help("write to another folder, or to a Delta table with `type: delta`")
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

  /// Sinks may share a file if each writes a section of its own.
  void add_section(const Use& use, const Write& write) {
    const auto name_of_section = [](const Write& each) {
      return each.request.options.format->section_name(each.request.options);
    };
    std::vector<std::pair<Use, const Write*>>& sharers = sections_[real_path(use.path)];
    if (sharers.empty()) add_file(use);
    for (const auto& [other_use, other] : sharers) {
      const bool is_twin =
          loose_name(name_of_section(*other)) == loose_name(name_of_section(write));
      if (!is_twin && other->if_exists == write.if_exists) continue;
      Diagnostic::error("E322", formatted("{} and {} share {}, but have {}", other_use.user,
                                          use.user, printable(use.path, 1000),
                                          is_twin ? formatted("the same sheet `{}`",
                                                              printable(name_of_section(write)))
                                                  : "another `if_exists` each"))
          .at(use.span)
          .note("the other one is here", other_use.span)
          .help(is_twin ? "give each its own `sheet` under `options`" : "give both the same")
          .raise();
    }
    sharers.emplace_back(use, &write);
  }

  /// Any number of tables may share a database's file. If that exists, it counts as read.
  void add_table(const Use& use, const database::Address& address) {
    const auto [known, is_new] = tables_.emplace(use.path, use);
    if (!is_new) raise_shared(known->second, use, use.path);
    if (!address.file.empty() && !existing_real_path(address.file))
      add_file({"a database Sink", address.file, use.span});
  }

  /// One commit cannot hold the rows of two Sinks.
  void add_delta_table(const Use& use) {
    const auto [known, is_new] = tables_.emplace(real_path(use.path), use);
    if (!is_new) raise_shared(known->second, use, use.path);
  }

  void add_series(const Use& use, PartNames names) {
    names.prefix = path_in(real_path(folder_of(names.prefix)), name_of(names.prefix));
    const std::string key = names.prefix;
    series_.emplace(key, Series{use, std::move(names)});
  }

  void add_partitions(const Use& use, const Write& write) {
    const std::string root = path_in(real_path(write.root), "");
    refuse_table(use, root);
    for (const PartitionedFolder& other : partitioned_) {
      if (other.real_root == root) raise_shared(other.use, use, write.root);
    }
    const std::string first_key = partition_folder(write.partition_keys.front().name, Value(""));
    partitioned_.push_back(
        {use, root, write.if_exists == IfExists::ReplaceAll ? root : root + first_key});
  }

  void check_partitions() const {
    for (const PartitionedFolder& folder : partitioned_) {
      const auto check = [&](const std::string& path, const Use& use) {
        if (folder.holds(path) && use.user != folder.use.user)
          raise_shared(folder.use, use, use.path);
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

  /// The links among parts and partitions are known only when the run publishes, which looks again.
  void check_inputs(const FilesRead& inputs) const {
    for (const auto& [path, use] : files_) inputs.check_spared(path, use.user, use.span);
    for (const auto& [path, input] : inputs.all()) {
      if (const Series* series = series_with(path))
        raise_overwrites(series->use.user, input, series->use.span);
      for (const PartitionedFolder& folder : partitioned_) {
        if (folder.holds(path)) raise_overwrites(folder.use.user, input, folder.use.span);
      }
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
  std::vector<PartitionedFolder> partitioned_;
  std::map<std::string, Use> tables_;
  std::map<std::string, std::vector<std::pair<Use, const Write*>>> sections_;
};

void add_dead_letters(const JobSettings& settings, OutputPaths& outputs) {
  const auto add = [&](const std::optional<Name>& path) {
    if (!path) return;
    outputs.add_file(
        {"the dead letters (`dlq.path`)", path_in(settings.base_dir, path->text), path->span});
  };
  add(settings.errors.dead_letters.path);
  for (const auto& source : settings.errors.dead_letters.per_source) add(source.path);
}

/// The SQLite file that the step reads or writes, if any.
std::string database_file(const Step& step) {
  if (const Write* write = step.as<Write>())
    return write->database ? write->database->address.file : "";
  const Read* const read = step.as<Read>();
  const database::QueryTable* const table = read != nullptr ? read->query_table() : nullptr;
  return table != nullptr ? table->origin().address.file : "";
}

/// Adds the plan's own outputs to `outputs`, and checks them all.
void check_outputs(const Plan& plan, OutputPaths outputs, const FilesRead& inputs) {
  const auto user = [&](NodeId node) { return formatted("`{}`", plan.nodes[node].name); };
  for (const Step& step : plan.steps) {
    const Write* write = step.as<Write>();
    if (write == nullptr) continue;
    if (write->table) {
      outputs.add_delta_table({user(step.node), write->table->snapshot->root, write->path.span});
      continue;
    }
    for (const Write::Destination& destination : write->destinations) {
      const Use use{user(step.node), destination.path, write->path.span};
      if (!write->partition_keys.empty()) outputs.add_partitions(use, *write);
      if (write->database) {
        outputs.add_table(use, write->database->address);
      } else if (write->split) {
        outputs.add_series(use, PartNames::of(use.path, write->split->naming));
      } else if (write->section) {
        outputs.add_section(use, *write);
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
    if (read != nullptr && !read->in_memory && !read->snapshot)
      outputs.check_pattern(user(step.node), read->selection, plan.settings.base_dir);
  }
  outputs.check_inputs(inputs);
}

}  // namespace

FilesRead::FilesRead(const Plan& plan)
    : has_bodies_(std::ranges::contains(plan.nodes, NodeKind::Function, &PlannedNode::kind)) {
  for (const PlannedFile& file : plan.files) {
    const InputFile& input = file.input;
    const std::string& path = input.found_as.empty() ? input.path : input.found_as;
    if (!path.empty()) add({formatted("`{}`", plan.nodes[file.source].name), path});
  }
  for (const Step& step : plan.steps) {
    if (const std::string path = database_file(step); !path.empty())
      add({formatted("`{}`", plan.nodes[step.node].name), path});
  }
  for (const std::string& path : plan.settings.definition_files) add({"the job", path});
}

void FilesRead::add(const Reading& reading) {
  const std::optional<std::string> real = existing_real_path(reading.path);
  if (!real) return;
  files_.emplace(*real, reading);
  if (name_of(*real) == name_of(reading.path)) return;
  files_.emplace(path_in(real_path(folder_of(reading.path)), name_of(reading.path)), reading);
}

void FilesRead::check_spared(const std::string& path, std::string_view writer,
                             const Span& span) const {
  if (const auto file = files_.find(path); file != files_.end()) {
    raise_overwrites(writer, file->second, span);
  }
  // Only running a body would tell which modules it imports.
  if (has_bodies_ && path.ends_with(".py") && file_status(path, Access::Unchecked)) {
    raise_overwrites(writer, {"a function body perhaps", path}, span);
  }
}

void raise_overwrites(std::string_view writer, const FilesRead::Reading& input, const Span& span) {
  Diagnostic::error("E322", formatted("{} would overwrite {}, which {} reads", writer,
                                      printable(input.path, 1000), input.reader))
      .at(span)
      .help("write to another path")
      .raise();
}

void check_output_paths(const Plan& plan) { check_outputs(plan, {}, FilesRead(plan)); }

void check_extra_output(const Plan& plan, std::string_view option, const std::string& path) {
  check_output_address(path);
  const Use use{formatted("`{}`", option), path};
  const FilesRead inputs(plan);
  OutputPaths outputs;
  outputs.add_file(use);
  check_outputs(plan, std::move(outputs), inputs);

  for (const Step& step : plan.steps) {
    const Write* const write = step.as<Write>();
    if (write == nullptr || path != kStandardOutput || write->destinations.empty() ||
        write->destinations.front().path != kStandardOutput)
      continue;
    raise_shared({formatted("`{}`", plan.nodes[step.node].name), path, write->path.span}, use,
                 "standard output");
  }

  // It may be written in place, which would also change each hard link to it.
  const StatusOrError output = file_status(path);
  if (!output || output->kind != FileStatus::Kind::Regular) return;
  for (const auto& [real, reading] : inputs.all()) {
    const StatusOrError input = file_status(real);
    if (input && input->identity == output->identity) raise_overwrites(use.user, reading, {});
  }
}

}  // namespace headrace
