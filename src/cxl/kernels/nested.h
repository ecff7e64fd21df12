// Building arrays and maps, and reaching into them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "column/row_failures.h"
#include "cxl/kernels/operand.h"

namespace headrace::cxl {

Column build_arrays(std::span<const Operand> items, std::size_t size, RowFailures& failures);
/// Keys and values in turn.
Column build_maps(std::span<const Operand> entries, std::size_t size, RowFailures& failures);
/// Adds an entry under `key`, less its escape. Returns why it cannot, if so.
std::optional<std::string> add_entry(Value::Map& map, const Value& key, Value value);

/// Stores a value that was built out of other arrays or maps, or fails the row if it is too large.
void set_built(Column& column, Row row, const Value& value, RowFailures& failures);

/// Null wherever the container has no such element.
Column index(const Operand& containers, const Operand& keys, std::size_t size);

/// The elements of a row's value. Null if that is not an array.
const Value::Array* array_at(const Column& column, std::size_t row);

}  // namespace headrace::cxl
