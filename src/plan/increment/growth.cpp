#include "plan/increment/growth.h"

#include <algorithm>
#include <set>

#include "plan/lineage.h"
#include "plan/schedule.h"
#include "plan/steps/all.h"

namespace headrace {
namespace {

/// What is known of the rows that leave a step.
struct Flow {
  /// They come from new files. Otherwise they are the same each night.
  bool grows = false;
  /// In a full run, they would not come night after night.
  bool is_reordered = false;
};

class GrowthCheck {
 public:
  explicit GrowthCheck(const Plan& plan)
      : plan_(plan), increment_(*plan.increment), flows_(plan.steps.size()) {}

  Growth check() {
    check_names();
    for (const StepId id : live_steps(plan_)) {
      step_ = &plan_.steps[id];
      flow_ = &flows_[id];
      for (const StepId input : step_->inputs) {
        flow_->grows |= flows_[input].grows;
        flow_->is_reordered |= flows_[input].grows && flows_[input].is_reordered;
      }
      if (step_->as<Read>() != nullptr) flow_->grows = increment_.feed_of(step_->node) != nullptr;
      if (flow_->grows || step_->as<Write>() != nullptr)
        step_->operation.visit([this](const auto& kind) { this->visit(kind); });
    }
    return std::move(growth_);
  }

 private:
  void check_names() const {
    std::vector<std::string> names;
    names.reserve(plan_.nodes.size());
    for (const PlannedNode& node : plan_.nodes) names.push_back(node.name);
    for (const Increment::Feed& feed : increment_.feeds) {
      for (const Name& name : feed.settings.per_run) {
        if (std::ranges::contains(names, name.text)) continue;
        Diagnostic::error("E004",
                          formatted("`per_run` names `{}`, which is no node", printable(name.text)))
            .at(name.span)
            .suggest(name.text, names)
            .raise();
      }
    }
  }

  bool is_per_run() const {
    for (std::optional<NodeId> id = step_->node; id; id = plan_.nodes[*id].inside) {
      for (const Increment::Feed& feed : increment_.feeds) {
        if (feed.settings.is_all_per_run ||
            std::ranges::contains(feed.settings.per_run, plan_.nodes[*id].name, &Name::text))
          return true;
      }
    }
    return false;
  }

  /// `what` follows the node's name.
  void refuse(std::string_view what, std::string way = {}) const {
    if (is_per_run()) return;
    const PlannedNode& node = plan_.nodes[step_->node];
    Diagnostic error = Diagnostic::error("E653", formatted("`{}` {}", node.name, what));
    error.at(node.span).note(
        "only new files are read, so the result would differ from a full run's",
        increment_.feeds.front().settings.span);
    if (!way.empty()) error.help(std::move(way));
    error.help(formatted("if that is meant, set `new_files_only: {{per_run: [{}]}}`", node.name))
        .raise();
  }

  void refuse_tonight(std::string_view verb) const {
    refuse(formatted("would {} only the rows of each run", verb),
           "do this in a second job, which reads the table");
  }

  void visit(const Read& read) {
    if (read.selection.take_first || read.selection.take_last)
      refuse("would choose among other files in each run", "remove `take_first` and `take_last`");
  }
  void visit(const AnyOf<Demand, Compute, Call, Number, Synthesize, Hold, RowCap,
                         Exchange> auto& /*step*/) {}
  void visit(const AnyOf<Sort, SortWithinGroups> auto& /*sort*/) { flow_->is_reordered = true; }
  void visit(const AnyOf<Window, GroupCall> auto& /*groups*/) {
    refuse_tonight("have in its groups");
  }
  void visit(const Limit& /*limit*/) { refuse_tonight("count"); }
  void visit(const Distinct& /*distinct*/) {
    refuse("would drop repeats only within each run",
           "let the Sink do that, with `mode: merge` and a `key`");
  }
  void visit(const Aggregate& total) {
    if (!total.keeps_files_apart) refuse_tonight("total");
    if (total.is_global())
      refuse("would give a row also in a run without rows", "give it a `group_by`");
  }
  void visit(const Gate& gate) {
    if (!gate.key.empty())
      refuse("would reject by its `correlation_key` only the rows of each run");
  }
  void visit(const AnyOf<PickMatch, CollectMatches> auto& /*matches*/) {
    if (looking_up_new_rows_.contains(step_->node)) refuse_tonight("find");
  }

  void visit(const Merge& /*merge*/) {
    flow_->is_reordered = true;
    if (std::ranges::all_of(step_->inputs, [&](StepId input) { return flows_[input].grows; }))
      return;
    refuse("has an input that is read whole, and whose rows would come again in each run",
           "give that Source `new_files_only` too");
  }

  void visit(const Join& join) {
    const bool build_grows = flows_[step_->inputs[Join::kBuild]].grows;
    if (build_grows && flows_[step_->inputs[Join::kDriver]].grows) return refuse_tonight("pair");
    const bool gives_all_pairs = join.kind == JoinKind::Inner && !join.as_of &&
                                 join.rules.match == MatchRules::Match::All &&
                                 !join.rules.requires_match;
    if (build_grows ? !gives_all_pairs : keeps_unpaired_build(join.kind))
      return refuse_tonight("find");
    if (build_grows) looking_up_new_rows_.insert(step_->node);
    flow_->is_reordered |= build_grows;
    if (is_per_run()) return;
    const StepId other = step_->inputs[build_grows ? Join::kDriver : Join::kBuild];
    for (const Read* read : reads_before(plan_, other, JoinSides::Both)) add_lookup(*read);
  }

  void add_lookup(const Read& read) {
    const auto files = std::span(plan_.files).subspan(read.first_file, read.file_count);
    // A query makes a table of one row, for its constants.
    if (!files.empty() && plan_.nodes[files.front().source].kind != NodeKind::Source) return;
    if (read.snapshot == increment_.table) refuse("reads the table that the job writes");
    const auto is_file = [](const PlannedFile& file) { return file.input.version.has_value(); };
    if (!read.snapshot && (read.in_memory || !std::ranges::all_of(files, is_file)))
      refuse("looks up rows that are in no file, and so may change unseen");
    if (!std::ranges::contains(growth_.lookups, &read)) growth_.lookups.push_back(&read);
  }

  void visit(const Write& write) {
    if (plan_.nodes[step_->node].name != increment_.sink || !write.table) {
      return refuse("is no part of the table's commit, so a retry could lose or repeat its rows",
                    "write it in a second job, which reads the table");
    }
    check_feeds_arrive();
    using enum DeltaTarget::OnDuplicate;
    const DeltaTarget& target = write.table->target;
    if (target.mode != DeltaTarget::Mode::Append && !write.table->merges())
      refuse("would hold only the rows of one run", "set `mode: append` or `mode: merge`");
    const std::string by_column = "choose the winner by a column, with `sequence_by`";
    if (target.on_duplicate == First)
      refuse("keeps the first row of a key, but a later run would replace that", by_column);
    const bool takes_last = target.on_duplicate == Last && !target.sequence_by;
    if (takes_last && flow_->is_reordered)
      refuse("keeps the last row of a key, in another sequence than that of the runs", by_column);
    if (target.sequence_by && std::ranges::contains(write.request.names, TableWrite::kDeletes)) {
      refuse(
          "forgets the `sequence_by` of a deleted row, so an older row that came late would return",
          "keep such rows, with a column that marks them as deleted");
    }
    growth_.follows_file_sequence = (takes_last || target.sequence_by) && !is_per_run();
    growth_.is_reordered = flow_->is_reordered;
  }

  /// Files whose rows go elsewhere must not be recorded as being in the table.
  void check_feeds_arrive() const {
    std::set<NodeId> arriving;
    const std::vector<const Read*> reads =
        reads_before(plan_, step_->inputs.front(), JoinSides::Both);
    for (const Step& step : plan_.steps) {
      if (std::ranges::contains(reads, step.as<Read>())) arriving.insert(step.node);
    }
    for (const Increment::Feed& feed : increment_.feeds) {
      if (arriving.contains(feed.node)) continue;
      Diagnostic::error("E653",
                        formatted("`{}` has `new_files_only`, but its rows do not reach `{}`",
                                  plan_.nodes[feed.node].name, increment_.sink))
          .at(feed.settings.span)
          .help("a job records its files in one Delta table, so give each table a job of its own")
          .raise();
    }
  }

  const Plan& plan_;
  const Increment& increment_;
  std::vector<Flow> flows_;
  const Step* step_ = nullptr;
  Flow* flow_ = nullptr;
  std::set<NodeId> looking_up_new_rows_;
  Growth growth_;
};

}  // namespace

Growth check_growth(const Plan& plan) { return GrowthCheck(plan).check(); }

}  // namespace headrace
