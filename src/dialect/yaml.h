#pragma once

#include "config/yaml.h"

namespace headrace::dialect {

using namespace config;

/// Parses one document, with its aliases and merge keys expanded. What a variable gave is only ever
/// text in a scalar.
Yaml parse_yaml(const Span& file);

/// What the environment gave for a `${NAME}` in a scalar.
struct FilledPart {
  /// Bytes of the scalar's text.
  std::size_t begin, end;
  Span reference;
};

/// In sequence. A default is the author's own text, and so is not among them.
std::vector<FilledPart> filled_parts(const Yaml& scalar);

}  // namespace headrace::dialect
