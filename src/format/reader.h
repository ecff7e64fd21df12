// The one interface behind which every input format is read. A file is cut into pieces that threads
// load at the same time, and a piece into blocks whose columns are built only on demand.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/diagnostic.h"
#include "column/column.h"
#include "column/parse.h"
#include "column/row_failures.h"
#include "format/byte_source.h"
#include "format/file_selection.h"
#include "format/options.h"
#include "storage/local_file.h"

namespace headrace {

/// Some cells have two readings, and only other cells show which is meant. This class says how a
/// Source writes its values. An answer may take a pass over the files, so a reader asks only when
/// it meets a cell that needs one. It is thread-safe, and an answer never changes.
class Conventions {
 public:
  virtual ~Conventions() = default;

  /// What the column's values show, in all files.
  virtual DateOrder date_order(std::size_t column) = 0;
  /// Whether some number in the file has a point that cannot be a thousands separator.
  virtual bool has_decimal_point(const std::string& file_name) = 0;
};

/// The category of a failed row whose quotes may hide other rows. It ends the run under either
/// strategy.
inline constexpr std::string_view kHiddenRows = "hidden_rows";

/// At most a batch of rows. Columns are numbered as in `ReadOptions::columns`.
class RowBlock {
 public:
  virtual ~RowBlock() = default;

  virtual std::size_t size() const = 0;
  /// The row's number in its file, from 1. Rows split from one record share its number.
  virtual void row_numbers(std::span<std::int64_t> numbers) const = 0;

  /// Fails the rows that are wrong as a whole, as with too few cells or bytes that are not UTF-8.
  /// Called first.
  virtual void check_rows(RowFailures& failures) = 0;
  /// Checks the column's type in every row, and builds it.
  virtual Column read(std::size_t column, RowFailures& failures) = 0;
  /// Checks every row too, but builds only `rows`, which ascend and may be none.
  virtual Column read_some(std::size_t column, Rows rows, RowFailures& failures) = 0;
  /// As `read`, or with `rows` as `read_some`. A format that stores dictionaries keeps them.
  virtual Encoded read_encoded(std::size_t column, const Rows* rows, RowFailures& failures) {
    return {rows != nullptr ? read_some(column, *rows, failures) : read(column, failures)};
  }
  /// The undeclared columns of `rows`, packed as in `column/extras.h`.
  virtual Column read_extras(Rows rows) = 0;
  /// The column as the file has it, unchecked, for the dead letters of `rows`.
  virtual Column read_raw(std::size_t column, Rows rows) = 0;
  /// The file's own column of one of `ReadRequest::folder_keys`, unchecked, if it has one.
  virtual std::optional<Column> read_key(std::size_t /*key*/) { return std::nullopt; }
  /// Whether the file says that the cell is text, whatever it looks like.
  virtual bool is_marked_as_text(std::size_t /*column*/, Row /*row*/) const { return false; }
  /// Whether the row has nothing but delimiters and spaces. If it fails, it is passed over.
  virtual bool is_empty(Row /*row*/) const { return false; }
};

class FilePiece {
 public:
  virtual ~FilePiece() = default;
  /// Passes on the piece's blocks in sequence. It may wait for earlier pieces to find where they
  /// end, so every piece that was handed out must be loaded, and no later than its successors.
  /// A block that proves too large throws from a read, and is passed again in parts. So `on_block`
  /// reads all that it needs before it acts.
  virtual void load(const std::function<void(RowBlock&)>& on_block) = 0;
  /// How much of the file this piece stands for, to show progress.
  virtual std::uint64_t bytes() const = 0;
};

class FileReader {
 public:
  virtual ~FileReader() = default;
  /// The next piece, or null at the end. Calls never overlap, and should leave all the work they
  /// can to `load`. Pieces may outlive their reader.
  virtual std::unique_ptr<FilePiece> next_piece() = 0;
  /// The rows of the whole file, if it says so. `next_piece` then reads none of their values.
  virtual std::optional<std::uint64_t> row_count() const { return std::nullopt; }

  /// The undeclared columns that the file has even without a row: those of a CSV header.
  virtual std::vector<std::string> undeclared_names() const { return {}; }
};

/// What a file's statistics say of one column, in a run of rows.
struct ColumnRange {
  bool may_have_nulls = true;
  bool may_have_values = true;
  /// No value but NaN lies outside them. Null if unknown.
  Value least = {};
  Value most = {};
  /// If it is there and says no, no row has that value, which is of the column's kind. It may read
  /// from the file, so ask it last.
  std::function<bool(const Value&)> may_hold = {};
};
/// Gives the range of a column, by its number.
using ColumnRanges = std::function<ColumnRange(std::size_t)>;

/// Room on disk for what a reader cannot hold. Thread-safe.
class RecordStore {
 public:
  virtual ~RecordStore() = default;
  /// Returns the record's place.
  virtual std::uint64_t append(std::string_view bytes) = 0;
  virtual Buffer read(std::uint64_t place) const = 0;
};

/// Outlives the readers and pieces made for it.
struct ReadRequest {
  const ReadOptions& options;
  /// For each column, whether it may be built. The others are only checked.
  std::vector<bool> built;
  bool extras = false;
  /// Rows in a block. Pieces grow with it, and never depend on the number of threads.
  std::size_t batch_rows = 0;
  /// Thread-safe. Says each distinct warning once.
  std::function<void(Diagnostic)> warn = [](const Diagnostic& /*warning*/) {};
  /// Whether a format that `skips_columns` must check even the columns that are not built.
  bool checks_all = false;
  /// If it is there and says no, a format that `skips_rows` may skip those.
  std::function<bool(const ColumnRanges&)> may_be_wanted = {};
  /// Whether it is worth fetching for pieces that have not been asked for yet.
  bool loads_every_piece = false;
  /// Called while a pipe is silent.
  Checkpoint while_waiting = {};
  /// Columns that the names of folders give. One that a file has too is not undeclared.
  std::vector<std::string> folder_keys = {};
  /// Without it, a cell that has two readings fails.
  Conventions* conventions = nullptr;
  /// For each column, whether the job computes with it. Empty stands for none.
  std::vector<bool> operands = {};
  /// The size of the Source's largest file. A smaller CSV file with nothing in it has no rows.
  std::uint64_t largest_file = 0;
  /// Thread-safe. Hears, perhaps often, of each column whose key a JSON record has.
  std::function<void(std::size_t)> on_key_found = {};
  /// As in `format/compression.h`.
  std::optional<std::uint64_t> max_window_bytes = {};
  /// The whole run's, and what one piece may hold of it, for a format that holds pages.
  std::uint64_t memory_limit = std::uint64_t{512} << 20;
  std::uint64_t piece_memory = std::uint64_t{64} << 20;
  /// Both or neither. Without them, a piece may hold more than that.
  std::function<std::unique_ptr<RecordStore>()> new_store = {};
  std::function<LocalFile()> new_scratch_file = {};
};

/// The range of a file's bytes that one process reads.
struct FileSplit {
  static constexpr std::uint64_t kToEnd = ~std::uint64_t{0};

  /// Both come from `FileFormat::split_points`, unless they are the ends of the file.
  std::uint64_t from = 0;
  std::uint64_t to = kToEnd;
  /// Its rows' numbers follow this one, unless the format `knows_row_numbers`.
  std::uint64_t rows_before = 0;

  bool is_whole() const { return from == 0 && to == kToEnd; }
};

struct SplitEnd {
  /// How many row numbers the split took.
  std::uint64_t rows = 0;
  /// If not, `to` was a wrong guess: the last row is left out, and the next split is nonsense.
  bool ends_with_row = true;
};

struct SplitRequest {
  FileSplit split;
  /// Called as the last piece of a text file is loaded, on its thread.
  std::function<void(SplitEnd)> on_end;
};

}  // namespace headrace
