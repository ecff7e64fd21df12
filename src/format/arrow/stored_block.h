#pragma once

#include <cstddef>
#include <cstdint>

#include "format/arrow/c_data.h"
#include "format/reader.h"

namespace headrace {

/// Rows whose values have types already, and need only be made to fit the declared columns.
class StoredBlock : public RowBlock {
 public:
  StoredBlock(const ReadRequest& request, std::size_t size, std::uint64_t rows_before)
      : request_(request), size_(size), rows_before_(rows_before) {}

  /// Whether a column of the request is read at all.
  static bool is_read(const ReadRequest& request, std::size_t column);

  std::size_t size() const final { return size_; }
  void row_numbers(std::span<std::int64_t> numbers) const final;
  void check_rows(RowFailures& /*failures*/) final {}
  Column read(std::size_t column, RowFailures& failures) override;
  Column read_some(std::size_t column, Rows rows, RowFailures& failures) final;
  /// Planning declares every column that is carried.
  Column read_extras(Rows rows) override;
  Column read_raw(std::size_t column, Rows rows) final;

 protected:
  /// A value that no column can hold fails its row.
  virtual Column as_stored(std::size_t column, RowFailures& failures) const = 0;

 private:
  const ReadRequest& request_;
  std::size_t size_;
  std::uint64_t rows_before_;
};

/// A run of the rows of an Arrow record batch.
struct BatchRows {
  /// If it is set, it keeps the batch alive, and columns borrow from that instead of copying.
  std::shared_ptr<const void> owner;
  const ArrowArray* batch = nullptr;
  std::size_t first = 0;
  std::size_t count = 0;
  std::uint64_t rows_before = 0;  ///< In the file or the stream.

  void skip(std::size_t rows) {
    first += rows;
    count -= rows;
    rows_before += rows;
  }
};

/// `types` are those of the batch's children. `children` says which of them holds each column of
/// the request that is read, and then each folder key.
void for_each_block(BatchRows rows, std::span<const StoredType> types,
                    std::span<const std::optional<std::size_t>> children,
                    const ReadRequest& request, const std::function<void(RowBlock&)>& on_block);

}  // namespace headrace
