#include "plan/steps/join.h"

#include <algorithm>

#include "base/strings.h"

namespace headrace {
namespace {

using Role = JoinCondition::Role;

std::string describe_rules(JoinKind kind, const MatchRules& rules) {
  if (only_filters(kind)) return kind == JoinKind::Semi ? "semi" : "anti";
  constexpr std::string_view kMatch[] = {"first", "one", "all"};
  const std::string_view on_miss = keeps_unpaired_driver(kind) ? "null_fields" : "skip";
  return formatted("match {}, on_miss {}{}", kMatch[static_cast<int>(rules.match)],
                   rules.requires_match ? "error" : on_miss,
                   keeps_unpaired_build(kind) ? ", unpaired build rows last" : "");
}

std::string_view method(std::span<const JoinCondition> conditions) {
  const auto has = [&](Role role) {
    return std::ranges::contains(conditions, role, &JoinCondition::role);
  };
  if (has(Role::Equality)) return has(Role::Bound) ? "hash and range" : "hash";
  return has(Role::Bound) ? "range" : "nested loop";
}

}  // namespace

bool JoinCondition::is_guarded_key() const {
  return is_key() && (cxl::can_fail(*driver) || cxl::can_fail(*build));
}

bool JoinCondition::tests_pairs() const {
  // The index orders values of any kind, where `<` compares only some.
  const bool orders_any = role == Role::Bound && is_boxed(driver->type.kind);
  return role == Role::Residual || is_guarded_key() || orders_any;
}

ColumnSet DriverLabel::columns() const {
  ColumnSet read;
  for (const Key& key : keys) read.insert(cxl::columns_read(*key.value));
  if (origin) read.insert(*origin);
  return read;
}

ColumnSet Join::build_outputs() const {
  ColumnSet outputs;
  for (const BuildColumn& column : build_columns) outputs.insert(column.output);
  return outputs;
}

std::string Join::describe(const ColumnCatalog& /*columns*/) const {
  std::vector<std::string> texts;
  texts.reserve(conditions.size());
  for (const JoinCondition& condition : conditions) texts.push_back(condition.text);
  return formatted("{} join on {} ({})", method(conditions), join(texts, " and "),
                   describe_rules(kind, rules));
}

std::vector<ColumnSet> Join::narrow(const ColumnSet& wanted, bool /*keep_failures*/) {
  ColumnSet driver = wanted;
  for (const JoinCondition& condition : conditions) {
    driver.insert(cxl::columns_read(*condition.test));
  }
  if (rules.reports()) driver.insert(rules.label.columns());
  driver.erase(position);
  driver.erase(outcome);
  ColumnSet build;
  for (const BuildColumn& column : build_columns) {
    if (driver.contains(column.output)) build.insert(column.input);
    driver.erase(column.output);
  }
  return {build, driver};
}

bool Join::can_fail() const {
  return std::ranges::any_of(conditions, [](const JoinCondition& condition) {
    return condition.tests_pairs() && cxl::can_fail(*condition.test);
  });
}

std::string PickMatch::describe(const ColumnCatalog& /*columns*/) const {
  return formatted("pick each driver row's fullest combination ({})", describe_rules(kind, rules));
}

std::vector<ColumnSet> PickMatch::narrow(const ColumnSet& wanted, bool /*keep_failures*/) {
  ColumnSet needs = wanted;
  needs.insert(position);
  needs.insert(ColumnSet(outcomes));
  if (rules.reports()) needs.insert(rules.label.columns());
  return {needs};
}

std::string CollectMatches::describe(const ColumnCatalog& columns) const {
  return formatted("collect each driver row's matches in {}", columns[array].name);
}

std::vector<ColumnSet> CollectMatches::narrow(const ColumnSet& wanted, bool /*keep_failures*/) {
  if (!wanted.contains(array)) fields.clear();
  ColumnSet needs = wanted;
  needs.erase(array);
  needs.insert({position, outcome});
  needs.insert(rules.label.columns());
  for (const Field& field : fields) needs.insert(field.id);
  return {needs};
}

std::string RowCap::describe(const ColumnCatalog& /*columns*/) const {
  return formatted("fail past {}", counted(rows, "row"));
}

std::vector<ColumnSet> RowCap::narrow(const ColumnSet& wanted, bool /*keep_failures*/) {
  return {wanted};
}

}  // namespace headrace
