// Outputs are written beside their final paths, and renamed only when the whole run has succeeded.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/file.h"
#include "exec/execute.h"
#include "plan/settings.h"

namespace headrace {

struct OutputTarget {
  std::string path;  ///< Resolved.
  IfExists if_exists = IfExists::Overwrite;
  int unique_suffix_width = 0;
  bool dead_letters = false;
};

class StagedFile {
 public:
  virtual ~StagedFile() = default;
  /// Open for reading and writing until `close`.
  virtual const File& file() const = 0;
  /// Syncs and closes it. Only a closed file is published.
  virtual void close(std::uint64_t rows) = 0;
};

/// Thread-safe. Whatever was not published is removed on destruction.
class Publisher {
 public:
  explicit Publisher(const RunOptions& options);
  ~Publisher();

  /// Makes missing folders.
  std::unique_ptr<StagedFile> stage(const OutputTarget& target);
  /// On success, removes this file: an old output that this run has nothing to put in place of.
  void retire(std::string path);
  /// Renames every closed file into place, and lists them in `result`.
  void publish(RunResult& result);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace headrace
