// Making a column's values those of a type, or finding that they cannot be.
#pragma once

#include <algorithm>

#include "column/column.h"
#include "column/row_failures.h"

namespace headrace {

/// The column as `type` describes it, at every depth: nested where the type has members, decimals
/// at its scale if it has one, and times in its zone. No value changes: one that the type cannot
/// hold exactly fails its row, which is then null. It is the same column if that fits already.
///
/// Across kinds, an int becomes a float or a decimal, a whole decimal an int, a date a date_time,
/// and anything its text. Fields of structs match by name, and one that is absent is null. A time
/// without a zone is taken to be in UTC. Nulls are not checked.
Column fitted(const Column& column, Type type, RowFailures& failures);

/// A column of the kind `to` with the same nulls. `convert` sees each row in turn, nulls too.
template <class From, class To, class Convert>
Column convert_each(const Column& column, Kind to, Convert convert) {
  Column result = Column::allocate(to, column.size());
  std::ranges::transform(column.values<From>(), result.mutable_values<To>().begin(), convert);
  result.add_nulls_of(column);
  return result;
}

}  // namespace headrace
