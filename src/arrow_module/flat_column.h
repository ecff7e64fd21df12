// The commonest Parquet columns, decoded straight into arrays. Arrow's general reader spends more
// on nulls and builders than on these values.
#pragma once

#include <arrow/type_fwd.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>

#include <cstdint>
#include <memory>

namespace headrace::arrow_module {

class FlatColumn {
 public:
  /// Null unless the field holds plain ints, floats or dates, or strings from a small dictionary.
  static std::unique_ptr<FlatColumn> open(parquet::RowGroupReader& group,
                                          const parquet::arrow::SchemaField& field);

  virtual ~FlatColumn() = default;
  /// Throws if the column has fewer rows, or more when these should be its last.
  virtual std::shared_ptr<arrow::Array> next(std::int64_t rows, bool are_last) = 0;
};

[[noreturn]] void raise_wrong_row_count();

}  // namespace headrace::arrow_module
