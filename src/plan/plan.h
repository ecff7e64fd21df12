// A checked job, ready to be explained or run.
#pragma once

#include <map>
#include <memory>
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

struct Increment;
namespace delta {
struct Snapshot;
}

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
  /// Of its own `Node::fingerprint`, and those of all that leads to it.
  std::uint64_t fingerprint = 0;
};

struct PlannedFile {
  InputFile input;
  NodeId source = 0;
  /// It is no new file, and is skipped. It gives its columns to a Source that has no other.
  bool is_model = false;
};

/// The Delta table of each Source and Sink that has one, by the node's name.
using PlannedTables = std::map<std::string, std::shared_ptr<const delta::Snapshot>>;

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
  PlannedTables tables;
  /// Set if a Source reads only its new files.
  std::shared_ptr<Increment> increment;
};

}  // namespace headrace
