#include "dialect/values.h"

namespace headrace::dialect {

std::vector<SortField> read_sort_fields(const Yaml& list) {
  using enum SortField::Nulls;
  std::vector<SortField> fields;
  fields.reserve(list.items.size());
  for (const Yaml& item : list.items) {
    fields.push_back({field_of(item).name(), item["order"].text == "desc",
                      read_word<SortField::Nulls>(
                          item["null_order"], {{"last", Last}, {"first", First}, {"drop", Drop}})});
  }
  return fields;
}

Code read_code(const Yaml& value) {
  Span written = value.span;
  if (value.quoted && (written.text().starts_with('"') || written.text().starts_with('\''))) {
    ++written.begin;
  }
  return {Span::embedded(value.text, written)};
}

std::vector<std::pair<Name, Code>> read_codes(const Yaml& map) {
  std::vector<std::pair<Name, Code>> codes;
  codes.reserve(map.entries.size());
  for (const auto& [name, value] : map.entries) codes.emplace_back(name, read_code(value));
  return codes;
}

}  // namespace headrace::dialect
