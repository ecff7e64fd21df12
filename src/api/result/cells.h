#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "column/column.h"
#include "format/arrow/c_data.h"
#include "format/arrow/stored_type.h"

namespace headrace::api {

using Array = arrow_c::Owned<ArrowArray>;

/// One column of some of a result's rows. Copies share the values.
class Cells {
 public:
  Cells() = default;
  explicit Cells(Column column) : column_(std::move(column)) {}
  /// If the kind alone fixes the Arrow type, only the Arrow array is kept. So workers do the
  /// converting, and a result is held once.
  static Cells for_export(const Column& column);

  explicit operator bool() const { return array_ || column_.size() > 0; }
  headrace::Value value(std::size_t row) const;

  bool is_array() const { return array_ != nullptr; }
  /// Only valid if `is_array`. The result shares the buffers.
  Array array() const;
  /// Only valid unless `is_array`.
  const Column& column() const { return column_; }

 private:
  Column column_;
  std::shared_ptr<const Array> array_;
  Kind kind_{};
};

/// The values fit `type`.
Array export_column(const StoredType& type, const Column& column);
Array struct_of(std::vector<Array> columns, std::size_t rows);

}  // namespace headrace::api
