// Rows without a schema, in a form in which equal rows have equal bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "column/value.h"

namespace headrace::comparison {

/// The first byte of a cell. Its text follows.
enum class Tag : char {
  Text = 't',
  Whole = 'w',
  Fraction = 'f',
  /// A bool, a date or an array, where that differs from its text.
  Other = 'o',
  /// A number that is compared within the tolerance. Its value is kept beside the row.
  Inexact = '~',
};

/// Sets `cell`, to nothing for null. A number has one spelling: 3, 3.0 and 0.3e1 are all "3". If
/// not `typed`, text is taken for what it looks like, and an empty one for null.
void make_cell(std::string_view text, bool typed, std::string& cell);
void make_cell(const Value& value, bool typed, std::string& cell);
/// For a number that equals only one of its own type and spelling.
void make_exact_cell(const Value& number, std::string& cell);

inline bool has_tag(std::string_view cell, Tag tag) {
  return cell.starts_with(static_cast<char>(tag));
}

/// The values of a key, which is its cells as `encode_text` writes them. `numbers` has one for each
/// of `inexact_columns`.
std::vector<Value> values_of(std::string_view key, std::span<const double> numbers,
                             std::span<const std::size_t> inexact_columns);

bool is_close(double a, double b, double tolerance);

}  // namespace headrace::comparison
