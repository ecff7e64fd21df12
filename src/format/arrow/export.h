// From columns to arrays of the Arrow C data interface.
#pragma once

#include <cstddef>
#include <span>

#include "column/column.h"
#include "column/row_failures.h"
#include "format/arrow/c_data.h"
#include "format/arrow/stored_type.h"

namespace headrace::arrow_c {

/// Fails the rows whose values `type`, a written form, cannot hold exactly.
void check_fits(const StoredType& type, const Column& column, RowFailures& failures);

/// A struct of the columns, whose values fit the children of `table`. A dictionary is given as its
/// plain values. The bytes depend on the values alone, never on what stands behind a null.
Owned<ArrowArray> export_batch(const StoredType& table, std::span<const Column> columns,
                               std::size_t rows);
/// The same for a reader that never looks past a buffer's end. Ints and floats without nulls are
/// shared, not copied.
Owned<ArrowArray> share_batch(const StoredType& table, std::span<const Column> columns,
                              std::size_t rows);

}  // namespace headrace::arrow_c
