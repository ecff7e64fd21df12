#include "format/arrow/stored_block.h"

#include <numeric>
#include <utility>

#include "format/arrow/conform.h"
#include "format/arrow/import.h"

namespace headrace {
namespace {

struct BatchBlock final : StoredBlock {
  BatchBlock(const ReadRequest& request, const BatchRows& rows, std::span<const StoredType> types,
             std::span<const std::optional<std::size_t>> children)
      : StoredBlock(request, std::min(rows.count, request.batch_rows), rows.rows_before),
        rows(rows),
        types(types),
        children(children),
        first_key(request.options.columns.size()) {}

  std::optional<Column> read_key(std::size_t key) override {
    if (first_key + key >= children.size() || !children[first_key + key]) return std::nullopt;
    RowFailures ignored;
    return as_stored(first_key + key, ignored);
  }
  Column as_stored(std::size_t column, RowFailures& failures) const override {
    const std::optional<std::size_t> child = children[column];
    if (!child) return Column::nulls(Kind::Null, size());
    return arrow_c::import_column(types[*child], *rows.batch->children[*child],
                                  rows.batch->offset + rows.first, size(), failures, rows.owner);
  }

  const BatchRows& rows;
  std::span<const StoredType> types;
  std::span<const std::optional<std::size_t>> children;
  std::size_t first_key;
};

}  // namespace

void for_each_block(BatchRows rows, std::span<const StoredType> types,
                    std::span<const std::optional<std::size_t>> children,
                    const ReadRequest& request, const std::function<void(RowBlock&)>& on_block) {
  while (rows.count > 0) {
    BatchBlock block(request, rows, types, children);
    on_block(block);
    rows.skip(block.size());
  }
}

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
