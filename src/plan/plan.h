// A checked job, ready to be explained or run.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/diagnostic.h"
#include "column/schema.h"
#include "format/file_selection.h"
#include "plan/estimate/survey.h"
#include "plan/kinds.h"
#include "plan/properties.h"
#include "plan/settings.h"
#include "plan/step.h"

namespace headrace {

/// What the planner knows about one of the author's nodes, however its steps were fused or moved.
struct PlannedNode {
  /// One of the node's outputs.
  struct Port {
    std::string name;  ///< Empty for the main one.
    StepId step = 0;
    Schema schema;
  };
  struct Grouping {
    bool streaming = false;
    std::vector<std::string> keys;  ///< In the order's order, if streaming.
    std::string why;
  };

  std::string name;  ///< "call.node" inside a composition.
  NodeKind kind{};
  Span span;
  std::optional<NodeId> inside;  ///< The composition call whose body holds it.
  std::vector<NodeId> inputs;
  std::vector<Port> ports;
  Order order;  ///< Of its output.
  std::optional<Grouping> aggregate;
  /// How many of `FailureSite::phase` its steps have taken.
  int phases = 0;
};

struct PlannedFile {
  InputFile input;
  NodeId source = 0;
};

/// A rewrite that was applied or declined.
struct RewriteNote {
  std::string_view rule;
  NodeId node = 0;
  bool applied = false;
  std::string why;
  std::string advice;  ///< What the author can do about a declined one.
};

struct Plan {
  JobSettings settings;
  DateTime now{};
  /// As `PlanOptions` had them, or as they were made up.
  std::string run_id;
  std::string batch_id;
  bool rewritten = true;
  ColumnCatalog columns;
  /// Topologically, ties as written.
  std::vector<PlannedNode> nodes;
  /// In no sequence. Only those in `schedule` run.
  std::vector<Step> steps;
  /// The steps in the sequence in which they finish. Each follows its inputs.
  std::vector<StepId> schedule;
  /// Each Source's files, in the sequence in which it reads them.
  std::vector<PlannedFile> files;
  /// Inputs that were not found. They stop a run, but a plan can be checked and read without them.
  std::vector<Diagnostic> missing_inputs;
  std::vector<Diagnostic> warnings;
  std::vector<RewriteNote> rewrites;
  Survey survey;
};

}  // namespace headrace
