// How a Sink chooses its columns, their names and their types.
#pragma once

#include <span>

#include "plan/bind/binder.h"
#include "plan/steps/read.h"
#include "plan/steps/write.h"

namespace headrace {

/// Settles which columns a Sink writes, under what names and in what sequence.
void choose_columns(const Binder& binder, const SinkSpec& spec, const Stream& input, Write& write);

/// For a name in `exclude` that no column has, and that is near to one that is `written`.
Diagnostic misspelt_exclusion(std::string_view sink, const Name& name, std::string_view written);

/// Gives each column the type and rules of the Sink's `schema`. Raises if no value could have them.
void apply_sink_schema(const Binder& binder, const SinkSpec& spec, Write& write);

/// Gives each column its `source_name`, and lists the names that are no paths. It comes last, as
/// the Sink's other keys know a column by its `name`.
void name_written_columns(const Binder& binder, const SinkSpec& spec,
                          std::span<const Read* const> reads, Write& write);

/// Whether a field's name is one that the files of `reads` gave, and that is no path. It may have
/// gained a suffix, as in a join.
bool is_literal_name(std::span<const Read* const> reads, std::string_view name);

/// Fixes the type that each written column has in a file with a schema: what the Sink declares,
/// else what the plan knows, else a default for its kind.
void choose_stored_types(const SinkSpec& spec, Write& write);

// For a Delta table.

/// Sets `Write::table`, and returns the Sink as one of files: data files, or a merge's working
/// file.
SinkSpec begin_table_sink(const Binder& binder, const SinkSpec& spec, const Schema& input,
                          Write& write);
/// Gives the columns the table's names and types, and adds what a merge needs. `names` are those
/// that were chosen, with the partition keys among them.
void fit_to_table(const Binder& binder, const SinkSpec& spec, std::span<const std::string> names,
                  Stream& input, Write& write);
/// Has a Write, whose partition keys are set, make a series of data files in `root`.
void send_to_table(const std::string& root, std::string naming, SplitSettings split, Write& write);

}  // namespace headrace
