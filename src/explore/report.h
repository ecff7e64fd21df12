// `explain --format html`: the page with all its answers inside it.
#pragma once

#include <string>
#include <vector>

#include "explore/subject.h"

namespace headrace {
struct ExplainOptions;
}

namespace headrace::explore {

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
