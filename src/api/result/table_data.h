// A result's rows, a chunk at a time.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/planned_job.h"
#include "column/batch.h"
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

/// Some rows, which own all that they hold.
struct Chunk {
  std::size_t rows = 0;
  std::vector<Cells> declared;
  std::vector<std::pair<std::string, Column>> undeclared;
};

/// `batch` is compact. Its undeclared columns are unpacked.
Chunk chunk_of(const Batch& batch, const ResultColumns& columns);

struct TableData {
  struct Heading {
    std::string name;
    Type type;
    /// Absent while the values are to decide it.
    std::optional<StoredType> stored;
    /// A decimal that was computed, and so is rounded to the places that there is room for.
    bool rounds = false;
  };
  struct StoredChunk {
    std::size_t first_row = 0;
    std::size_t rows = 0;
    /// By heading. Those that it lacks, at its end or as empty Cells, are null.
    std::vector<Cells> columns;

    bool has(std::size_t column) const { return column < columns.size() && columns[column]; }
  };

  explicit TableData(const ResultColumns& columns);

  /// Adds a heading for each undeclared column that is new.
  void append(Chunk chunk);
  std::size_t size() const {
    return chunks.empty() ? 0 : chunks.back().first_row + chunks.back().rows;
  }

  std::vector<Heading> headings;
  std::size_t declared = 0;
  std::vector<StoredChunk> chunks;
};

}  // namespace headrace::api
