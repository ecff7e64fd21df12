// What a Sink's `schema` does to the columns that it writes.
#pragma once

#include <span>

#include "plan/bind/binder.h"
#include "plan/steps/read.h"
#include "plan/steps/write.h"

namespace headrace {

/// Gives each column its declared type and rules. Raises if no value could have that type.
void apply_sink_schema(const Binder& binder, const SinkSpec& spec, Write& write);

/// Gives each column its `source_name`, and lists the names that are no paths. It comes last, as
/// the Sink's other keys know a column by its `name`.
void name_written_columns(const Binder& binder, const SinkSpec& spec,
                          std::span<const Read* const> reads, Write& write);

/// Whether a field's name is one that the files of `reads` gave, and that is no path. It may have
/// gained a suffix, as in a join.
bool is_literal_name(std::span<const Read* const> reads, std::string_view name);

}  // namespace headrace
