// From a typed file's column to the column that a Source declares.
#pragma once

#include "column/column.h"
#include "column/row_failures.h"
#include "format/options.h"

namespace headrace {

class Conventions;

/// Whether a column of that type can be read as declared, though single values may yet fail.
bool can_conform(const StoredType& stored, const ColumnSpec& spec);

/// Applies all that the column's spec says. A row that fails is null.
Column conform(Column values, const ReadOptions& options, std::size_t column, RowFailures& failures,
               Conventions* conventions = nullptr);

}  // namespace headrace
