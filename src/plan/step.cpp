#include "plan/step.h"

#include <algorithm>

#include "base/strings.h"
#include "plan/steps/all.h"

namespace headrace {

Operation Operation::clone() const {
  return visit(
      []<class Kind>(const Kind& kind) { return Operation(std::make_shared<Kind>(kind)); });
}

std::string Operation::describe(const ColumnCatalog& columns) const {
  return visit([&](const auto& kind) { return kind.describe(columns); });
}

std::vector<ColumnSet> Operation::narrow(const ColumnSet& wanted, bool keep_failures) const {
  return visit([&](auto& kind) { return kind.narrow(wanted, keep_failures); });
}

InputNeed Operation::need(std::size_t input) const {
  return visit([&](const auto& kind) { return kind.need(input); });
}

bool Operation::can_fail() const {
  return visit([](const auto& kind) { return kind.can_fail(); });
}

bool Operation::streams(std::size_t input) const {
  const Buffering buffering = need(input).buffering;
  return buffering == Buffering::None || buffering == Buffering::Holds;
}

bool Operation::holds_rows() const {
  const Buffering buffering = need(0).buffering;
  return buffering == Buffering::Holds || buffering == Buffering::Blocks;
}

std::optional<Crossing> Operation::crossing(std::size_t input) const {
  using Kind = Crossing::Kind;
  InputNeed asked = need(input);
  switch (asked.rows) {
    case Need::AnyRows:
    case Need::Runs:
    case Need::InCaller: return std::nullopt;
    case Need::Groups: return Crossing{Kind::Hash, std::move(asked.keys)};
    case Need::Ranges: return Crossing{Kind::Range, std::move(asked.keys)};
    case Need::Everywhere: return Crossing{Kind::Broadcast, {}};
    case Need::AllRows: break;
  }
  // Threads take turns at a step that streams, so its rows stay where they are.
  return streams(input) ? std::nullopt : std::optional(Crossing{Kind::Gather, {}});
}

ColumnSet FailureSite::columns() const {
  ColumnSet ids;
  if (origin) ids.insert(*origin);
  if (route_column) ids.insert(*route_column);
  if (position) ids.insert(*position);
  for (const Field& field : row) ids.insert(field.id);
  for (const Field& field : correlation_key) ids.insert(field.id);
  return ids;
}

std::vector<ColumnId> column_ids(std::span<const Field> fields) {
  std::vector<ColumnId> ids(fields.size());
  std::ranges::transform(fields, ids.begin(), &Field::id);
  return ids;
}

std::vector<ColumnId> column_ids(std::span<const SortKey> keys) {
  std::vector<ColumnId> ids(keys.size());
  std::ranges::transform(keys, ids.begin(), &SortKey::column);
  return ids;
}

std::string describe_order(std::span<const SortKey> keys, const ColumnCatalog& columns) {
  std::vector<std::string> parts;
  for (const SortKey& key : keys) {
    parts.push_back(formatted("{}{}{}", columns[key.column].name, key.descending ? " desc" : "",
                              key.nulls_first ? " nulls first" : ""));
  }
  return join(parts);
}

}  // namespace headrace
