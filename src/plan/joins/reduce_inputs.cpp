// Semi-join reduction: where one input of a join is small and matches little of the other, a semi
// join with it first drops the other's rows. That changes no sequence, so it suits the joins whose
// sides cannot be swapped. It is exact, so unlike a key filter it may go ahead of work that can
// fail.
#include <algorithm>

#include "base/strings.h"
#include "plan/estimate/estimator.h"
#include "plan/explain/wording.h"
#include "plan/joins/rules.h"
#include "plan/lineage.h"
#include "plan/rewrite/filter_move.h"
#include "plan/rewrite/rules.h"
#include "plan/schedule.h"
#include "plan/steps/all.h"

namespace headrace {
namespace {

class Reducer {
 public:
  explicit Reducer(Plan& plan) : plan_(plan), estimator_(plan) {}

  void reduce_all() {
    const std::vector<StepId> steps = analyse_steps(plan_);
    readers_ = step_readers(plan_, steps);
    for (const StepId id : steps) {
      if (plan_.steps[id].as<Join>() != nullptr && !reduce(id, Join::kBuild))
        reduce(id, Join::kDriver);
    }
  }

 private:
  /// The operands of an equality, each in the columns of its own input.
  struct Key {
    cxl::ExprPtr large;
    cxl::ExprPtr small;
  };

  /// Where the semi join goes.
  struct Place {
    Reading reader;
    std::vector<Key> keys;
    bool guards_failures = false;
  };

  bool reduce(StepId id, std::size_t input) {
    constexpr double kMostMatched = 0.3;
    const Join& join = *plan_.steps[id].as<Join>();
    if (!join.ignores_unpaired(input)) return false;
    Place place{{id, input}};
    for (const JoinCondition& key : join.conditions) {
      if (!key.is_plain_equality() || cxl::logs(*key.test)) continue;
      const cxl::ExprPtr build = join.on_build_input(key.build, plan_.columns);
      place.keys.push_back(input == Join::kBuild ? Key{build, key.driver} : Key{key.driver, build});
    }
    if (place.keys.empty()) return false;
    place = below_failures(std::move(place));
    // Elsewhere the join's own key filter does as much for its driver.
    if (input == Join::kDriver && !place.guards_failures) return false;

    const StepId large = plan_.steps[place.reader.step].inputs[place.reader.input];
    const StepId small = plan_.steps[id].inputs[1 - input];
    const std::optional<double> large_rows = estimator_.rows(large);
    const std::optional<double> small_rows = estimator_.rows(small);
    if (!estimator_.rows(plan_.steps[id].inputs[input]) || !small_rows ||
        *large_rows < (4 * *small_rows) + kRowsWorthPlanning) {
      return false;
    }
    const double matched = estimator_.matched_share(id, input);
    const bool pays =
        matched <= kMostMatched && (matched < 0.01 || common_order(plan_, plan_.steps[id]).empty());
    const std::string names[] = {quoted_node(plan_, large), quoted_node(plan_, small)};
    plan_.rewrites.push_back(
        {"semi_join_reduction", plan_.steps[id].node, pays,
         pays
             ? formatted("{} is first cut to the keys of {}: about {} of its {} rows", names[0],
                         names[1], rounded_count(matched * *large_rows), rounded_count(*large_rows))
             : formatted("{} is not cut to the keys of {}, which about {:.0f}% of its rows have",
                         names[0], names[1], 100 * matched)});
    if (pays) add_semi_join(place, small, plan_.steps[id].node);
    return pays;
  }

  /// Goes down as far as the last step that can fail. A key filter goes on from there.
  Place below_failures(Place place) const {
    for (Place next = place;;) {
      const StepId id = plan_.steps[next.reader.step].inputs[next.reader.input];
      const Step& step = plan_.steps[id];
      if (id >= readers_.size() || readers_[id].size() > 1) return place;
      if (step.operation.can_fail() && plan_.settings.errors.continues) return place;
      for (Key& key : next.keys) {
        key.large = ahead_of(step, key.large);
        if (!key.large) return place;
      }
      next.reader = {id, 0};
      if (!step.operation.can_fail()) continue;
      // Work on single rows is too quick to be worth a join.
      next.guards_failures = next.guards_failures || step.as<Compute>() == nullptr;
      if (next.guards_failures) place = next;
    }
  }

  cxl::ExprPtr ahead_of(const Step& step, const cxl::ExprPtr& key) const {
    if (const Compute* compute = step.as<Compute>()) {
      if (std::ranges::any_of(compute->statements, must_see_every_row)) return nullptr;
      const cxl::ExprPtr earlier = before(compute->statements, key);
      return earlier && !cxl::can_fail(*earlier) ? earlier : nullptr;
    }
    if (step.as<Number>() != nullptr) return key;
    if (step.as<Aggregate>() == nullptr && step.as<Distinct>() == nullptr) return nullptr;
    return move_filter_through(plan_, step, key).to.empty() ? nullptr : key;
  }

  void add_semi_join(const Place& place, StepId small, NodeId node) {
    Join semi = new_join(plan_);
    semi.kind = JoinKind::Semi;
    semi.rules.match = MatchRules::Match::First;
    semi.is_reduction = true;
    semi.guards_failures = place.guards_failures;
    for (const Key& key : place.keys) {
      const ColumnSet reads = cxl::columns_read(*key.small);
      const cxl::ExprPtr built = cxl::substitute(key.small, [&](ColumnId id) -> cxl::ExprPtr {
        if (!reads.contains(id)) return nullptr;
        const Field input = plan_.columns[id];
        const Field& output = plan_.columns.add(input.name, input.type);
        semi.build_columns.push_back({id, output.id});
        return cxl::column(output);
      });
      semi.conditions.push_back(new_key(plan_, cxl::Op::Equal, key.large, built));
    }
    const auto [reader, input] = place.reader;
    const StepId added =
        add_step(plan_, node, {small, plan_.steps[reader].inputs[input]}, std::move(semi));
    plan_.steps[reader].inputs[input] = added;
    if (small < readers_.size()) readers_[small].push_back({added, Join::kBuild});
  }

  Plan& plan_;
  Estimator estimator_;
  std::vector<std::vector<Reading>> readers_;
};

}  // namespace

void reduce_join_inputs(Plan& plan) { Reducer(plan).reduce_all(); }

}  // namespace headrace
