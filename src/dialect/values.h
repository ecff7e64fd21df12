// The values of a graph that several kinds of node share, out of checked YAML.
#pragma once

#include "config/values.h"
#include "dialect/yaml.h"
#include "plan/graph.h"

namespace headrace::dialect {

std::vector<SortField> read_sort_fields(const Yaml& list);
Code read_code(const Yaml& value);
/// A map from names to CXL.
std::vector<std::pair<Name, Code>> read_codes(const Yaml& map);

}  // namespace headrace::dialect
