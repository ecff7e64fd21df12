// What the writers of text formats share. They work on a few rows at a time: first a column at a
// time, turning each value into the text of its cell, and then a row at a time, only copying.
#pragma once

#include <algorithm>
#include <vector>

#include "base/buffer.h"
#include "base/sixteen_bytes.h"
#include "column/narrow_floats.h"
#include "column/print.h"
#include "format/writer.h"

namespace headrace {

/// Whether `test`, a comparison of SixteenBytes, holds for any byte of padded text.
template <class Test>
[[gnu::always_inline]] inline bool has_byte(Text text, Test test) {
  constexpr std::size_t kWidth = sizeof(SixteenBytes);
  unsigned found = 0;
  const char* next = text.data();
  std::size_t left = text.size();
  for (; left > kWidth; left -= kWidth, next += kWidth) found |= bits_of(test(load_sixteen(next)));
  return (found | (bits_of(test(load_sixteen(next))) & ((1U << left) - 1))) != 0;
}

/// Compares padded text, without a call if it is short.
inline bool same_text(Text a, Text b) {
  if (a.size() != b.size() || a.size() > sizeof(SixteenBytes)) return a == b;
  return !has_byte(a,
                   [other = load_sixteen(b.data())](SixteenBytes bytes) { return bytes != other; });
}

/// The cells of as many rows as stay in the first-level cache. Every cell is padded text.
class CellGrid {
 public:
  CellGrid(std::size_t columns, std::size_t max_rows)
      : columns_(columns),
        capacity_(std::min(max_rows, std::max(kCellsInCache / (columns + 1), kFewestRows))),
        cells_(capacity_ * columns * sizeof(Text)),
        printed_((capacity_ * columns * kUsualPrintedBytes) + kMaxScalarBytes) {}

  std::size_t columns() const { return columns_; }
  std::size_t capacity() const { return capacity_; }
  Text* row(std::size_t index) const { return cells_.as<Text>() + (index * columns_); }

  /// Sets a column's first cells to `cell_of(value)`, and returns their total size.
  template <class T, class CellOf>
  std::size_t fill(std::size_t column, std::span<const T> values, CellOf cell_of) {
    const std::size_t stride = columns_;
    Text* const cells = row(0) + column;
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Text cell = cell_of(values[i]);
      cells[i * stride] = cell;
      bytes += cell.size();
    }
    return bytes;
  }

  /// As `fill`, with `printer(out, value)`, which is like `print`.
  template <class T, class Printer>
  std::size_t fill_printed(std::size_t column, std::span<const T> values, Printer printer) {
    char* next = printed_.data() + printed_bytes_;
    const std::size_t bytes = fill(column, values, [&](const T& value) {
      const Text cell(next, printer(next, value));
      if (cell.size() > kUsualPrintedBytes) [[unlikely]] {
        return other_.copy(cell);
      }
      next += cell.size();
      return cell;
    });
    printed_bytes_ = static_cast<std::size_t>(next - printed_.data());
    return bytes;
  }

  /// As `fill`, for `count` rows of a column of scalars other than strings. A float goes to
  /// `print_float`, as the double that has the digits of its type.
  template <class PrintFloat>
  std::size_t fill_scalars(std::size_t column, const Column& scalars, Type type, std::size_t first,
                           std::size_t count, PrintFloat print_float) {
    const Kind kind = scalars.kind();
    return visit_kind(kind, [&]<class T>(std::type_identity<T>) -> std::size_t {
      const std::span<const T> values = scalars.values<T>().subspan(first, count);
      if constexpr (std::is_same_v<T, Text>) {
        return fill_bytes(column, values, kind);
      } else if constexpr (std::is_same_v<T, double>) {
        if (type.bits == 0) return fill_printed(column, values, print_float);
        return fill_printed(column, values, [&](char* out, double value) {
          return print_float(out, shortest_of_width(value, type.bits));
        });
      } else if constexpr (!std::is_same_v<T, Value>) {
        if constexpr (std::is_same_v<T, std::int64_t>) {
          if (kind != Kind::Int)
            return fill_printed(column, values, kind == Kind::Time ? print_time : print_duration);
        }
        return fill_printed(column, values,
                            [](char* out, const T& value) { return print(out, value); });
      }
      return 0;
    });
  }

  /// As `fill`, with each value as `to_text` gives it. The cell of a null has no data.
  std::size_t fill_plain(std::size_t column, const Column& values, Type type, std::size_t first,
                         std::size_t count);

  /// As `fill`, with `cell_of(row)` for the rows of `values` from `first` on that are not null.
  template <class CellOf>
  std::size_t fill_rows(std::size_t column, const Column& values, std::size_t first,
                        std::size_t count, CellOf cell_of) {
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const Text cell =
          values.is_null(first + i) ? kEmptyText : cell_of(static_cast<Row>(first + i));
      row(i)[column] = cell;
      bytes += cell.size();
    }
    return bytes;
  }

  /// Sets to `null` the cells whose rows of `values`, from `first` on, are null.
  void mask(std::size_t column, const Column& values, std::size_t first, std::size_t count,
            Text null) const {
    const std::uint8_t* nulls = values.null_mask();
    if (nulls == nullptr) return;
    for (std::size_t i = 0; i < count; ++i) {
      Text& cell = row(i)[column];
      cell = nulls[first + i] != 0 ? null : cell;
    }
  }

  /// In the first cells of a column that `fill_scalars` has filled, replaces one byte by another.
  void respell(std::size_t column, std::size_t count, char from, char to) const {
    for (std::size_t i = 0; i < count; ++i) {
      const Text cell = row(i)[column];
      // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the grid has printed it.
      std::ranges::replace(std::span(const_cast<char*>(cell.data()), cell.size()), from, to);
    }
  }

  /// A cell of whatever `append(ByteWriter&)` writes.
  template <class Append>
  [[gnu::noinline]] Text build(Append append) {
    scratch_.clear();
    append(scratch_);
    const Text cell = scratch_.view();
    if (cell.size() <= kMaxCopiedBytes) return other_.copy(cell);
    long_cells_.push_back(scratch_.release());
    return cell;
  }

  /// Frees the text of all cells.
  void clear() {
    printed_bytes_ = 0;
    other_ = {};
    long_cells_.clear();
  }

 private:
  static constexpr std::size_t kCellsInCache = 1024;
  static constexpr std::size_t kFewestRows = 16;
  static constexpr std::size_t kUsualPrintedBytes = 32;
  static constexpr std::size_t kMaxCopiedBytes = std::size_t{64} << 10;

  std::size_t fill_bytes(std::size_t column, std::span<const Text> values, Kind kind) {
    return fill(column, values, [&](Text bytes) {
      // A null UUID may be empty.
      if (bytes.empty()) return kEmptyText;
      const std::size_t size = (2 * bytes.size()) + (kind == Kind::Uuid ? 4 : 0);
      char* const out = other_.allocate(size);
      return Text(out, kind == Kind::Uuid ? print_uuid(out, bytes) : print_hex(out, bytes));
    });
  }

  std::size_t columns_;
  std::size_t capacity_;
  Buffer cells_;
  Buffer printed_;
  std::size_t printed_bytes_ = 0;
  ByteWriter scratch_;
  TextArena other_;
  std::vector<Buffer> long_cells_;
};

/// Rows as they will stand in the file, one after another.
class TextRows : public RowBuffer {
 public:
  std::size_t size() const final { return ends_.size(); }
  std::size_t bytes(std::size_t first, std::size_t end) const final {
    return start_of(end) - start_of(first);
  }
  std::string_view text(std::size_t first, std::size_t end) const {
    return text_.view().substr(start_of(first), bytes(first, end));
  }
  void clear() final {
    text_.clear();
    ends_.clear();
  }

 protected:
  /// Converts the rows from `first` on, whose characters the encoding has, from UTF-8.
  void encode_from(std::size_t first, const std::string& encoding);

  ByteWriter text_;
  std::vector<std::size_t> ends_;  // Where each row ends in the text.

 private:
  std::size_t start_of(std::size_t row) const { return row == 0 ? 0 : ends_[row - 1]; }
};

/// Calls `visit` with each value that a check should look at, undeclared ones too: what is not a
/// plain scalar, and each text or binary that `is_unusual`.
void for_each_unusual_value(
    const WriteRequest& request, const OutputRows& rows, bool (*is_unusual)(Text),
    const std::function<void(Row, std::string_view name, const Value&)>& visit);

/// "`sink` cannot write `what`: `why`".
[[noreturn]] void raise_unwritable(const WriteRequest& request, std::string_view what,
                                   std::string_view why);
/// For a text that the Sink's `encoding` cannot hold.
std::string why_unencodable(const WriteOptions& options);
/// For what is no row, such as a header. Raises if that cannot be done.
std::string in_encoding(std::string_view text, const WriteRequest& request);
/// Empty unless the Sink has one.
std::string byte_order_mark(const WriteRequest& request);

}  // namespace headrace
