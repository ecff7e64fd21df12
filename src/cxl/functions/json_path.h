// Paths into JSON text, as DuckDB and Polars write them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "column/json_text.h"
#include "cxl/functions/overload.h"

namespace headrace::cxl {

/// A step of a JSON Pointer may have both, and takes what its container needs.
struct JsonStep {
  std::optional<std::string> key = {};
  std::optional<std::int64_t> index = {};  ///< Negative from the end.
};
using JsonPath = std::vector<JsonStep>;

/// `$.a."b c"['d'][0][-1][#-1]`, a JSON Pointer such as `/a/0`, or else one key.
Checked<JsonPath> parse_json_path(std::string_view text);

/// Of a key that repeats, it takes the first value.
std::optional<json_text::Token> find_at_path(json_text::Token root, const JsonPath& path,
                                             TextArena& arena);

}  // namespace headrace::cxl
