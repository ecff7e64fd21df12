// Whether a column's texts are numbers, and which type would keep them all.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "column/type.h"
#include "format/number_spellings.h"

namespace headrace::infer {

/// NaN or an infinity, as programs write them.
bool is_non_finite_word(std::string_view text);

/// The texts so far, read with one decimal separator. A plus sign or a leading zero marks a code.
class NumberEvidence {
 public:
  explicit NumberEvidence(char point) : point_(point) {}

  void add(std::string_view text);

  /// Words such as `inf` alone are text.
  bool fits() const { return fits_ && (has_finite_ || !has_non_finite_); }
  /// Whether further texts could make it fit.
  bool may_fit() const { return fits_; }
  /// The thousands separator, if any was met.
  std::string_view grouping() const { return grouping_; }
  bool has_fraction() const { return most_scale_ > 0 || has_exponent_; }
  /// Whether some text is as much like a code as a number: `1E5`, or a long run of digits.
  bool may_be_code() const {
    return has_bare_exponent_ || (!has_fraction() && most_whole_digits_ > kSafeDigits);
  }
  bool fits_float() const { return fits_float_; }
  /// Absent if every type would round some value.
  std::optional<Type> type() const;

 private:
  bool read(std::string_view text);
  bool read_groups(std::string_view& text, std::size_t& digits);
  void measure(std::string_view text);

  char point_;
  std::string_view grouping_;
  std::size_t most_whole_digits_ = 0;
  std::size_t least_scale_ = Decimal::kMaxDigits;
  std::size_t most_scale_ = 0;
  bool fits_ = true;
  bool fits_int_ = true;
  bool fits_float_ = true;
  bool fits_decimal_ = true;
  bool has_finite_ = false;
  bool has_non_finite_ = false;
  bool has_exponent_ = false;
  bool has_bare_exponent_ = false;
  bool has_last_zero_ = false;  ///< After the point, where a float would drop it.
};

}  // namespace headrace::infer
