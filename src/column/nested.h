// Lists, structs and maps as ranges of child columns.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "column/column.h"
#include "column/row_failures.h"

namespace headrace {

/// The same values of a nested column, in ranges that follow each other from 0 and cover the
/// children. A null row's range is empty. It copies only if they are not in sequence already, and
/// leaves the children's own ranges as they are.
Column packed(const Column& nested);

/// Whether the column is nested, with that type's shape and members.
bool is_nested_as(const Column& column, Type type);

/// A field of a nested column of structs, with a row for each of those. It is null where they are.
Column field_of(const Column& structs, std::size_t field);

/// Structs whose fields have `size` rows each. None is null.
Column structs_of(Type type, std::size_t size, std::vector<Column> fields);

/// Lists that take their `sizes` of `elements` in turn. They are boxed if the type has no members.
Column lists_of(Type type, const Column& elements, Rows sizes);

/// Nulls, nested if the type has members.
Column nulls_of(Type type, std::size_t size);

/// Boxes a value so that it prints as its type says: a narrow float with its shortest digits, and a
/// `uint64` as a number.
Value shown_value(const Column& column, std::size_t row, Type type);

/// Its text in a CSV file: as `to_text`, but a narrow float has its shortest digits.
std::string shown_text(const Column& column, std::size_t row, Type type);

/// The memory that a copy of those rows takes, beyond that of an empty column. It boxes and copies
/// nothing. Children that rows share count for each.
std::size_t bytes_of_rows(const Column& column, std::size_t first, std::size_t count);

/// The scalars that a type is made of, at every depth. It is 1 for a type without members.
std::size_t leaf_count(const Type& type);

/// Fails each row of a nested column of maps that has a null key, or a key twice.
void check_keys(const Column& maps, RowFailures& failures);

// For `column.cpp`.

/// The array or map that those rows of the column's children make.
Value boxed_value(const Column& nested, ChildRows range);
/// As `concat`. Absent unless the parts are nested and of one type, but for any that are all null.
std::optional<Column> concat_nested(std::span<const Column> parts);

}  // namespace headrace
