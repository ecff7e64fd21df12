// From arrays of the Arrow C data interface to columns.
#pragma once

#include <cstddef>
#include <memory>

#include "column/column.h"
#include "column/row_failures.h"
#include "format/arrow/c_data.h"
#include "format/arrow/stored_type.h"

namespace headrace::arrow_c {

/// Copies `count` rows of a well-formed array, from `first` on, into a column of the type's kind,
/// which is not `Any`. A value that Headrace cannot hold fails its row, and is null.
/// With an `owner` that keeps the array unchanged, ints, floats and text are borrowed instead.
Column import_column(const StoredType& type, const ArrowArray& array, std::size_t first,
                     std::size_t count, RowFailures& failures,
                     const std::shared_ptr<const void>& owner = {});

}  // namespace headrace::arrow_c
