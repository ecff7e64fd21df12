// What YAML from the page may reach: the sample data, and what the opened pipeline itself reads.
#pragma once

#include <set>
#include <string>

#include "storage/file_system.h"

namespace headrace::explore {

/// Paths are compared by where they really lead, so neither `..` nor a link gets past it.
class Allowlist {
 public:
  explicit Allowlist(const std::string& sample_folder);

  /// Allows what the opened pipeline was seen to reach. A variable is never allowed.
  void add(Access access, const std::string& name);
  /// An AccessGuard. Its refusal is the same whether or not the file exists.
  void check(Access access, const std::string& name, const Span& named_at) const;

 private:
  std::string sample_folder_;
  std::set<std::string> files_;
  std::set<std::string> folders_;
};

}  // namespace headrace::explore
