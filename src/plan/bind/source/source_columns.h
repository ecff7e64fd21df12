// The columns of a Source whose files say what they hold.
#pragma once

#include <span>
#include <string>

#include "format/options.h"
#include "plan/bind/binder.h"

namespace headrace {

/// Checks the declared columns against each file's schema, gives them their `stored` types, and
/// appends the undeclared ones that are carried. No file need have a column in `folder_keys`.
void add_stored_columns(const Binder& binder, std::span<const PlannedFile> files,
                        std::span<const std::string> folder_keys, ReadOptions& options);

/// The same for a table in memory.
void add_table_columns(const Binder& binder, const MemoryTable& table, ReadOptions& options);

/// Once the plan is narrowed: raises if it reads a column of a type that Headrace lacks.
void refuse_lacking_types(const Plan& plan);

}  // namespace headrace
