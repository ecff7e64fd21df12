#include "format/arrow/typed_file.h"

#include <algorithm>
#include <cmath>

#include "base/paths.h"
#include "format/arrow/import.h"
#include "format/arrow/types.h"

namespace headrace {

TypedFile::TypedFile(const InputFile& file, Format format)
    : module_(arrow_module::table()),
      name_(file.name),
      format_(format),
      input_(nullptr, module_.close_input) {
  if (file.path == "-" || (file.size == 0 && is_stream(file.path))) {
    check("it is a pipe, and this format needs a file");
  }
  arrow_c::Owned<ArrowSchema> schema;
  arrow_module::Input* input = nullptr;
  check(module_.open_input(arrow_module::container_of(format), file.path.c_str(), &input,
                           schema.get()));
  input_.reset(input);
  table_ = arrow_c::import_type(*schema, true);
}

void TypedFile::check(arrow_module::Fault fault) const {
  if (fault == nullptr) return;
  Diagnostic::error("", formatted("cannot read {} as {}: {}", printable(name_),
                                  arrow_module::name_of(format_), printable(fault, 400)))
      .exits(ExitCode::Io)
      .raise();
}

std::optional<int> TypedFile::find(std::string_view column) const {
  const auto found = std::ranges::find(columns(), column, &StoredType::name);
  if (found == columns().end()) return std::nullopt;
  return static_cast<int>(found - columns().begin());
}

int TypedFile::group_count() const { return module_.group_count(input_.get()); }

std::optional<std::uint64_t> TypedFile::group_rows(int group) const {
  const std::int64_t rows = module_.group_rows(input_.get(), group);
  return rows < 0 ? std::nullopt : std::optional<std::uint64_t>(rows);
}

ColumnRange TypedFile::range(int group, int column) const {
  std::int64_t nulls = -1;
  arrow_c::Owned<ArrowSchema> schema;
  arrow_c::Owned<ArrowArray> array;
  check(module_.statistics(input_.get(), group, column, &nulls, schema.get(), array.get()));
  ColumnRange range{.may_have_nulls = nulls != 0,
                    .may_have_values = nulls < 0 || group_rows(group) != nulls};
  if (!array) return range;
  const StoredType type = arrow_c::import_type(*schema);
  const StoredType& stored = columns()[column];
  if (type.kind != stored.kind || is_boxed(type.kind)) return range;
  RowFailures failures;
  const Column bounds = arrow_c::import_column(type, *array, 0, 2, failures);
  const bool has_nan =
      type.kind == Kind::Float &&
      std::ranges::any_of(bounds.values<double>(), [](double bound) { return std::isnan(bound); });
  if (has_nan || !failures.empty()) return range;
  range.least = bounds.value(0);
  range.most = bounds.value(1);
  return range;
}

TypedFile::Cursor TypedFile::open(int group, std::span<const int> columns) const {
  arrow_module::Cursor* cursor = nullptr;
  check(module_.open_cursor(input_.get(), group, columns.data(), columns.size(), &cursor));
  return {cursor, module_.close_cursor};
}

std::optional<TypedBatch> TypedFile::next(const Cursor& cursor) const {
  arrow_c::Owned<ArrowSchema> schema;
  arrow_c::Owned<ArrowArray> array;
  check(module_.next_batch(cursor.get(), schema.get(), array.get()));
  if (!array) return std::nullopt;
  return TypedBatch{arrow_c::import_type(*schema, true), std::move(array)};
}

}  // namespace headrace
