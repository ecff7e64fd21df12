// What a table's protocol asks of its readers and writers.
#pragma once

#include <cstdint>
#include <string_view>

#include "delta/snapshot.h"

namespace headrace::delta {

enum class Change : std::uint8_t { Append, Replace, Merge, Upkeep };

// Both raise, naming the feature, if Headrace could not respect it.
void check_readable(const Snapshot& table);
void check_writable(const Snapshot& table, Change change);

/// `verb` is "read" or "write".
[[noreturn]] void raise_lacking_feature(const Snapshot& table, std::string_view verb,
                                        std::string_view feature);

/// The `protocol` that the table needs for this schema, or null if it has that.
Value protocol_for(const Snapshot& table, const TableSchema& schema);

}  // namespace headrace::delta
