#pragma once

#include <string>

#include "base/file.h"

namespace headrace::cluster {

/// A run's own folder in the shared spill folder, for crossings and staged parts. It is removed on
/// destruction, or if the coordinator is killed, by the next run. Then no task can add to it.
class RunFolder {
 public:
  explicit RunFolder(const std::string& spill_dir);
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;
  ~RunFolder();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  File lock_;
};

}  // namespace headrace::cluster
