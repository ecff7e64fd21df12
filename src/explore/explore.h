// The page, either served by `headrace explore` or written as one file by `explain --format html`.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "dialect/load.h"
#include "exec/run_options.h"
#include "plan/planner.h"

namespace headrace {
struct ExplainOptions;
}

namespace headrace::explore {

/// The pipeline that was opened, and what the command line says about it.
struct Subject {
  /// Empty if there is only the playground.
  std::string pipeline;
  LoadOptions loading;
  PlanOptions planning;
  RunOptions running;
  /// Gives the `function` nodes their bodies. It may start the command again under Python.
  std::function<void(Graph&)> attach_bodies;
};

/// Serves the page to one user on this machine until `wait` returns, and then stops every run.
/// Port 0 takes a free one, and `time_limit` is for the planning and the run of one request. The
/// address holds the token, so whoever has it can use the page. Call this before any thread starts.
void serve(const Subject& subject, std::uint16_t port, std::chrono::seconds time_limit,
           const std::function<void(const std::string& address)>& wait);

/// The page with all its answers inside it.
class Report {
 public:
  /// Reads the pipeline at once, as it may be edited during a long run.
  explicit Report(Subject subject);

  /// The warnings of a run with these options go into the report too.
  void listen_to(RunOptions& running);

  /// `plan` is the subject's. With measurements, the file also holds the first rows of each node,
  /// unless reading those would call a function body again or needs a pipe.
  std::string explain(const Plan& plan, const ExplainOptions& options) const;

 private:
  Subject subject_;
  Graph graph_;
  std::vector<Diagnostic> warnings_;
};

}  // namespace headrace::explore
