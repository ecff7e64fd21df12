// What a cell's number format says of its value. Only that tells a date from a number.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace headrace::xlsx {

struct NumberFormat {
  enum class Shows : std::uint8_t { Number, Date, DateTime, Time, Duration };
  static constexpr int kAllPlaces = -1;

  Shows shows = Shows::Number;
  /// The places to which a number is rounded, and those to which it is filled with zeros.
  std::int8_t most_places = kAllPlaces;
  std::uint8_t least_places = 0;
  /// As in `00000`, for a postal code.
  std::uint8_t least_digits = 0;
};

/// Such as `#,##0.00` or `dd.mm.yyyy`.
NumberFormat parse_number_format(std::string_view code);
/// One that a workbook need not spell out.
NumberFormat built_in_format(std::uint64_t id);

}  // namespace headrace::xlsx
