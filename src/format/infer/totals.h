// Tells a last row of totals from a row of data.
#pragma once

#include <span>
#include <string>

#include "format/infer/infer.h"

namespace headrace::infer {

/// Whether a cell starts with a word such as `Total`.
bool is_labelled_total(std::span<const std::string> row);

/// Whether `row` holds the sums of the rows that `options` read: in one column if it is labelled,
/// and otherwise in every cell that holds anything.
bool holds_totals(std::span<const std::string> row, const InputFile& file,
                  const ReadOptions& options);

}  // namespace headrace::infer
