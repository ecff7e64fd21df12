// Numbers and dates as people write them, and what to say when one could mean two things.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "column/type.h"
#include "format/options.h"

namespace headrace {

/// With a point and no groups. Absent if a mark stands where the Source's separators allow none.
std::optional<std::string> plain_number(std::string_view text, const ReadOptions& options);

/// By the column's formats, or else the usual spellings.
bool read_as_declared(std::string_view text, const ColumnSpec& spec, Date& value);
bool read_as_declared(std::string_view text, const ColumnSpec& spec, DateTime& value);

/// By a further spelling that leaves no doubt, unless the column has a `format` of its own.
bool read_other_spelling(std::string_view text, const ColumnSpec& spec, Date& value);
bool read_other_spelling(std::string_view text, const ColumnSpec& spec, DateTime& value);

/// Whether a date cannot be read, but could with its day and month exchanged, in a column that does
/// not say which comes first.
bool fits_only_swapped(std::string_view text, const ColumnSpec& spec);

/// Both give what follows "cannot read ... as ...": the cause and the option, or nothing.
std::string number_hint(std::string_view text, Kind kind, const ReadOptions& options);
std::string date_hint(std::string_view text, const ColumnSpec& spec);

}  // namespace headrace
