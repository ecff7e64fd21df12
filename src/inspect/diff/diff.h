// Whether two data files are equal, and in what sense.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "column/value.h"
#include "exec/run_options.h"

namespace headrace {

enum class Equality : std::uint8_t {
  Unordered,  ///< The same rows, each as often.
  Ordered,    ///< The same rows in the same sequence.
  Bytes,
};

struct DiffRequest {
  std::array<std::string, 2> paths;
  Equality equality = Equality::Unordered;
  /// From 0 to below 1. In a column that has a fraction anywhere, two numbers are equal if they
  /// differ by at most this part of the larger.
  double tolerance = 0;
  /// How many differences to return: for unordered rows, of each file; with a key, of each kind.
  std::size_t max_shown = 10;
  /// The columns that identify a row, only with `Unordered`. An entry that is not the name of a
  /// column is a list of names with commas between.
  std::vector<std::string> key = {};
};

/// A row of one file that the other lacks, or with `Ordered` or a key, two rows that differ.
struct Difference {
  /// From 1.
  std::uint64_t row = 0;
  /// Where two rows have the same key, `row` is in the first file and this is in the second.
  std::uint64_t partner_row = 0;
  /// By file: a value for each of `DiffResult::columns`, if the row is in that file.
  std::array<std::optional<std::vector<Value>>, 2> values;
  /// The columns in which two rows differ.
  std::vector<std::size_t> columns;
  /// How many rows with these values have no partner.
  std::uint64_t copies = 1;
};

struct DiffResult {
  struct ByteMismatch {
    std::uint64_t byte = 0;  ///< From 1, as is the line.
    std::uint64_t line = 0;
    /// By file: the rest of the line from a little before that byte, unless the file has ended.
    std::array<std::optional<std::string>, 2> excerpts;
  };

  struct ByKey {
    /// The key's names. They are the first of `columns`, unless neither file has a row.
    std::vector<std::string> key;
    /// By file, the rows whose key the other lacks: those removed, and those added.
    std::array<std::uint64_t, 2> own_rows{};
    std::uint64_t changed = 0;
    std::uint64_t unchanged = 0;
    /// For each of `columns`, the rows that changed in it.
    std::vector<std::uint64_t> changed_in;
  };

  /// With `Bytes`, this is all there is.
  std::optional<ByteMismatch> first_byte;

  /// Those that are compared.
  std::vector<std::string> columns;
  /// By file, the columns that the other lacks.
  std::array<std::vector<std::string>, 2> own_columns;
  std::array<std::uint64_t, 2> rows{};
  /// By file, the rows that have no equal partner.
  std::array<std::uint64_t, 2> unmatched{};
  /// The first ones, by row.
  std::vector<Difference> differences;
  /// Set if the request has a key.
  std::optional<ByKey> by_key;
  /// So many rows were within the tolerance of each other that not every pairing was tried. Then
  /// rows may be reported that have a partner, but files that differ are never called equal.
  bool crowded = false;
  std::uint64_t bytes_spilled = 0;

  bool equal() const {
    return !first_byte && own_columns[0].empty() && own_columns[1].empty() && unmatched[0] == 0 &&
           unmatched[1] == 0;
  }
};

/// Needs no schema, and keeps to the memory limit. Raises if a file cannot be read, lacks a
/// column of the key, or has a key twice.
DiffResult diff(const DiffRequest& request, const RunOptions& options);

class MemoryTable;

struct TableSides {
  /// A side that has none is the file at its path. For a table, the path is its name in errors.
  std::array<std::shared_ptr<const MemoryTable>, 2> tables;
  /// Numbers must also have the same type and spelling: 1 is then not 1.0, nor 1.0 1.00, nor 0 -0.
  bool exact = false;
};

/// As `diff`, but never for `Equality::Bytes`.
DiffResult diff_tables(const DiffRequest& request, const TableSides& sides,
                       const RunOptions& options);

/// What the two sides are called. Both are printable.
using SideNames = std::array<std::string, 2>;

/// For a person: whole lines, or nothing if the sides are equal.
std::string describe_differences(const DiffResult& result, const SideNames& names);
/// One line, without its end.
std::string verdict(const DiffRequest& request, const DiffResult& result, const SideNames& names);

}  // namespace headrace
