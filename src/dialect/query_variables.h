// `${NAME}` inside the query of a `sql` node.
#pragma once

#include "dialect/yaml.h"

namespace headrace::dialect {

/// Raises unless each variable's value is the whole query, lies in a comment, or is all or part of
/// one text, number or name.
void check_query_variables(const Yaml& query);

}  // namespace headrace::dialect
