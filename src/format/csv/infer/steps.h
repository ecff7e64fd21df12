// The two steps in inferring a CSV file. Its first rows show the delimiter, title lines, comments
// and header. Its cells then show the types of the columns, which are decided together, as the
// separators in numbers and the words for null are options of the whole file.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "format/infer/evidence.h"
#include "format/infer/infer.h"

namespace headrace::csv {

using namespace infer;

/// Gives the options, and a String column for each cell of a row. `start` is UTF-8, and unless it
/// `is_all` its last row may be cut short.
Inference read_csv_start(std::string_view start, bool is_all);

struct CsvHeader {
  /// With no columns if the file has no rows.
  ReadOptions options;
  /// Lines that look like a title but may be rows, as a `skip_rows`. They were not passed over.
  std::optional<std::uint64_t> doubtful_lines = {};
};

/// The same, where `options` say whether there is a header, and what else they set holds too.
CsvHeader read_csv_header(std::string_view start, bool is_all, ReadOptions options);

/// Such as `NA`.
bool is_null_word(std::string_view text);
std::span<const std::string_view> null_words();

struct CellEvidence {
  /// `cell` is padded. A null word is text if it `is_quoted`, as `null_values` would not apply.
  void add(std::string_view cell, bool is_quoted = false);

  NumberEvidence with_point{'.'};
  NumberEvidence with_comma{','};
  DateEvidence dates;
  bool all_bools = true;
  bool has_values = false;
  bool has_empty = false;
  /// A bit for each null word that was met.
  std::uint32_t null_words = 0;
  /// The first that holds a point or a comma, while the values may be numbers.
  std::string example;
  /// Values made only of what numbers and dates are made of, and the others.
  std::uint64_t figures = 0;
  std::uint64_t others = 0;
  std::string first_other;
};

/// Sets the type and the note of each column of `found`, and the options that those need.
void declare_columns(std::span<const CellEvidence> evidence, Inference& found);

}  // namespace headrace::csv
