// What a column's texts show of its type: whether they are numbers, dates or times, which type or
// format would keep them all, and what a later value would lose by that type.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "column/type.h"
#include "format/file_format.h"
#include "format/number_spellings.h"
#include "format/options.h"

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
  bool has_fraction() const { return max_scale_ > 0 || has_exponent_; }
  /// Whether some text is as much like a code as a number: `1E5`, or a long run of digits.
  bool may_be_code() const {
    return has_bare_exponent_ || (!has_fraction() && max_whole_digits_ > kSafeDigits);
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
  std::size_t max_whole_digits_ = 0;
  std::size_t min_scale_ = Decimal::kMaxDigits;
  std::size_t max_scale_ = 0;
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

class DateEvidence {
 public:
  /// `text` is padded.
  void add(std::string_view text);

  bool fits() const { return fitting_ != 0; }
  /// Gives `column` its kind and format, unless that could lose something. Returns a note, or
  /// nothing.
  std::string declare(ColumnSpec& column) const;

 private:
  /// A bit for each spelling that has read every text.
  std::uint64_t fitting_ = ~std::uint64_t{0};
  std::string last_;
  bool has_zone_ = false;
  bool lacks_zone_ = false;
  bool has_offset_ = false;  ///< A zone other than UTC.
};

// A type that was inferred from some rows holds only for values that are like theirs.

/// Whether some value that reads as `kind` would lose something by it. Where values show their
/// types, that may be the type.
inline bool may_lose_under_inference(Kind kind, const FileFormat& format) {
  return is_numeric(kind) || kind == Kind::Bool || kind == Kind::DateTime ||
         (kind == Kind::String && !format.has_untyped_cells);
}

/// What reading the trimmed `text` as `kind` would lose, or nothing. Inference gives a column that
/// kind only if this finds no loss in its sample.
std::string_view loss_under_inference(std::string_view text, Kind kind, const ReadOptions& options);

/// Whether a time has more places after its seconds than a `date_time` keeps.
bool has_too_fine_a_fraction(std::string_view time);

}  // namespace headrace::infer
