// From a pipeline file in Clinker's YAML dialect to a graph.
//
// A file is parsed into a tree (yaml.h), the tree is checked against the key table (keys/), and the
// readers (readers.h) then build the graph, checking only what depends on several keys.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/diagnostic.h"
#include "plan/graph.h"

namespace headrace {

/// What a query needs to be a whole job.
struct QueryOptions {
  std::vector<std::pair<std::string, std::string>> parameters;
  /// A file whose name shows its format, or `-` for CSV on standard output.
  std::string output = "-";
  /// With it, rows that fail go to this file, and the run goes on.
  std::optional<std::string> dead_letters = {};
  /// The job is a query, although its name does not end in `.sql`.
  bool is_query = false;
};

struct LoadOptions {
  /// By default, the pipeline file's folder.
  std::optional<std::string> base_dir;
  std::optional<std::string> rules_path;
  /// Values for `pipeline.vars`, as text.
  std::vector<std::pair<std::string, std::string>> variables;
  /// What a file's age is counted from, in UTC. By default, the clock.
  std::optional<DateTime> now;
  /// The pipeline file's bytes, in place of reading it.
  std::optional<std::string> contents;
  QueryOptions query = {};
};

/// What `load_pipeline` reads if it has no `contents`.
std::string read_pipeline_bytes(const std::string& path);

/// The file may be a query. Also reads the compositions and schema files that the pipeline names.
/// Raises the first fault.
Graph load_pipeline(const std::string& path, const LoadOptions& options,
                    std::vector<Diagnostic>& warnings);

/// The key table as a JSON Schema (draft 7) for a pipeline file. It admits every file that the
/// loader does, and leaves to the loader what depends on several keys.
std::string pipeline_json_schema();

}  // namespace headrace
