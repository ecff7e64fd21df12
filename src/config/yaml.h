// A YAML document as a plain tree, in which every value knows where it was written.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/span.h"
#include "column/value.h"

namespace headrace::config {

struct Yaml {
  enum class Form : std::uint8_t { Null, Scalar, List, Map };
  struct Entry;

  Form form = Form::Null;
  bool quoted = false;
  std::string text;  ///< Of a scalar, or the word that a null was written as.
  Span span;         ///< Of a list or a map, only its start.
  std::vector<Yaml> items;
  std::vector<Entry> entries;  ///< As written. Keys are unique.

  /// A key that is absent gives null, so that look-ups chain.
  const Yaml& operator[](std::string_view key) const;
  const Entry* find(std::string_view key) const;
  std::vector<std::string> keys() const;

  explicit operator bool() const { return form != Form::Null; }
  bool is_scalar() const { return form == Form::Scalar; }
  Name name() const { return {text, span}; }
};

struct Yaml::Entry {
  Name key;
  Yaml value;
};

/// Every part of it stands at `place`.
Yaml yaml_of(const Value& value, const Span& place);
/// Replaces the key's value, or appends it.
void put(Yaml& map, std::string_view key, Yaml value);
Yaml* find(Yaml& map, std::string_view key);

/// Whether YAML reads it as null. As an item of a list, such a word is a scalar without quotes.
bool is_null_word(std::string_view text);

// Typed values out of YAML whose shape has been checked. An absent value is a null Yaml.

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
