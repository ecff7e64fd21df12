#include "exec/join/join_shape.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "column/nested.h"
#include "cxl/evaluate.h"
#include "exec/batch_bytes.h"
#include "exec/hash/key_table.h"

namespace headrace {
namespace {

using Role = JoinCondition::Role;

const cxl::Expr& operand(const JoinCondition& key, JoinSide side) {
  return side == JoinSide::Build ? *key.build : *key.driver;
}

Row max_matches_of(const Join& join) {
  if (join.rules.match == MatchRules::Match::All) return kNoRow - 1;
  return join.rules.match == MatchRules::Match::One ? 2 : 1;
}

void exclude_unmatchable(const JoinCondition& key, const Column& values, RowMask& excluded) {
  if (const std::uint8_t* const nulls = values.null_mask()) {
    excluded.resize(values.size());
    for (std::size_t row = 0; row < values.size(); ++row) excluded[row] |= nulls[row];
  }
  if (key.role != Role::Bound || values.kind() != Kind::Float) return;
  excluded.resize(values.size());
  for (std::size_t row = 0; row < values.size(); ++row) {
    excluded[row] |= std::uint8_t{std::isnan(values.values<double>()[row])};
  }
}

void exclude_unless(const cxl::Expr& test, const Batch& rows, RowMask& excluded) {
  RowFailures none;
  const Column passes = cxl::evaluate(test, rows, none);
  excluded.resize(rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    excluded[row] |= std::uint8_t{passes.is_null(row) || !passes.values<bool>()[row]};
  }
}

std::vector<ColumnId> driver_key_reads(const Join& join) {
  ColumnSet reads;
  for (const JoinCondition& condition : join.conditions) {
    if (!condition.is_key() && condition.role != Role::DriverOnly) continue;
    const cxl::Expr& expr = condition.is_key() ? *condition.driver : *condition.test;
    if (cxl::logs(expr)) return {};
    reads.insert(cxl::columns_read(expr));
  }
  return {reads.begin(), reads.end()};
}

}  // namespace

std::vector<Row> rows_outside(const RowMask& mask, std::size_t size) {
  std::vector<Row> rows(size);
  std::size_t kept = 0;
  for (Row row = 0; row < size; ++row) {
    rows[kept] = row;
    kept += Row{mask.empty() || mask[row] == 0};
  }
  rows.resize(kept);
  return rows;
}

JoinShape::JoinShape(const Step& join_step, const ColumnCatalog& catalog)
    : step(join_step),
      join(*join_step.as<Join>()),
      columns(catalog),
      can_fail(join.can_fail()),
      key_reads(driver_key_reads(join)),
      max_matches(max_matches_of(join)) {
  for (const Role role : {Role::Equality, Role::Bound}) {
    for (const JoinCondition& condition : join.conditions) {
      if (condition.role != role) continue;
      keys.push_back(&condition);
      if (condition.is_guarded_key()) continue;
      unguarded_keys.push_back(&condition);
      if (role == Role::Equality) partition_keys.push_back(&condition);
    }
  }
  for (const JoinCondition& condition : join.conditions) {
    if (!condition.tests_pairs()) continue;
    pair_tests.push_back(condition.test);
    pair_reads.insert(cxl::columns_read(*condition.test));
  }
  for (const auto [input, output] : join.build_columns) {
    if (!step.needs[Join::kBuild].contains(input)) continue;
    build_held.insert(output);
    // A failed pair is tested again where it is reported.
    if (step.wanted.contains(output) || (can_fail && pair_reads.contains(output))) {
      build_given.insert(output);
    }
  }
}

SideKeys JoinShape::evaluate_keys(const Batch& rows, JoinSide side) const {
  SideKeys result{.values = std::vector<Column>(keys.size())};
  RowFailures failures;
  const auto evaluate = [&](bool guarded) {
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (std::ranges::contains(unguarded_keys, keys[i]) == guarded) continue;
      result.values[i] = cxl::evaluate(operand(*keys[i], side), rows, failures);
      exclude_unmatchable(*keys[i], result.values[i], result.excluded);
    }
  };
  for (const JoinCondition& condition : join.conditions) {
    if (condition.role == (side == JoinSide::Build ? Role::BuildOnly : Role::DriverOnly)) {
      exclude_unless(*condition.test, rows, result.excluded);
    }
  }
  evaluate(false);
  if (keys.size() == unguarded_keys.size()) return result;

  result.excluded.resize(rows.size());
  result.ruled_out = result.excluded;
  evaluate(true);
  for (const RowFailure& failure : failures.all()) {
    if (result.ruled_out[failure.row] == 0) result.doubtful.push_back(failure.row);
    result.excluded[failure.row] = 1;
  }
  std::ranges::sort(result.doubtful);
  return result;
}

std::vector<std::uint64_t> JoinShape::partition_hashes(const Batch& rows, JoinSide side) const {
  RowFailures none;
  std::vector<Column> values;
  for (const JoinCondition* key : partition_keys) {
    values.push_back(cxl::evaluate(operand(*key, side), rows, none));
  }
  std::vector<std::uint64_t> hashes(rows.size());
  hash_keys(values, hashes);
  return hashes;
}

std::vector<Row> JoinShape::test_pairs(Batch pairs, RowFailures& failures) const {
  std::vector<Row> passing(pairs.size());
  std::ranges::iota(passing, 0);
  for (const cxl::ExprPtr& test : pair_tests) {
    RowFailures failed;
    std::vector<Row> passed = cxl::select(*test, pairs, failed);
    failures.add_selected(std::move(failed), passing);
    if (passed.size() == passing.size()) continue;
    for (std::size_t i = 0; i < passed.size(); ++i) passing[i] = passing[passed[i]];
    passing.resize(passed.size());
    if (passing.empty()) break;
    pairs = pairs.select(std::move(passed));
  }
  return passing;
}

std::size_t JoinShape::place_of(std::size_t condition) const {
  return std::ranges::find(keys, &join.conditions[condition]) - keys.begin();
}

Batch JoinShape::renamed(const Batch& input) const {
  Batch rows(input.size());
  for (const auto [from, to] : join.build_columns) {
    if (build_held.contains(to)) rows.set_from(to, input, from);
  }
  return rows;
}

std::size_t JoinShape::table_bytes(std::size_t rows, std::size_t bytes) const {
  constexpr std::size_t kKeyedRowBytes = 48;
  constexpr std::size_t kBoundedRowBytes = 80;
  std::size_t index = kKeyedRowBytes;
  if (!keys.empty() && keys.back()->role == Role::Bound) index += kBoundedRowBytes;
  if (keys.size() > unguarded_keys.size()) index *= 2;
  // Columns are held twice while they are put together, a few at a time. The index comes after
  // that.
  constexpr std::size_t kColumnsAtOnce = 2;
  const std::size_t fixed = rows * slot_bytes(build_held, columns);
  const std::size_t copies =
      bytes - std::min(bytes, fixed) + std::min(fixed, rows * kColumnsAtOnce * sizeof(Text));
  return bytes + std::max(copies, (rows * index) + (copies / 2));
}

Batch JoinShape::null_rows(const ColumnSet& ids, std::size_t size) const {
  Batch rows(size);
  for (const ColumnId id : ids) rows.set(id, nulls_of(columns[id].type, size));
  return rows;
}

}  // namespace headrace
