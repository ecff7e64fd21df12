// Outputs that are described, but not yet written.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "headrace/demand.h"
#include "headrace/export.h"
#include "headrace/frame.h"

namespace headrace::api {

struct PipelineState;

/// As a frame, it is immutable, and holds the error of a describing call that failed.
class HEADRACE_API Pipeline {
 public:
  explicit Pipeline(std::shared_ptr<const PipelineState> state);
  /// All the outputs of `parts`. A step that several of them share runs once.
  explicit Pipeline(const std::vector<Pipeline>& parts);

  Result<void> check() const;
  /// Calls its only Sink so, in plans and messages.
  Pipeline named(std::string name, const Place& at = Here::current()) const;

  /// The names of the steps.
  std::vector<std::string> steps() const;
  /// The rows of "node" or "node.port". For a Sink, those that it writes. Without a name, those of
  /// the only Sink.
  Frame frame(const std::string& name = {}, const Place& at = Here::current()) const;

  /// Publishes all outputs, or leaves them as they were.
  Result<Summary> run(const DemandOptions& options = {}) const;
  Result<std::string> explain(const ExplainRequest& request = {},
                              const DemandOptions& options = {}) const;
  Result<std::string> to_yaml(const YamlRequest& request = {}) const;

 private:
  std::shared_ptr<const PipelineState> state_;
};

struct LoadRequest {
  /// Values for `pipeline.vars`.
  Map vars;
  /// Where relative paths start. By default, the file's folder.
  std::string base_dir;
};

/// Reads and checks a YAML pipeline.
HEADRACE_API Pipeline load(const std::string& path, const LoadRequest& request = {},
                           const Place& at = Here::current());

/// Writes several outputs over one read.
inline Result<Summary> run(const std::vector<Pipeline>& outputs,
                           const DemandOptions& options = {}) {
  return Pipeline(outputs).run(options);
}

}  // namespace headrace::api
