// Values as text, in the form that a CSV Sink writes, and as JSON.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "column/type.h"
#include "column/value.h"

namespace headrace {

class ByteWriter;

/// The room that `print` needs. Floats are written without an exponent, so they are the longest.
inline constexpr std::size_t kMaxScalarBytes = 352;

/// Each writes at `out` and returns the end.
char* print(char* out, bool value);
char* print(char* out, std::int64_t value);
char* print(char* out, double value);
char* print(char* out, Decimal value);
char* print(char* out, Date value);
/// With a zone it is the local time, and then `Z` or the offset.
char* print(char* out, DateTime value);
/// "08:30:00", "08:30:00.250".
char* print_time(char* out, std::int64_t nanos);
/// As ISO 8601 has it, in hours at most: "PT26H30M", "-PT0.5S".
char* print_duration(char* out, std::int64_t nanos);
char* print_uuid(char* out, std::string_view bytes);
/// Needs room for two digits a byte.
char* print_hex(char* out, std::string_view bytes);

/// A scalar as above, a string as it is, a binary in hex, null as nothing, and an array or a map
/// as JSON.
std::string to_text(const Value& value);

/// Appends one CSV cell, in quotes if it holds the delimiter, a quote, CR or LF. `text` needs no
/// padding.
void append_csv_cell(std::string_view text, char delimiter, ByteWriter& out);
/// The same, in quotes whatever it holds.
void append_quoted_cell(std::string_view text, ByteWriter& out);

/// Removes the first such cell and its delimiter from `line`, and returns its text.
std::string take_csv_cell(std::string_view& line, char delimiter);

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
std::string to_json(const Value& value, JsonStyle style = {});

}  // namespace headrace
