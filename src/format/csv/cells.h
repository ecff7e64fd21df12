// How one value becomes one CSV cell.
#pragma once

#include <optional>
#include <string_view>

#include "base/buffer.h"
#include "column/row_failures.h"
#include "column/value.h"
#include "format/csv/options.h"

namespace headrace::csv {

/// Whether CSV tells null from the empty string in such a column, by a bare cell and by `""`.
constexpr bool is_nullable_text(Type type) {
  return type.kind == Kind::Any || (type.kind == Kind::String && type.nullable);
}

/// The `join_values` entry for a column, or the default one.
const JoinValues& join_rule(const SinkOptions& options, std::string_view column);

/// Why a cell cannot hold the value, if it cannot. The failure's row is left at 0.
std::optional<RowFailure> check_csv_value(const Value& value, std::string_view column,
                                          const SinkOptions& options);

/// Whether a spreadsheet may take text that starts so for a formula.
constexpr bool starts_formula(char first) {
  return first == '=' || first == '+' || first == '-' || first == '@' || first == '\t' ||
         first == '\r';
}

/// Both quote the cell where needed, and guard text as `escape_formulas` says.
void append_csv_text(std::string_view text, const SinkOptions& options, ByteWriter& out);
void append_csv_value(const Value& value, std::string_view column, const SinkOptions& options,
                      ByteWriter& out);

}  // namespace headrace::csv
