#include "column/schema.h"

#include <algorithm>

#include "base/strings.h"

namespace headrace {
namespace {

char tag_of(std::string_view name) {
  return static_cast<char>(std::hash<std::string_view>()(name));
}

}  // namespace

ColumnSet::ColumnSet(std::initializer_list<ColumnId> ids) : ColumnSet(std::span(ids)) {}

ColumnSet::ColumnSet(std::span<const ColumnId> ids) {
  for (const ColumnId id : ids) insert(id);
}

ColumnSet::Word ColumnSet::word_of(ColumnId id) {
  return {std::to_underlying(id) / 64, std::uint64_t{1} << (std::to_underlying(id) % 64)};
}

void ColumnSet::insert(Word word) {
  const auto place = std::ranges::lower_bound(words_, word.index, {}, &Word::index);
  if (place != words_.end() && place->index == word.index) {
    place->bits |= word.bits;
  } else {
    words_.insert(place, word);
  }
}

std::uint64_t ColumnSet::common_bits(Word word) const {
  const auto place = std::ranges::lower_bound(words_, word.index, {}, &Word::index);
  return place != words_.end() && place->index == word.index ? place->bits & word.bits : 0;
}

void ColumnSet::insert(ColumnId id) { insert(word_of(id)); }
bool ColumnSet::contains(ColumnId id) const { return common_bits(word_of(id)) != 0; }

void ColumnSet::insert(const ColumnSet& other) {
  for (const Word word : other.words_) insert(word);
}

void ColumnSet::erase(ColumnId id) {
  const Word word = word_of(id);
  const auto place = std::ranges::lower_bound(words_, word.index, {}, &Word::index);
  if (place == words_.end() || place->index != word.index) return;
  place->bits &= ~word.bits;
  if (place->bits == 0) words_.erase(place);
}

ColumnSet ColumnSet::intersection(const ColumnSet& other) const {
  ColumnSet common;
  for (const Word word : words_) {
    if (const std::uint64_t bits = other.common_bits(word))
      common.words_.push_back({word.index, bits});
  }
  return common;
}

std::size_t ColumnSet::size() const {
  std::size_t count = 0;
  for (const Word word : words_) count += std::popcount(word.bits);
  return count;
}

FieldList::FieldList(const std::vector<Field>& fields) {
  for (const Field& field : fields) push_back(field);
}

std::size_t FieldList::place_of(std::string_view name) const {
  const char tag = tag_of(name);
  for (std::size_t index = 0; index <= full_.size(); ++index) {
    const auto& [fields, tags] = block(index);
    for (std::size_t i = tags.find(tag); i != std::string::npos; i = tags.find(tag, i + 1)) {
      if (fields[i].name == name) return (index * kBlockSize) + i;
    }
  }
  return size();
}

void FieldList::push_back(Field field) {
  last_.tags += tag_of(field.name);
  last_.fields.push_back(std::move(field));
  if (last_.fields.size() == kBlockSize)
    full_.push_back(std::make_shared<const Block>(std::exchange(last_, {})));
}

void FieldList::replace(std::size_t place, Field field) {
  const std::size_t index = place / kBlockSize;
  Block* changed = &last_;
  if (index < full_.size()) {
    auto copy = std::make_shared<Block>(*full_[index]);
    changed = copy.get();
    full_[index] = std::move(copy);
  }
  changed->fields[place % kBlockSize] = std::move(field);
}

FieldList ColumnCatalog::all() const {
  FieldList fields = earlier_;
  for (const Field& field : added_) fields.push_back(field);
  return fields;
}

const Field& ColumnCatalog::add(std::string name, Type type) {
  const auto id = static_cast<ColumnId>(earlier_.size() + added_.size());
  return added_.emplace_back(std::move(name), type, id);
}

std::string ColumnCatalog::names(std::span<const ColumnId> ids) const {
  std::vector<std::string> names;
  for (const ColumnId id : ids) names.push_back((*this)[id].name);
  return join(names);
}

const Field* Schema::find(std::string_view name) const {
  const std::size_t place = fields.place_of(name);
  return place < fields.size() ? &fields[place] : nullptr;
}

const Field* Schema::find_hidden(std::string_view name) const {
  const auto found = std::ranges::find(hidden, name, &Field::name);
  return found == hidden.end() ? nullptr : &*found;
}

void Schema::put(Field field) {
  const std::size_t place = fields.place_of(field.name);
  if (place == fields.size()) return fields.push_back(std::move(field));
  fields.replace(place, std::move(field));
}

void Schema::put_hidden(Field field) {
  const auto found = std::ranges::find(hidden, field.name, &Field::name);
  (found != hidden.end() ? *found : hidden.emplace_back()) = std::move(field);
}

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
