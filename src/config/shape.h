// What a YAML value may look like. The key table is made of these.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/span.h"

namespace headrace::config {

struct Key;
struct Yaml;

struct Shape {
  enum class Form : std::uint8_t {
    Anything,
    Text,
    Flag,
    Integer,  ///< From `least` to `most`.
    Number,   ///< From `least` to `most`.
    Choice,   ///< One of `words`. `keys` holds the words that are refused.
    List,     ///< Of `item`, at least `least` of them. `keys` are refused in a map in its place.
    Map,      ///< From the author's own names to `item`, at least `least` of them.
    Block,    ///< A map with only the given `keys`.
    Either,   ///< `item`, or else `other`. One is a scalar, a list or a map that the other is not.
    Tagged,   ///< A map with the shape of the one of `keys` that its `type` names.
  };

  Form form = Form::Anything;
  std::string_view noun;   ///< For messages: "a column".
  std::string_view words;  ///< Separated by spaces.
  std::span<const Key> keys;
  const Shape* item = nullptr;
  const Shape* other = nullptr;
  double least = 0;
  double most = std::numeric_limits<double>::infinity();

  std::vector<std::string> choices() const;
};

struct Key {
  enum class Use : std::uint8_t { Optional, Required, Refused };

  std::string_view name;
  const Shape* shape = nullptr;
  /// One line. For a refused key, why.
  std::string_view description;
  Use use = Use::Optional;
  /// For a refused key: the fix, and the diagnostic's code.
  std::string_view instead;
  std::string_view code;
};

/// Raises the first place where `value` departs from `shape`. Messages call the value `name`.
void check_shape(const Yaml& value, const Shape& shape, const Name& name);

}  // namespace headrace::config
