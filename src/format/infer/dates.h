// Whether a column's texts are dates or times, and in what format.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "format/options.h"

namespace headrace::infer {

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

}  // namespace headrace::infer
