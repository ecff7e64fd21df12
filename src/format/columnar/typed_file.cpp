#include "format/columnar/typed_file.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "format/arrow/import.h"
#include "format/arrow/types.h"

namespace headrace {
namespace {

[[noreturn]] void raise_unreadable(std::string_view name, const ColumnarFormat& format,
                                   std::string_view why) {
  Diagnostic::error("E406", formatted("cannot read {} as {}: {}", printable(name),
                                      format.full_title, printable(why, 400)))
      .exits(ExitCode::Io)
      .raise();
}

VersionedFile open_versioned(const InputFile& file, const ColumnarFormat& format) {
  if (file.size == 0 && !is_empty_part(file))
    raise_unreadable(file.name, format, "it is a pipe, and this format needs a file");
  return {open_input(file), file};
}

arrow_module::Fault read_for_module(const void* file, std::uint64_t offset, char* into,
                                    std::size_t* bytes) {
  thread_local std::string cause;
  try {
    *bytes = static_cast<const ReadFile*>(file)->read_at(offset, into, *bytes);
    return nullptr;
  } catch (const std::exception& error) {
    return (cause = error.what()).c_str();
  }
}

}  // namespace

TypedFile::TypedFile(const InputFile& file, const ColumnarFormat& format)
    : module_(arrow_module::table()),
      name_(file.name),
      format_(format),
      file_(open_versioned(file, format)),
      input_(nullptr, module_.close_input) {
  arrow_c::Owned<ArrowSchema> schema;
  arrow_module::Input* input = nullptr;
  const arrow_module::Fault fault = module_.open_input(
      format.container, {&file_.unchecked(), file_.size(), read_for_module}, &input, schema.get());
  input_.reset(input);
  check(fault);
  table_ = arrow_c::import_type(*schema, true);
}

void TypedFile::check(arrow_module::Fault fault) const {
  // A change explains any fault, and spoils a call that had none.
  file_.check();
  if (fault != nullptr) raise_unreadable(name_, format_, fault);
}

std::optional<int> TypedFile::find(std::string_view column) const {
  const auto found = std::ranges::find(columns(), column, &StoredType::name);
  if (found == columns().end()) return std::nullopt;
  return static_cast<int>(found - columns().begin());
}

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
  const arrow_module::Fault fault =
      module_.open_cursor(input_.get(), group, columns.data(), columns.size(), &cursor);
  Cursor opened(cursor, module_.close_cursor);
  check(fault);
  return opened;
}

std::optional<TypedBatch> TypedFile::next(const Cursor& cursor) const {
  arrow_c::Owned<ArrowSchema> schema;
  arrow_c::Owned<ArrowArray> array;
  check(module_.next_batch(cursor.get(), schema.get(), array.get()));
  if (!array) return std::nullopt;
  return TypedBatch{arrow_c::import_type(*schema, true), std::move(array)};
}

}  // namespace headrace
