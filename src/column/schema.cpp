#include "column/schema.h"

#include <algorithm>
#include <iterator>

#include "base/strings.h"

namespace headrace {
namespace {

const Field* find_in(const std::vector<Field>& fields, std::string_view name) {
  const auto found = std::ranges::find(fields, name, &Field::name);
  return found == fields.end() ? nullptr : &*found;
}

void put_in(std::vector<Field>& fields, Field field) {
  const auto found = std::ranges::find(fields, field.name, &Field::name);
  if (found == fields.end()) {
    fields.push_back(std::move(field));
  } else {
    *found = std::move(field);
  }
}

}  // namespace

ColumnSet::ColumnSet(std::initializer_list<ColumnId> ids) : ColumnSet(std::span(ids)) {}

ColumnSet::ColumnSet(std::span<const ColumnId> ids) {
  for (const ColumnId id : ids) insert(id);
}

void ColumnSet::insert(ColumnId id) {
  const auto place = std::ranges::lower_bound(ids_, id);
  if (place == ids_.end() || *place != id) ids_.insert(place, id);
}

void ColumnSet::insert(const ColumnSet& other) {
  std::vector<ColumnId> both;
  both.reserve(size() + other.size());
  std::ranges::set_union(ids_, other.ids_, std::back_inserter(both));
  ids_ = std::move(both);
}

void ColumnSet::erase(ColumnId id) { std::erase(ids_, id); }

bool ColumnSet::contains(ColumnId id) const { return std::ranges::binary_search(ids_, id); }

bool ColumnSet::covers(const ColumnSet& other) const {
  return std::ranges::includes(ids_, other.ids_);
}

bool ColumnSet::overlaps(const ColumnSet& other) const { return !intersection(other).empty(); }

ColumnSet ColumnSet::intersection(const ColumnSet& other) const {
  ColumnSet common;
  std::ranges::set_intersection(ids_, other.ids_, std::back_inserter(common.ids_));
  return common;
}

const Field& ColumnCatalog::add(std::string name, Type type) {
  return fields_.emplace_back(std::move(name), type, static_cast<ColumnId>(fields_.size()));
}

std::string ColumnCatalog::names(std::span<const ColumnId> ids) const {
  std::vector<std::string> names;
  for (const ColumnId id : ids) names.push_back((*this)[id].name);
  return join(names);
}

const Field* Schema::find(std::string_view name) const { return find_in(fields, name); }
const Field* Schema::find_hidden(std::string_view name) const { return find_in(hidden, name); }
void Schema::put(Field field) { put_in(fields, std::move(field)); }
void Schema::put_hidden(Field field) { put_in(hidden, std::move(field)); }

void Schema::erase_hidden(std::string_view name) {
  std::erase_if(hidden, [&](const Field& field) { return field.name == name; });
}

std::vector<std::string> Schema::names() const {
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const Field& field : fields) names.push_back(field.name);
  return names;
}

}  // namespace headrace
