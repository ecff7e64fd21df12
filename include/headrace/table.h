// Rows that a demand gives back.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "headrace/error.h"
#include "headrace/export.h"
#include "headrace/value.h"

/// As the Arrow C stream interface defines it.
struct ArrowArrayStream;

namespace headrace::api {

struct Heading {
  std::string name;
  std::string type;  ///< As a schema spells it: "int", "nullable(date)".
  bool operator==(const Heading&) const = default;
};

struct TableData;

/// Rows in memory. Copies share them.
class HEADRACE_API Table {
 public:
  explicit Table(std::shared_ptr<TableData> data);

  std::vector<Heading> schema() const;
  std::size_t size() const;
  /// Null outside the table.
  Value at(std::size_t row, std::size_t column) const;
  List row(std::size_t row) const;

  /// Fills `stream`, which the caller releases. It shares the buffers of most columns. The last
  /// copy, if it is moved from, frees the others as they are converted.
  Result<void> export_to(ArrowArrayStream* stream) const&;
  Result<void> export_to(ArrowArrayStream* stream) &&;

 private:
  std::shared_ptr<TableData> data_;
};

class RowStream;

/// A run that gives its rows a few at a time, and waits while nothing takes them. It starts with
/// the first `next`, and stops when the reader is destroyed. For one thread at a time.
class HEADRACE_API BatchReader {
 public:
  explicit BatchReader(std::unique_ptr<RowStream> stream);
  BatchReader(BatchReader&& other) noexcept;
  BatchReader& operator=(BatchReader&& other) noexcept;
  ~BatchReader();

  /// Nothing at the end. All tables have the same columns, and none is empty.
  Result<std::optional<Table>> next();
  /// Hands the reader to `stream`, which the caller releases.
  void export_to(ArrowArrayStream* stream) &&;

 private:
  std::unique_ptr<RowStream> stream_;
};

}  // namespace headrace::api
