#include "plan/estimate/estimator.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "column/print.h"
#include "plan/lineage.h"
#include "plan/steps/all.h"

namespace headrace {
namespace {

/// The expression as one over the fields of a Read, if it is one. With `in_all_rows`, no join on
/// the way may put nulls in their place.
std::optional<Traced> trace_to_read(const Plan& plan, Traced from, bool in_all_rows) {
  if (cxl::logs(*from.expr)) return std::nullopt;
  for (std::optional<Traced> at = std::move(from); at;) {
    const Step& step = plan.steps[at->step];
    if (const Read* read = step.as<Read>()) {
      const ColumnSet reads = cxl::columns_read(*at->expr);
      return !reads.empty() && ColumnSet(column_ids(read->fields)).covers(reads) ? at
                                                                                 : std::nullopt;
    }
    const Join* const join = step.as<Join>();
    if (in_all_rows && join != nullptr && keeps_unpaired_driver(join->kind) &&
        join->build_outputs().overlaps(cxl::columns_read(*at->expr))) {
      break;
    }
    at = trace_back(plan, *at);
  }
  return std::nullopt;
}

bool is_tested_in_read(const Plan& plan, Traced condition) {
  const std::optional<Traced> source = trace_to_read(plan, std::move(condition), true);
  return source && std::ranges::any_of(plan.steps[source->step].as<Read>()->filters,
                                       [&](const cxl::ExprPtr& filter) {
                                         return cxl::same_expression(*filter, *source->expr);
                                       });
}

/// For a key that folders give: their names tell its values.
std::optional<Spread> spread_over_folders(const Plan& plan, Traced key) {
  while (plan.steps[key.step].as<Read>() == nullptr) {
    std::optional<Traced> earlier = trace_back(plan, key);
    if (!earlier) return std::nullopt;
    key = *std::move(earlier);
  }
  const Read& read = *plan.steps[key.step].as<Read>();
  for (const Read::PartitionKey& folders : read.partition_keys) {
    if (key.expr->op != cxl::Op::Column || key.expr->column != folders.field.id) continue;
    std::set<std::string> values;
    for (std::size_t i = 0; i < folders.values.size(); ++i) {
      if (!std::ranges::binary_search(read.skipped_files, read.first_file + i))
        values.insert(to_text(folders.values[i]));
    }
    return Spread{{std::max<double>(values.size(), 1)}, key.step};
  }
  return std::nullopt;
}

/// How many combinations some keys have. Those of one Source have no more than it has rows.
double combinations(std::span<const Spread> keys) {
  std::map<StepId, double> by_origin;
  for (const Spread& key : keys) {
    double& count = by_origin.try_emplace(key.origin, 1).first->second;
    count = std::min(count * key.distinct, std::max(key.origin_rows, 1.0));
  }
  double all = 1;
  for (const auto& [origin, count] : by_origin) all *= count;
  return all;
}

}  // namespace

// The side with fewer values is taken to have only values of the other. Keys that link the same two
// Sources are taken to be one key of the smaller, and two common values to be the same.
double share_of_pairs(std::span<const KeySpreads> keys) {
  struct Link {
    double values = 1;
    double top = 1;
  };
  std::map<std::pair<StepId, StepId>, Link> links;
  for (const auto& [a, b] : keys) {
    Link& link = links[{a.origin, b.origin}];
    const double values = std::max(a.distinct, b.distinct);
    const double together = std::min({link.values * values, a.origin_rows, b.origin_rows});
    link = {std::max({link.values, values, together}), link.top * a.top_share * b.top_share};
  }
  double share = 1;
  for (const auto& [origins, link] : links) share *= std::max(1 / link.values, link.top);
  return share;
}

std::optional<double> Estimator::rows(StepId step) {
  // With a stack of its own, as a chain may be very long.
  for (std::vector<StepId> open = {step}; !open.empty();) {
    const StepId id = open.back();
    const std::vector<StepId>& inputs = plan_.steps[id].inputs;
    const auto next =
        std::ranges::find_if(inputs, [&](StepId each) { return !rows_.contains(each); });
    if (!rows_.contains(id) && next != inputs.end()) {
      open.push_back(*next);
      continue;
    }
    if (!rows_.contains(id)) rows_.emplace(id, derive(id));
    open.pop_back();
  }
  return rows_.at(step);
}

std::optional<double> Estimator::derive(StepId id) {
  constexpr double kElementsPerRow = 4;
  const Step& step = plan_.steps[id];
  if (step.inputs.empty()) return read_rows(step);
  double all = 0;
  for (const StepId input : step.inputs) {
    if (!rows_.at(input)) return std::nullopt;
    all += *rows_.at(input);
  }
  const StepId input = step.inputs.back();
  const auto driver_rows = [&](ColumnId position) {
    StepId from = input;
    for (; plan_.steps[from].as<Join>() == nullptr ||
           plan_.steps[from].as<Join>()->position != position;)
      from = plan_.steps[from].inputs.back();
    return std::min(all, *rows_.at(plan_.steps[from].inputs.back()));
  };
  return step.operation.visit(Overloaded{
      [&](const AnyOf<Read, Write, Demand, Call, GroupCall, Number, Synthesize, Merge, Hold, Gate,
                      SortWithinGroups, Window, RowCap, Exchange> auto&) { return all; },
      [&](const Limit& limit) { return std::min<double>(all, limit.rows); },
      [&](const Sort& sort) { return sort.top ? std::min<double>(all, *sort.top) : all; },
      [&](const Distinct& distinct) { return groups(input, distinct.keys); },
      [&](const Aggregate& aggregate) { return groups(input, aggregate.key_ids()); },
      [&](const Join&) { return join_rows(id); },
      [&](const AnyOf<PickMatch, CollectMatches> auto& fold) { return driver_rows(fold.position); },
      [&](const Compute& compute) {
        for (std::size_t i = 0; i < compute.statements.size(); ++i) {
          const cxl::Statement& statement = compute.statements[i];
          if (statement.action == cxl::Statement::Action::Expand) all *= kElementsPerRow;
          if (statement.action != cxl::Statement::Action::Filter) continue;
          const cxl::ExprPtr test = before(std::span(compute.statements).first(i), statement.expr);
          if (!test || !is_tested_in_read(plan_, {input, test}))
            all *= test ? share(input, test) : kUnknownShare;
        }
        return all;
      }});
}

std::optional<double> Estimator::read_rows(const Step& step) {
  const Read& read = *step.as<Read>();
  const std::optional<double> all = survey_.rows(plan_, step);
  if (!all) return std::nullopt;
  // A condition on folders has skipped its files already.
  std::vector<cxl::ExprPtr> tests;
  const ColumnSet fields(column_ids(read.fields));
  std::ranges::copy_if(read.filters, std::back_inserter(tests), [&](const cxl::ExprPtr& filter) {
    const ColumnSet reads = cxl::columns_read(*filter);
    return !reads.empty() && fields.covers(reads);
  });
  return tests.empty() ? *all : *all * survey_.share(plan_, step, tests).value_or(kUnknownShare);
}

std::vector<KeySpreads> Estimator::key_spreads(const Step& step) {
  const Join& join = *step.as<Join>();
  std::vector<KeySpreads> keys;
  for (const JoinCondition& key : join.conditions) {
    if (key.role != JoinCondition::Role::Equality) continue;
    const std::vector<Spread> both = spreads(std::array{
        Traced{step.inputs[Join::kDriver], key.driver},
        Traced{step.inputs[Join::kBuild], join.on_build_input(key.build, plan_.columns)}});
    keys.emplace_back(both[0], both[1]);
  }
  return keys;
}

double Estimator::matched_share(StepId join, std::size_t input) {
  const Step& step = plan_.steps[join];
  const std::vector<KeySpreads> keys = key_spreads(step);
  std::vector<Spread> others;
  others.reserve(keys.size());
  for (const auto& [driver, build] : keys) others.push_back(input == Join::kBuild ? driver : build);
  const double other_rows = *rows(step.inputs[1 - input]);
  return std::min(std::min(combinations(others), other_rows) * share_of_pairs(keys), 1.0);
}

double Estimator::join_rows(StepId id) {
  constexpr double kFewestUnmatched = 0.1;
  const Step& step = plan_.steps[id];
  const Join& join = *step.as<Join>();
  const double driver = *rows(step.inputs[Join::kDriver]);
  const double build = *rows(step.inputs[Join::kBuild]);
  const bool gives_all = join.rules.match == MatchRules::Match::All && !only_filters(join.kind);
  if (join.is_reduction || (!gives_all && join.kind == JoinKind::Left)) return driver;

  double pairs = gives_all ? driver * build * share_of_pairs(key_spreads(step))
                           : driver * matched_share(id, Join::kDriver);
  for (const JoinCondition& condition : join.conditions) {
    using enum JoinCondition::Role;
    if (gives_all && (condition.role == Bound || condition.role == Residual))
      pairs *= kUnknownShare;
  }
  if (join.kind == JoinKind::Anti) return std::max(driver - pairs, driver * kFewestUnmatched);
  if (keeps_unpaired_driver(join.kind)) pairs = std::max(pairs, driver);
  return keeps_unpaired_build(join.kind) ? std::max(pairs, build) : pairs;
}

// A key that numbers its table's rows without gaps needs no sample. Nor does one other key within
// its range: however that is spread, each of its rows has about one match.
std::vector<Spread> Estimator::spreads(std::span<const Traced> keys) {
  std::vector<std::optional<double>> ranges;
  std::vector<std::size_t> others;
  double numbered = 0;
  for (const Traced& key : keys) {
    const std::optional<Traced> source = trace_to_read(plan_, key, /*in_all_rows=*/false);
    ranges.push_back(source ? survey_.range(plan_, plan_.steps[source->step], *source->expr)
                            : std::nullopt);
    if (ranges.back() && ranges.back() == survey_.rows(plan_, plan_.steps[source->step])) {
      numbered = std::max(numbered, *ranges.back());
    } else {
      others.push_back(ranges.size() - 1);
    }
  }
  for (const std::size_t other : others) {
    if (others.size() > 1 || ranges[other] > numbered) ranges[other].reset();
  }
  std::vector<Spread> all;
  for (const auto& [key, range] : std::views::zip(keys, ranges)) all.push_back(spread(key, range));
  // An unknown key is taken to refer to the others, so that no row is counted on to drop out.
  const double fewest = std::ranges::min(all | std::views::transform(&Spread::distinct));
  for (Spread& each : all) {
    if (each.is_unknown) each.distinct = fewest;
  }
  return all;
}

Spread Estimator::spread(const Traced& key, std::optional<double> range) {
  const StepId step = key.step;
  const std::optional<Traced> source = trace_to_read(plan_, key, /*in_all_rows=*/false);
  const StepId origin = source ? source->step : step;
  if (std::optional<Spread> folders = source ? std::nullopt : spread_over_folders(plan_, key)) {
    folders->origin_rows = *rows(folders->origin);
    return *folders;
  }
  if (!source) return {{std::max(*rows(step), 1.0)}, origin, *rows(step), /*is_unknown=*/true};
  const Step& read = plan_.steps[origin];
  const double all = std::max(survey_.rows(plan_, read).value_or(1), 1.0);
  Survey::Values values{range.value_or(all)};
  if (!range) values = survey_.values(plan_, read, source->expr).value_or(values);
  values.distinct =
      std::min({values.distinct, all, survey_.range(plan_, read, *source->expr).value_or(all)});
  // A filter on the key itself leaves fewer keys, where one on another column leaves fewer rows
  // each.
  const ColumnSet reads = cxl::columns_read(*source->expr);
  for (const cxl::ExprPtr& filter : read.as<Read>()->filters) {
    if (cxl::columns_read(*filter) == reads)
      values.distinct = std::max(values.distinct * share(origin, filter), 1.0);
  }
  return {values, origin, all};
}

double Estimator::share(StepId step, const cxl::ExprPtr& condition) {
  const std::optional<Traced> source =
      trace_to_read(plan_, {step, condition}, /*in_all_rows=*/true);
  if (!source) return kUnknownShare;
  return survey_.share(plan_, plan_.steps[source->step], {&source->expr, 1})
      .value_or(kUnknownShare);
}

double Estimator::groups(StepId step, std::span<const ColumnId> keys) {
  if (keys.empty()) return 1;
  const double all = *rows(step);
  std::vector<Spread> spreads;
  for (const ColumnId key : keys) {
    // More keys can tell no more, and each may cost a sample.
    if (combinations(spreads) >= all) break;
    Spread& added = spreads.emplace_back(spread({step, cxl::column(plan_.columns[key])}));
    added.origin_rows = *rows(added.origin);
  }
  return std::min(combinations(spreads), all);
}

void estimate_held_rows(Plan& plan) {
  // With fewer, what a step holds is no great part of any limit, and not worth a sample.
  constexpr double kManyRows = 1e6;
  Estimator estimator(plan);
  const auto fill = [&](StepId id) {
    SizeEstimate& size = plan.steps[id].properties.size;
    size.likely_rows = estimator.rows(id);
    size.is_reliable = size.is_reliable || size.likely_rows.has_value();
  };
  std::vector<bool> follows_join(plan.steps.size());
  for (const StepId id : plan.schedule) {
    const Step& step = plan.steps[id];
    for (const StepId input : step.inputs)
      follows_join[id] = follows_join[id] || follows_join[input];
    if (step.as<Join>() != nullptr) {
      follows_join[id] = true;
      fill(step.inputs[Join::kBuild]);
    } else if (step.as<Aggregate>() != nullptr && follows_join[id]) {
      const std::optional<double> rows = estimator.rows(step.inputs.front());
      plan.steps[id].properties.size.likely_rows = rows > kManyRows ? estimator.rows(id) : rows;
    }
  }
}

}  // namespace headrace
