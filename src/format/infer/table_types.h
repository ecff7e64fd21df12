// Finds the types of a table's columns by reading its cells as text. Each function takes options
// that have a String column for each cell of a row.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "format/infer/infer.h"

namespace headrace::infer {

/// For `infer_reading`. It also notices a last row of totals.
void find_types(const InputFile& file, std::uint64_t max_rows, Inference& found,
                char delimiter = ',');

/// The headers of several files.
struct Headers {
  /// Has a column for each name, by first appearance.
  ReadOptions options;
  /// For each file, whether it has a column that none before it has.
  std::vector<bool> adds_columns;
};

/// For `infer_columns`.
ReadOptions find_types(std::span<const InputFile> files, const Headers& headers,
                       std::uint64_t max_rows, char delimiter = ',');

/// Takes in the options that one more file needs, and returns whether it adds a column. Raises if
/// no one set of options reads both it and the `first`.
bool add_header(const ReadOptions& given, const ReadOptions& own, const InputFile& first,
                const InputFile& file, ReadOptions& all);

[[noreturn]] void raise_doubtful_title(const InputFile& file, std::uint64_t lines);
[[noreturn]] void raise_unlike(const InputFile& first, const InputFile& file);

}  // namespace headrace::infer
