// From a pipeline file in Clinker's YAML dialect to a graph.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "plan/graph.h"

namespace headrace {

struct LoadOptions {
  /// By default, the pipeline file's folder.
  std::optional<std::string> base_dir;
  std::optional<std::string> rules_path;
  /// Values for `pipeline.vars`, as text.
  std::vector<std::pair<std::string, std::string>> variables;
};

/// Also reads the compositions and schema files that the pipeline names. Raises the first fault.
Graph load_pipeline(const std::string& path, const LoadOptions& options);

}  // namespace headrace
