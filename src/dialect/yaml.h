#pragma once

#include "config/yaml.h"

namespace headrace::dialect {

using namespace config;

/// Parses one document, with its aliases and merge keys expanded. What a variable gave is only ever
/// text in a scalar.
Yaml parse_yaml(const Span& file);

}  // namespace headrace::dialect
