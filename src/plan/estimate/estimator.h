// How many rows each step is likely to give. A guess may change a plan, and never an output.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "plan/lineage.h"
#include "plan/plan.h"

namespace headrace {

/// The values of an expression in the Source that they come from, before other columns' filters.
struct Spread : Survey::Values {
  /// That Source's Read, or else the step that was asked about, and all its rows.
  StepId origin = 0;
  double origin_rows = 0;
  /// No Source tells its values, so `distinct` is only the most that it can have.
  bool is_unknown = false;
};

/// The two operands of an equality.
using KeySpreads = std::pair<Spread, Spread>;

/// The share of all pairs of rows that are equal in all the keys.
double share_of_pairs(std::span<const KeySpreads> keys);

/// What a condition keeps if nothing better is known.
inline constexpr double kUnknownShare = 1.0 / 3;

/// It asks the survey only what it needs, and remembers each step's rows. Steps may be added
/// meanwhile.
class Estimator {
 public:
  Estimator(const Plan& plan, Survey& survey) : plan_(plan), survey_(survey) {}
  explicit Estimator(Plan& plan) : Estimator(plan, plan.survey) {}

  /// Nothing if a Source behind it has no known size. Rows that a join's keys drop early still
  /// count.
  std::optional<double> rows(StepId step);

  void set_rows(StepId step, double rows) { rows_[step] = rows; }

  // These need a step whose rows are known.

  /// For keys that are all joined to each other.
  std::vector<Spread> spreads(std::span<const Traced> keys);
  /// The share of the step's rows that pass.
  double share(StepId step, const cxl::ExprPtr& condition);
  /// How many different combinations of these columns the step gives.
  double groups(StepId step, std::span<const ColumnId> keys);
  /// The share of the rows of one input of a Join's step whose keys the other input has.
  double matched_share(StepId join, std::size_t input);

 private:
  /// With `range`, the key is taken to have that many values, and is not sampled.
  Spread spread(const Traced& key, std::optional<double> range = {});
  std::optional<double> derive(StepId id);
  std::optional<double> read_rows(const Step& step);
  double join_rows(StepId id);
  /// The driver's operands come first.
  std::vector<KeySpreads> key_spreads(const Step& step);

  const Plan& plan_;
  Survey& survey_;
  std::map<StepId, std::optional<double>> rows_;
};

/// For a finished plan: fills `SizeEstimate::likely_rows` where it decides how memory is divided,
/// or how rows cross.
void estimate_held_rows(Plan& plan);

}  // namespace headrace
