// The settings of Sources and Sinks, from the shorter forms that programs write.
#pragma once

#include <string_view>

#include "api/values.h"

namespace headrace::api {

/// Moves the keys that belong under `options` there, makes a list of a lone name where the dialect
/// wants one, and a list of columns of a `schema` that maps names to types.
void expand_settings(Map& settings, bool (*is_option)(std::string_view key));

/// Whether the name ends as that of a file with one JSON value a line.
bool shows_json_lines(std::string_view path);

}  // namespace headrace::api
