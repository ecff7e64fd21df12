#include "format/arrow/stored_block.h"

#include <numeric>
#include <utility>

#include "format/arrow/conform.h"

namespace headrace {

bool StoredBlock::is_read(const ReadRequest& request, std::size_t column) {
  const ColumnSpec& spec = request.options.columns[column];
  const bool is_lacking = spec.stored && spec.stored->kind == Kind::Any;
  return request.built[column] || (request.checks_all && !is_lacking);
}

void StoredBlock::row_numbers(std::span<std::int64_t> numbers) const {
  std::iota(numbers.begin(), numbers.end(), static_cast<std::int64_t>(rows_before_) + 1);
}

Column StoredBlock::read(std::size_t column, RowFailures& failures) {
  const ReadOptions& options = request_.options;
  RowFailures unheld;
  Column values = as_stored(column, unheld);
  for (RowFailure& failure : unheld.all()) {
    failure.field = options.columns[column].name.text;
    failure.span = options.columns[column].name.span;
    failures.add(std::move(failure));
  }
  return conform(std::move(values), options, column, failures, request_.conventions);
}

Column StoredBlock::read_some(std::size_t column, Rows rows, RowFailures& failures) {
  if (!is_read(request_, column)) return {};
  return take(read(column, failures), rows);
}

Column StoredBlock::read_extras(Rows rows) {
  return Column::constant(Kind::String, Value(""), rows.size());
}

Column StoredBlock::read_raw(std::size_t column, Rows rows) {
  RowFailures ignored;
  const Column values = as_stored(column, ignored);
  Column raw = Column::allocate(Kind::Any, rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) raw.set(i, values.value(rows[i]));
  return raw;
}

}  // namespace headrace
