// No file is both read and written by a job, or written twice.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/span.h"

namespace headrace {

struct Plan;

/// The files that a job reads, none of which it may replace or remove.
class FilesRead {
 public:
  struct Reading {
    std::string reader;  ///< As a message names it.
    std::string path;    ///< As the job spells it.
  };

  explicit FilesRead(const Plan& plan);

  /// By real path. A file that is named by a link is also there under the link's own path.
  const std::map<std::string, Reading>& all() const { return files_; }
  /// Raises if the job reads the file at this path, whose folder is real.
  void check_spared(const std::string& path, std::string_view writer, const Span& span = {}) const;

 private:
  void add(const Reading& reading);

  std::map<std::string, Reading> files_;
  bool has_bodies_ = false;
};

[[noreturn]] void raise_overwrites(std::string_view writer, const FilesRead::Reading& input,
                                   const Span& span);

/// Refuses an output that is also an input, or another output. Called once all nodes are bound.
void check_output_paths(const Plan& plan);

/// The same for one more output, which an option such as `--profile` names.
void check_extra_output(const Plan& plan, std::string_view option, const std::string& path);

}  // namespace headrace
