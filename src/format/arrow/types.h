// Arrow's types, and how they answer to Headrace's.
#pragma once

#include <span>
#include <vector>

#include "format/arrow/c_data.h"
#include "format/typed/stored_column.h"

namespace headrace::arrow_c {

/// A nested type with a part that Headrace lacks is lacking as a whole. A date_time in a zone that
/// is not known is lacking.
StoredColumn import_field(const ArrowSchema& schema);
/// The children of the struct that stands for a table.
std::vector<StoredColumn> import_fields(const ArrowSchema& table);

/// The type leaves nothing open. A dictionary is given as its plain values.
Owned<ArrowSchema> export_field(const Member& column);
/// The struct that stands for a table.
Owned<ArrowSchema> export_fields(std::span<const Member> columns);

}  // namespace headrace::arrow_c
