#include "exec/source/key_check.h"

#include <concepts>

#include "column/print.h"
#include "format/adaptation.h"
#include "format/column_parser.h"
#include "format/date_spellings.h"
#include "format/file_format.h"

namespace headrace {
namespace {

struct FixedOrder final : Conventions {
  explicit FixedOrder(DateOrder order) : order(order) {}
  DateOrder date_order(std::size_t /*column*/) override { return order; }
  bool has_decimal_point(const std::string& /*file_name*/) override { return true; }

  DateOrder order;
};

bool agrees(const Value& cell, const Value& value, const ColumnSpec& spec,
            const ReadOptions& options, const std::function<DateOrder()>& date_order) {
  // A row with keys leaves one out for a null, and also because the folder has it.
  if (cell.is_null()) return value.is_null() || options.format->has_keyed_rows;
  const std::string text = to_text(cell);
  if (!value.is_null() && (text == to_text(value) || std::is_eq(compare(cell, value)))) return true;
  ReadOptions own = options;
  own.columns = {spec};
  if (value.is_null()) {
    return options.format->has_untyped_cells &&
           (text.empty() || ColumnParser(own, 0).is_null_value(text));
  }
  const auto agrees_in = [&](DateOrder order) {
    FixedOrder conventions(order);
    const auto parsed = ColumnParser(own, 0, nullptr, &conventions).parse_value(text);
    return parsed && std::is_eq(compare(*parsed, value));
  };
  if (!needs_date_order(trimmed(text), spec)) return agrees_in(DateOrder::Unknown);
  if (const DateOrder order = date_order(); order != DateOrder::Unknown) return agrees_in(order);
  // No other value settles the order, so the folder does.
  return agrees_in(DateOrder::DayFirst) || agrees_in(DateOrder::MonthFirst);
}

std::string shown(const Value& value) {
  return value.is_null() ? "null" : formatted("\"{}\"", printable(to_text(value)));
}

}  // namespace

void check_key(const Plan& plan, const Read& read, const Read::PartitionKey& key, std::size_t file,
               const Column& cells, const std::function<bool(Row)>& is_no_row,
               const std::function<DateOrder()>& date_order) {
  const Value& value = key.values[file - read.first_file];
  const auto check = [&](const Value& cell) {
    if (agrees(cell, value, key.spec, read.options, date_order)) return;
    Diagnostic::error("E568",
                      formatted("the folders of {} give `{}` as {}, but the file has its "
                                "own column of that name, with {}",
                                printable(plan.files[file].input.name, 1000),
                                printable(key.spec.name_in_file()), shown(value), shown(cell)))
        .at(key.spec.name.span)
        .help("to read the file's own columns, and none from folders, set `partitioned: false`")
        .help("if these are two spellings of one value, declare the column's type")
        .exits(ExitCode::Io)
        .raise();
  };
  visit_kind(cells.kind(), [&]<class T>(std::type_identity<T>) {
    std::optional<Row> checked;
    for (Row row = 0; row < cells.size(); ++row) {
      if constexpr (std::equality_comparable<T>) {
        if (checked && cells.is_null(row) == cells.is_null(*checked) &&
            (cells.is_null(row) || cells.values<T>()[row] == cells.values<T>()[*checked])) {
          continue;
        }
      }
      if (is_no_row(row)) continue;
      check(cells.value(row));
      checked = row;
    }
  });
}

}  // namespace headrace
