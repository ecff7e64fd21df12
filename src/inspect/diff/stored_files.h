// Both files' rows, kept while it turns out which columns there are and which of them hold
// fractions. Only then can a row be given its key.
#pragma once

#include <array>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "exec/run.h"
#include "exec/spill/batch_store.h"
#include "inspect/diff/diff.h"

namespace headrace::comparison {

/// The columns of a keyed batch.
inline constexpr ColumnId kKey{0};   ///< A String: the row's cells. See `values_of`.
inline constexpr ColumnId kFile{1};  ///< An Int: 0 or 1.
inline constexpr ColumnId kRow{2};   ///< An Int, from 1.
/// A Float for each inexact column, which is 0 where the cell is not a number.
constexpr ColumnId number_column(std::size_t index) { return static_cast<ColumnId>(3 + index); }

/// How one file's rows arrive.
struct FileColumns {
  /// Those that the file gives a type.
  std::vector<Field> fields;
  std::optional<ColumnId> extras;
  /// Whether a column that no row has a value in may go unnamed, as in JSON.
  bool omits_nulls = false;
  /// Whether a number's type and spelling count.
  bool exact = false;
};

class StoredFiles {
 public:
  struct StoredBatch {
    std::int64_t position;
    BatchStore::Ticket ticket;
    std::uint64_t first_row = 0;
  };

  /// With `typed`, a string differs from the number or the null that it looks like.
  StoredFiles(BatchStore& store, const std::array<FileColumns, 2>& files, bool typed)
      : store_(store), files_(files), typed_(typed) {}

  std::unique_ptr<Consumer> consumer(std::size_t file, Worker& worker);
  /// After the last row: chooses the columns to compare, and notes them and the counts of rows.
  /// Those of the request's key come first and are exact, so a sort brings equal keys together.
  void settle(const DiffRequest& request, DiffResult& result);

  /// In row sequence.
  const std::vector<StoredBatch>& parts(std::size_t file) const { return parts_[file]; }
  /// Indexes of `DiffResult::columns`.
  const std::vector<std::size_t>& inexact_columns() const { return inexact_columns_; }
  /// Thread-safe. Once for each part.
  Batch take_keyed(std::size_t file, const StoredBatch& part);
  /// The values of a key, which is its cells as `encode_text` writes them. `numbers` has one for
  /// each inexact column.
  std::vector<Value> values_of(Text key, std::span<const double> numbers) const;

 private:
  struct ColumnFacts {
    /// The file, the batch and the cell in which it first appears.
    std::tuple<std::size_t, std::int64_t, std::size_t> first;
    std::array<bool, 2> is_named{};
    bool has_value = false;
    bool has_fraction = false;
    /// Among the columns that are compared.
    std::optional<std::size_t> index;
  };
  using FactsByName = std::map<std::string, ColumnFacts, std::less<>>;

  void add(std::size_t file, std::int64_t position, const Batch& batch);

  BatchStore& store_;
  const std::array<FileColumns, 2>& files_;
  bool typed_;
  std::mutex mutex_;
  std::array<std::vector<StoredBatch>, 2> parts_;
  FactsByName facts_;
  std::size_t compared_ = 0;
  std::vector<std::size_t> inexact_columns_;
};

/// An operator with an input for each file. It fills `result` as it finishes.
std::unique_ptr<Operator> make_comparison(Run& run, const Step& step, const DiffRequest& request,
                                          const std::array<FileColumns, 2>& files, bool typed,
                                          DiffResult& result);

}  // namespace headrace::comparison
