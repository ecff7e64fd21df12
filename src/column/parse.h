// Scalars from text, as a Source reads them. Nothing is trimmed, and the text needs no padding.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "column/type.h"
#include "column/value.h"

namespace headrace {

std::optional<bool> parse_bool(std::string_view text);
std::optional<std::int64_t> parse_int(std::string_view text);
/// Finite numbers only.
std::optional<double> parse_float(std::string_view text);
/// Keeps the scale as written.
std::optional<Decimal> parse_decimal(std::string_view text);

/// `format` is a strftime pattern. Without one, the dialect's default spellings are tried.
std::optional<Date> parse_date(std::string_view text, std::string_view format = {});
std::optional<DateTime> parse_date_time(std::string_view text, std::string_view format = {});

/// Any of the above, or a string, by kind.
std::optional<Value> parse_scalar(Kind kind, std::string_view text);

}  // namespace headrace
