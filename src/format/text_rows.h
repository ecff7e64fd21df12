// What the writers of text formats share. They work on a few rows at a time: first a column at a
// time, turning each value into the text of its cell, and then a row at a time, only copying.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <vector>

#include "base/buffer.h"
#include "column/print.h"
#include "format/writer.h"

namespace headrace {

/// Copies padded text to padded room, and returns the end.
inline char* copy_text(char* out, Text text) {
  constexpr std::size_t kShort = 32;
  std::memcpy(out, text.data(), kShort);
  if (text.size() > kShort) [[unlikely]] {
    std::memcpy(out + kShort, text.data() + kShort, text.size() - kShort);
  }
  return out + text.size();
}

/// A vector in the compiler's own terms, so that it is SSE2 or NEON as the machine has it.
using SixteenBytes = unsigned char __attribute__((vector_size(16)));

/// Whether `test`, a comparison of SixteenBytes, holds for any byte of padded text.
template <class Test>
[[gnu::always_inline]] inline bool has_byte(Text text, Test test) {
  constexpr std::size_t kWidth = sizeof(SixteenBytes);
  static constexpr auto kOnesThenZeros = [] {
    std::array<char, 2 * kWidth> bytes{};
    std::fill_n(bytes.begin(), kWidth, '\xFF');
    return bytes;
  }();
  const auto load = [](const char* from) {
    SixteenBytes bytes{};
    std::memcpy(&bytes, from, kWidth);
    return bytes;
  };
  const auto hits = [&](const char* from) { return std::bit_cast<SixteenBytes>(test(load(from))); };

  SixteenBytes found{};
  const char* next = text.data();
  std::size_t left = text.size();
  for (; left > kWidth; left -= kWidth, next += kWidth) found |= hits(next);
  found |= hits(next) & load(kOnesThenZeros.data() + kWidth - left);
  using TwoWords = std::uint64_t __attribute__((vector_size(16)));
  const auto halves = std::bit_cast<TwoWords>(found);
  return (halves[0] | halves[1]) != 0;
}

/// Compares padded text, without a call if it is short.
inline bool same_text(Text a, Text b) {
  if (a.size() != b.size() || a.size() > sizeof(SixteenBytes)) return a == b;
  SixteenBytes other{};
  std::memcpy(&other, b.data(), sizeof other);
  return !has_byte(a, [other](SixteenBytes bytes) { return bytes != other; });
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

  /// A cell of whatever `append(ByteWriter&)` writes.
  template <class Append>
  [[gnu::noinline]] Text build(Append append) {
    scratch_.clear();
    append(scratch_);
    return other_.copy(scratch_.view());
  }

  /// Frees the text of all cells.
  void clear() {
    printed_bytes_ = 0;
    other_ = {};
  }

 private:
  static constexpr std::size_t kCellsInCache = 1024;
  static constexpr std::size_t kFewestRows = 16;
  static constexpr std::size_t kUsualPrintedBytes = 32;

  std::size_t columns_;
  std::size_t capacity_;
  Buffer cells_;
  Buffer printed_;
  std::size_t printed_bytes_ = 0;
  ByteWriter scratch_;
  TextArena other_;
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
  ByteWriter text_;
  std::vector<std::size_t> ends_;  // Where each row ends in the text.

 private:
  std::size_t start_of(std::size_t row) const { return row == 0 ? 0 : ends_[row - 1]; }
};

}  // namespace headrace
