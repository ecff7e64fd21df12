// Values as JSON text.
#pragma once

#include <string_view>

#include "base/buffer.h"
#include "column/value.h"

namespace headrace {

/// As `print`, for a finite float: 3 is "3.0", and below 1e-5 or from 1e16 there is an exponent.
char* print_json(char* out, double value);

/// `NaN`, `Infinity` or `-Infinity`, as Python writes them. They are not standard JSON.
std::string_view non_finite_word(double value);

/// What stands between the quotes of a JSON string.
void append_json_escaped(std::string_view text, ByteWriter& out);

struct JsonStyle {
  /// One item a line, indented by two spaces for each level.
  bool pretty = false;
  /// Drops the backslash with which a map key marks a literal `@`, `#text` or backslash.
  bool decodes_keys = false;
  /// Whether a float that is not finite is its `non_finite_word`, and not null.
  bool has_non_finite = false;
};

/// Dates become strings, as do decimals without a spelling. `depth` is the value's level.
void append_json(const Value& value, JsonStyle style, int depth, ByteWriter& out);
std::string to_json(const Value& value, JsonStyle style);

}  // namespace headrace
