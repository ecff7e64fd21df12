// The plan as a listing that breaks at each crossing.
#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <set>

#include "plan/explain/facts.h"
#include "plan/explain/placement.h"
#include "plan/explain/wording.h"
#include "plan/steps/pass_through.h"

namespace headrace {
namespace {

constexpr std::size_t kNodeIndent = 2;
constexpr std::size_t kDetailIndent = 6;

std::string order_of(const Plan& plan, const PlannedNode& node) {
  const Order& order = node.order;
  if (!order.keys.empty()) {
    return formatted("order: {}{}", describe_order(order.keys, plan.columns),
                     order.per_file ? " (within each file)" : "");
  }
  if (!order.lost) return "order: none";
  if (order.lost->node == node.name)
    return formatted("order: lost here, as it {}", order.lost->why);
  return formatted("order: none, lost at {}", order.lost->node);
}

std::string rounded_rows(double rows) {
  const std::string count = rounded_count(rows);
  return count + (count == "1" ? " row" : " rows");
}

std::string spill_text(std::uint64_t bytes) {
  return bytes == 0 ? "" : ", spilled " + byte_size(bytes);
}

std::string pieces_text(const PieceSizes& pieces) {
  if (pieces.count == 0) return "no rows";
  if (pieces.count == 1) return "1 piece of " + counted(pieces.rows, "row");
  return formatted("{} of {} to {}, skew {:.1f}", counted(pieces.count, "piece"),
                   with_commas(pieces.least), counted(pieces.most, "row"), pieces.skew());
}

class Listing {
 public:
  Listing(const Plan& plan, const ExplainOptions& options)
      : plan_(plan), facts_(plan, options), introduced_(plan.nodes.size()) {
    if (options.measured != nullptr) volumes_.emplace(facts_, *options.measured);
    for (const PlannedCrossing& crossing : facts_.graph.crossings)
      crossings_.emplace(std::pair(crossing.step, crossing.from), crossings_.size());
    for (const StepId id : plan.schedule) {
      for (StepId input : plan.steps[id].inputs) {
        while (plan.steps[input].as<Hold>() != nullptr) input = plan.steps[input].inputs[0];
        readings_.emplace(plan.steps[id].node, input);
      }
    }
  }

  std::string write() {
    for (std::size_t stage = 0; stage < facts_.stages.size(); ++stage) write_stage(stage);
    if (facts_.options.placement != nullptr) write_cluster(*facts_.options.placement);
    write_idle_nodes();
    write_rewrites(true);
    write_rewrites(false);
    if (volumes_) {
      write_totals(*facts_.options.measured);
    } else {
      page_.heading(
          "Volumes and times are not measured. `explain --analyze` runs the plan for them.");
    }
    return page_.take();
  }

 private:
  void detail(std::string_view text) { page_.paragraph(kDetailIndent, text); }

  void write_stage(std::size_t stage) {
    const StageFacts& facts = facts_.stages[stage];
    std::string title = formatted("Stage {}, width {}", stage, facts.width);
    if (!facts.why_narrow.empty()) title += " (!): " + facts.why_narrow;
    page_.heading(title);
    if (volumes_) {
      const FlowVolume& volume = volumes_->stages[stage];
      page_.paragraph(kNodeIndent,
                      formatted("measured: {}, {}% serial, {}{}", duration_text(volume.seconds),
                                std::lround(100 * volume.work.serial_share()),
                                pieces_text(volume.pieces), spill_text(volume.bytes_spilled)));
    }
    if (facts_.options.placement != nullptr) write_tasks(facts_.options.placement->stages[stage]);
    std::map<NodeId, std::vector<StepId>> members;
    for (const StepId id : facts_.graph.members(stage)) members[plan_.steps[id].node].push_back(id);
    for (const NodeId node : facts.nodes) write_node(node, stage, members[node]);
  }

  /// With the port, if the input has several and the node reads one of them.
  std::string input_name(NodeId reader, NodeId input) const {
    const PlannedNode& node = plan_.nodes[input];
    std::vector<std::string> ports;
    for (const PlannedNode::Port& port : node.ports) {
      if (node.ports.size() > 1 && readings_.contains({reader, port.step}))
        ports.push_back(port.name);
    }
    return ports.size() == 1 && !ports[0].empty() ? node.name + "." + ports[0] : node.name;
  }

  void write_title(NodeId id) {
    const PlannedNode& node = plan_.nodes[id];
    std::string title = formatted("{} {}", node_kind_name(node.kind), node.name);
    title[0] = static_cast<char>(std::toupper(title[0]));
    if (node.kind == NodeKind::Sql) title = "SQL " + node.name;
    if (introduced_[id]) return page_.paragraph(kNodeIndent, title + ", continued");
    introduced_[id] = true;
    if (node.aggregate) {
      title += formatted(": {} on [{}]", node.aggregate->streaming ? "streaming" : "hash",
                         join(node.aggregate->keys));
    }
    std::vector<std::string> inputs;
    inputs.reserve(node.inputs.size());
    for (const NodeId input : node.inputs) inputs.push_back(input_name(id, input));
    if (!inputs.empty()) title += formatted("  <- {}", join(inputs));
    page_.paragraph(kNodeIndent, title);
    if (node.aggregate) detail("why: " + node.aggregate->why);
  }

  void write_node(NodeId id, std::size_t stage, std::span<const StepId> members) {
    write_title(id);
    for (const StepId member : members) {
      if (facts_.graph.stage_of[member] != stage) {
        write_exit(stage, member);
        continue;
      }
      const Step& step = plan_.steps[member];
      for (const std::string& action : actions_of(plan_, step)) detail(action);
      if (const Read* read = step.as<Read>()) write_read(facts_of(*read, step.node, plan_));
    }
    if (facts_.home_of(id) != stage) return;
    write_stored_types(id);
    if (plan_.nodes[id].kind != NodeKind::Sink) detail(order_of(plan_, plan_.nodes[id]));
    const std::optional<double> estimate = facts_.estimates[id];
    // Elsewhere it says little that the line of the node before does not.
    const NodeKind kind = plan_.nodes[id].kind;
    if (estimate && (volumes_ || kind == NodeKind::Source || kind == NodeKind::Combine ||
                     kind == NodeKind::Aggregate))
      detail(formatted("estimated: {} out", rounded_rows(*estimate)));
    if (volumes_) write_volume(plan_.nodes[id], volumes_->nodes[id]);
  }

  void write_read(const ReadFacts& read) {
    detail("reads: " + (read.built.empty() ? "no values" : join(read.built)));
    detail("skips: " + (read.only_checked.empty() ? "no column" : join(read.only_checked)));
    if (!read.filters.empty()) detail("filters: " + join(read.filters, "; "));
    if (!read.query.empty()) {
      detail("query: " + read.query);
      detail(read.requests_order
                 ? "row sequence: the declared order, requested and then verified; ties are the "
                   "database's"
                 : "row sequence: the database's, which may differ from run to run");
    }
    if (read.version) detail(formatted("version: {} of the Delta table", *read.version));
    if (read.new_files) write_new_files(*read.new_files);
    if (read.skipped_files.empty()) return;
    detail(formatted("files: {} of {}, as the filters skip the others",
                     read.file_count - read.skipped_files.size(), read.file_count));
  }

  void write_new_files(std::span<const std::string> names) {
    constexpr std::size_t kMostNamed = 20;
    std::vector<std::string> shown;
    for (const std::string& name : names.first(std::min(names.size(), kMostNamed)))
      shown.push_back(printable(name, 1000));
    if (names.size() > kMostNamed)
      shown.push_back(formatted("and {} more", names.size() - kMostNamed));
    detail("new files: " + (shown.empty() ? "none" : join(shown)));
  }

  void write_stored_types(NodeId id) {
    std::vector<std::string> columns;
    for (const auto& [name, type] : facts_.stored_types[id])
      columns.push_back(formatted("{} {}", name, type));
    if (!columns.empty()) detail("writes: " + join(columns));
  }

  /// Where rows leave the stage.
  void write_exit(StageId stage, StepId step) {
    const std::size_t next = facts_.graph.stage_of[step];
    const auto found = crossings_.find({step, stage});
    if (found == crossings_.end()) return detail(formatted("-> goes on in stage {}", next));
    const Crossing& crossing = facts_.graph.crossings[found->second].crossing;
    const std::string keys = join(facts_.key_names(crossing));
    detail(formatted("=> crossing to stage {}: {}{}", next, crossing_name(crossing.kind),
                     keys.empty() ? "" : " on " + keys));
    if (!volumes_) return;
    const FlowVolume& volume = volumes_->crossings[found->second];
    detail(formatted("measured: {} and {} go in{}", counted(volume.pieces.rows, "row"),
                     byte_size(volume.bytes), spill_text(volume.bytes_spilled)));
  }

  void write_volume(const PlannedNode& node, const NodeVolume& volume) {
    std::vector<std::string> ports;
    for (std::size_t i = 0; node.ports.size() > 1 && i < node.ports.size(); ++i) {
      const std::string& name = node.ports[i].name;
      ports.push_back(
          formatted("{} {}", name.empty() ? "main" : name, with_commas(volume.port_rows[i])));
    }
    detail(formatted("measured: {} in, {} out{}, busy {}{}", counted(volume.rows_in, "row"),
                     with_commas(volume.rows_out), ports.empty() ? "" : " (" + join(ports) + ")",
                     duration_text(volume.busy_seconds), spill_text(volume.bytes_spilled)));
    for (const auto& [author, rows] : volume.dropped_for) {
      detail(formatted("measured: the filter of `{}` runs here, and drops {}",
                       plan_.nodes[author].name, counted(rows, "row")));
    }
    if (volume.dropped_by_keys > 0)
      detail(formatted("measured: the keys of joins drop {} here",
                       counted(volume.dropped_by_keys, "row")));
    if (node.kind != NodeKind::Function) return;
    detail(formatted("measured: {}, {} in the body, {} in conversion, {} in crossing",
                     counted(volume.body.calls, "call"), duration_text(volume.body.body_seconds),
                     duration_text(volume.body.conversion_seconds),
                     duration_text(volume.body.crossing_seconds)));
  }

  void write_tasks(const Placement::Stage& stage) {
    std::vector<std::string> shares;
    shares.reserve(stage.measured.rows_by_worker.size());
    for (const auto& [worker, rows] : stage.measured.rows_by_worker) {
      shares.push_back(formatted("{} on {}", counted(rows, "row"), printable(worker)));
    }
    page_.paragraph(kNodeIndent, formatted("{}{}{}", counted(stage.tasks, "task"),
                                           shares.empty() ? "" : ": ", join(shares)));
  }

  void write_cluster(const Placement& placement) {
    page_.heading(
        formatted("On {} of {}: {} of input, and {}.", counted(placement.workers, "worker"),
                  counted(placement.threads, "thread"), counted(placement.input_pieces, "piece"),
                  counted(placement.tasks(), "task")));
    const Placement::Traffic& traffic = placement.traffic;
    page_.paragraph(kNodeIndent,
                    volumes_ ? formatted("measured: {} and {} went through the scheduler, in {}",
                                         counted(traffic.tasks, "task"), byte_size(traffic.bytes),
                                         counted(traffic.rounds, "round"))
                             : "A stage behind a crossing gets fewer tasks if few rows reach it.");
    for (const Diagnostic& warning : placement.warnings) {
      page_.paragraph(kNodeIndent, formatted("warning {}: {}", warning.code, warning.message));
    }
  }

  void write_idle_nodes() {
    std::vector<std::string> names;
    for (NodeId id = 0; id < plan_.nodes.size(); ++id) {
      if (!facts_.home_of(id)) names.push_back(plan_.nodes[id].name);
    }
    if (!names.empty()) page_.heading("Not run, as no Sink needs them: " + join(names));
  }

  void write_rewrites(bool applied) {
    if (!std::ranges::contains(plan_.rewrites, applied, &RewriteNote::applied)) return;
    page_.heading(applied ? "Rewrites applied" : "Rewrites declined");
    for (const RewriteNote& note : plan_.rewrites) {
      if (note.applied != applied) continue;
      page_.paragraph(kNodeIndent, formatted("{} at {}: {}", note.rule, plan_.nodes[note.node].name,
                                             plain_words(note.why)));
      if (!note.advice.empty()) detail("you can: " + plain_words(note.advice));
    }
  }

  void write_totals(const Measurements& measured) {
    page_.heading(formatted("Planned in {}, ran in {}. Peak memory {}{}. No output was written.",
                            duration_text(measured.planning_seconds),
                            duration_text(measured.running_seconds),
                            byte_size(measured.peak_memory), spill_text(measured.bytes_spilled)));
    if (measured.dead_letters > 0) {
      page_.block(0,
                  formatted("A run would dead-letter {}.", counted(measured.dead_letters, "row")));
    }
    if (measured.restarts == 0) return;
    page_.block(0, formatted("{} of that went into {}, for an unsorted file or a failed group. The "
                             "stages show the last attempt.",
                             duration_text(measured.abandoned_seconds),
                             counted(measured.restarts, "abandoned attempt")));
  }

  const Plan& plan_;
  PlanFacts facts_;
  std::optional<Volumes> volumes_;
  /// From a step and its input, to an index into the graph's crossings.
  std::map<std::pair<StepId, std::size_t>, std::size_t> crossings_;
  /// Each node, with each step that it reads.
  std::set<std::pair<NodeId, StepId>> readings_;
  std::vector<bool> introduced_;
  Page page_;
};

}  // namespace

std::string explain_text(const Plan& plan, const ExplainOptions& options) {
  return Listing(plan, options).write();
}

}  // namespace headrace
