// A result's rows, a chunk at a time.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/planned_job.h"
#include "api/result/cells.h"
#include "column/batch.h"

namespace headrace::api {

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
