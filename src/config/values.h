// Typed values out of YAML whose shape has been checked. An absent value is a null Yaml.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "column/value.h"
#include "config/yaml.h"

namespace headrace::config {

bool read_flag(const Yaml& value, bool otherwise);
std::optional<std::uint64_t> read_count(const Yaml& value);
std::optional<double> read_number(const Yaml& value);
std::optional<Name> read_name(const Yaml& value);
std::string read_text_or(const Yaml& value, std::string_view otherwise);
/// "64M", in powers of 1024.
std::optional<std::uint64_t> read_byte_size(const Yaml& value);

/// A list of names, or one name alone.
std::vector<Name> read_names(const Yaml& value);
std::vector<std::string> read_texts(const Yaml& list);
/// The `field` of an item that may also be written as that name alone.
const Yaml& field_of(const Yaml& item);

/// `text` as a value of `kind`. Messages call it `subject`.
Value read_value(Kind kind, const Name& text, std::string_view subject,
                 std::string_view code = "E443");
/// With the type that YAML gives it.
Value read_untyped(const Yaml& value);

/// The meaning of a word. The first is the default.
template <class Meaning>
Meaning read_word(const Yaml& word,
                  std::initializer_list<std::pair<std::string_view, Meaning>> meanings) {
  for (const auto& [spelling, meaning] : meanings) {
    if (word.text == spelling) return meaning;
  }
  return meanings.begin()->second;
}

/// Raises "`list` names `x` twice".
void check_distinct(const std::vector<Name>& names, std::string_view list,
                    std::string_view code = "E443");

}  // namespace headrace::config
