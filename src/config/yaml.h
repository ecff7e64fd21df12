// A YAML document as a plain tree, in which every value knows where it was written.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/span.h"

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

  explicit operator bool() const { return form != Form::Null; }
  bool is_scalar() const { return form == Form::Scalar; }
  Name name() const { return {text, span}; }
};

struct Yaml::Entry {
  Name key;
  Yaml value;
};

/// Whether YAML reads it as null. As an item of a list, such a word is a scalar without quotes.
bool is_null_word(std::string_view text);

}  // namespace headrace::config
