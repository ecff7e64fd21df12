// One list of columns for the headers of several CSV files.
#pragma once

#include <span>
#include <vector>

#include "format/file_selection.h"
#include "format/options.h"

namespace headrace::infer {

struct CsvHeaders {
  /// Has a String column for each name, by first appearance.
  ReadOptions options;
  /// For each file, whether it has a column that none before it has.
  std::vector<bool> adds_columns;
};

/// `given` is as for `infer_columns`. Raises if a file's first lines may be either a title or rows,
/// or if no one set of options reads all files.
CsvHeaders read_csv_headers(std::span<const InputFile> files, const ReadOptions& given);

}  // namespace headrace::infer
