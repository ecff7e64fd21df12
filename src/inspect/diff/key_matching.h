// Pairs the rows of two files by their key, and counts what was added, removed and changed.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "inspect/diff/first_differences.h"
#include "inspect/diff/keyed_rows.h"

namespace headrace::comparison {

/// Holds one row of each file, however often a key repeats.
class KeyMatching {
 public:
  /// `files` has settled `result` for a request with a key.
  KeyMatching(const StoredFiles& files, const DiffRequest& request, DiffResult& result);

  /// Rows with the same key must come together, in any order.
  void add(std::size_t file, std::uint64_t row, RowCells cells);
  /// Completes the result. Raises if a file has a key twice.
  void finish();

 private:
  /// One file's rows with one key.
  struct Holders {
    std::uint64_t count = 0;
    /// The two lowest, as far as there are any.
    std::array<std::uint64_t, 2> rows{};
    std::string encoded;
    std::vector<double> numbers;

    RowCells cells() const { return {encoded, numbers}; }
  };

  struct Repeats {
    std::uint64_t keys = 0;
    /// Of the key that is the first to come again in the file.
    Holders first;
  };

  void end_key();
  void note_own_row(std::size_t file);
  void note_pair();
  void note_repeat(std::size_t file);
  [[noreturn]] void raise_repeat(std::size_t file) const;
  std::vector<Value> values_of(const Holders& holders) const;

  const StoredFiles& files_;
  const DiffRequest& request_;
  DiffResult& result_;
  DiffResult::ByKey& counts_;
  /// The encoded cells of the key that `open_` is about.
  std::string key_;
  /// By file, as are the next two.
  std::array<Holders, 2> open_;
  std::array<Repeats, 2> repeats_;
  std::array<FirstDifferences, 2> first_own_;
  FirstDifferences first_changed_;
};

}  // namespace headrace::comparison
