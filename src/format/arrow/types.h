// Arrow's types, and how they answer to Headrace's.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "format/arrow/c_data.h"
#include "format/arrow/stored_type.h"

namespace headrace::arrow_c {

/// A nested type with a part that Headrace lacks is lacking as a whole, unless it is `top`: the
/// struct that stands for a table.
StoredType import_type(const ArrowSchema& schema, bool top = false);
Owned<ArrowSchema> export_type(const StoredType& type);

/// The form in which such values are written: one width for each kind, and nulls allowed.
StoredType written_form(const StoredType& type);
/// The written form that holds the values of two written forms, if there is one.
std::optional<StoredType> common_form(const StoredType& a, const StoredType& b);

/// A written form. A `date_time` is in microseconds, and boxed kinds are JSON text.
StoredType scalar_type(Kind kind);
StoredType decimal_type(int precision, int scale);
/// `unit` is `s`, `m`, `u` or `n`, as in a format.
StoredType timestamp_type(char unit, std::string_view zone);
StoredType list_type(StoredType element);

/// Of a timestamp.
std::int64_t ticks_per_second(const StoredType& type);
inline bool is_struct(const StoredType& type) { return type.format == "+s"; }

/// "int", "decimal(12, 2)", "list(date_time(ms, UTC))", "binary".
std::string describe(const StoredType& type);
std::vector<std::string> names_of(std::span<const StoredType> columns);

}  // namespace headrace::arrow_c
