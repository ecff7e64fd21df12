// A Parquet or Arrow IPC file, seen through the module. Every failure names the file.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "format/arrow/stored_type.h"
#include "format/columnar/columnar_format.h"
#include "format/columnar/module.h"

namespace headrace {

struct TypedBatch {
  StoredType table;
  arrow_c::Owned<ArrowArray> array;

  std::size_t size() const { return static_cast<std::size_t>(array->length); }
};

/// Thread-safe. A call that reads raises if the file has changed since it was selected.
class TypedFile {
 public:
  using Cursor = arrow_module::Handle<arrow_module::Cursor>;

  TypedFile(const InputFile& file, const ColumnarFormat& format);

  const std::string& name() const { return name_; }
  const std::vector<StoredType>& columns() const { return table_.children; }
  /// To respell their names. Not thread-safe.
  std::span<StoredType> edit_columns() { return table_.children; }
  std::optional<int> find(std::string_view column) const;

  int group_count() const { return module_.group_count(input_.get()); }
  /// Absent if only reading them would tell.
  std::optional<std::uint64_t> group_rows(int group) const;
  ColumnRange range(int group, int column) const;

  /// `columns` ascend.
  Cursor open(int group, std::span<const int> columns) const;
  std::optional<TypedBatch> next(const Cursor& cursor) const;

 private:
  void check(arrow_module::Fault fault) const;

  const arrow_module::Table& module_;
  std::string name_;
  const ColumnarFormat& format_;
  VersionedFile file_;
  arrow_module::Handle<arrow_module::Input> input_;
  StoredType table_;
};

}  // namespace headrace
