// What a CSV file's first rows show: the delimiter, title lines, comments and the header.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "format/infer/cell_types.h"

namespace headrace::csv {

using namespace infer;

/// Gives the options, and a String column for each cell of a row. `start` is UTF-8, and unless it
/// `is_all` its last row may be cut short. A `delimiter` is given for text that was made of
/// cells, which has no comments.
Inference read_csv_start(std::string_view start, bool is_all, std::optional<char> delimiter = {});

struct CsvHeader {
  /// With no columns if the file has no rows.
  ReadOptions options;
  /// Lines that look like a title but may be rows, as a `skip_rows`. They were not passed over.
  std::optional<std::uint64_t> doubtful_lines = {};
};

/// The same, where `options` say whether there is a header, and what else they set holds too.
CsvHeader read_csv_header(std::string_view start, bool is_all, ReadOptions options);

}  // namespace headrace::csv
