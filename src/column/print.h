// Values as text, in the form that a CSV Sink writes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "column/type.h"
#include "column/value.h"

namespace headrace {

/// The room that `print` needs. Floats are written without an exponent, so they are the longest.
inline constexpr std::size_t kMaxScalarBytes = 352;

/// Each writes at `out` and returns the end.
char* print(char* out, bool value);
char* print(char* out, std::int64_t value);
char* print(char* out, double value);
char* print(char* out, Decimal value);
char* print(char* out, Date value);
char* print(char* out, DateTime value);

/// A scalar as above, a string as it is, null as nothing, an array or a map as JSON.
std::string to_text(const Value& value);

/// Compact JSON, with decimals and dates as strings. Non-finite floats become null.
std::string to_json(const Value& value);

}  // namespace headrace
