// The files in a table's `_delta_log`, and the actions in them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "column/value.h"
#include "storage/input_file.h"

namespace headrace::delta {

/// Gets an action's name, such as `add`, and its body.
using OnAction = std::function<void(std::string_view, const Value&)>;

std::string log_path(const std::string& root, std::string_view name);
std::string commit_name(std::int64_t version);
std::string checkpoint_name(std::int64_t version);

struct LogListing {
  explicit LogListing(const std::string& root);

  /// It is -1 if there is neither a commit nor a checkpoint.
  std::int64_t latest() const;

  /// Ascending.
  std::vector<std::int64_t> commits;
  /// The names of the parts of each checkpoint that has them all.
  std::map<std::int64_t, std::vector<std::string>> checkpoints;
  bool has_v2_checkpoint = false;
};

/// Raises if one of them is missing.
std::vector<InputFile> select_log_files(const std::string& root,
                                        std::span<const std::string> names);

/// Passes on the actions of those versions, in sequence.
void read_commits(const std::string& root, std::span<const std::int64_t> versions,
                  const OnAction& on_action);

}  // namespace headrace::delta
