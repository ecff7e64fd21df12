#pragma once

#include "plan/builder/plan_builder.h"
#include "plan/steps/join.h"

namespace headrace {

struct JoinRequest {
  /// Only Inner and Left take more than two inputs, or collect.
  JoinKind kind = JoinKind::Inner;
  std::size_t driver = 0;
  /// The builder fills in `others` and `label`. `span` is that of the condition.
  MatchRules rules = {.match = MatchRules::Match::All};
  /// Each driver row leaves once, with an array of its matches for each other input.
  bool collects = false;
  /// The output also has those correlation keys of the build sides that the driver lacks.
  bool carries_correlation_keys = false;
  /// If nothing ties an input to the driver, every pair is tested. Otherwise that is an error.
  bool may_test_all_pairs = false;
};

/// One Join of a chain, which adds one input to the driver.
struct JoinLink {
  std::size_t input = 0;
  std::vector<JoinCondition> conditions;
  /// What can fail and is written before any comparison between the two sides. It is computed on
  /// each row of its own side, ahead of the join, and the conditions read the results.
  cxl::Statements driver_statements;
  cxl::Statements build_statements;
  /// The keys, as the driver has them.
  std::vector<DriverLabel::Key> keys;
  /// A later link reads this one's input.
  bool feeds_later = false;
};

/// Joins up to 64 inputs. Two of them may come from one step, so the columns of each build side get
/// new ids: the caller checks its condition against `columns()`, and then gives it to `on`.
class JoinBuilder {
 public:
  JoinBuilder(const PlanBuilder& builder, std::span<const std::string> names,
              std::vector<Relation> inputs, JoinRequest request);

  /// Each input's name, and its columns as the condition and the output have them.
  const std::vector<std::pair<std::string, Schema>>& columns() const { return columns_; }
  /// Makes it an as-of join. The condition must then end in `and` the comparison of the two times.
  void take_closest(AsOf as_of) { as_of_ = std::move(as_of); }

  /// The output has the driver's fields, then the others' as "input.field". Raises unless an
  /// equality or a range ties each input to the driver, directly or through others. Without a
  /// condition it is a cross join. Call it once.
  Relation on(const cxl::ExprPtr& condition);
  /// After `on`, the site for failures of the joined rows.
  const FailureSite& site() const { return site_; }

 private:
  // join_conditions.cpp
  std::vector<JoinLink> link_inputs(const cxl::ExprPtr& condition) const;

  FailureSite site_of(Relation& input, std::size_t phase) const;
  ColumnId int_column(std::string name) const;
  Field build_output(std::size_t input, const Field& field) const;
  MatchRules rules_for(const JoinLink& link) const;
  /// With `picks`, a later step judges misses, and the matches that later links depend on.
  Join make_join(JoinLink& link, bool picks);
  /// Lists the build side's columns in `join`, and adds what is computed on that side alone.
  void prepare_build(JoinLink& link, Join& join);
  /// A row without a driver is known by its build row, in messages and in dead letters.
  cxl::Statements merge_origins(std::size_t input, Join& join);
  void add_collect(const Join& join, const JoinLink& link);
  void add_pick(std::span<const Join> joins, const JoinLink& first);

  const PlanBuilder& builder_;
  std::vector<Relation> inputs_;
  JoinRequest request_;
  std::optional<AsOf> as_of_;
  int first_phase_;
  FailureSite site_;
  Relation out_;
  std::vector<std::pair<std::string, Schema>> columns_;
};

}  // namespace headrace
