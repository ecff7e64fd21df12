// Finds out how a file is to be read: its format, its layout and the types of its columns.
//
// No choice may change a value. Where the file leaves one open, the value stays text and a note
// says what else it could be.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "column/value.h"
#include "format/file_selection.h"
#include "format/options.h"
#include "format/reader.h"

namespace headrace::infer {

inline constexpr std::uint64_t kAllRows = std::numeric_limits<std::uint64_t>::max();

struct SortedBy {
  std::size_t column = 0;
  bool descending = false;
};

/// What the readers make of a file.
struct Trial {
  std::uint64_t rows = 0;
  bool read_all = false;
  std::uint64_t failed_rows = 0;
  std::string first_failure;
  /// An order that the other rows are in, if any.
  std::vector<SortedBy> order;
};

/// Notes are sentences for the author, safe to print.
struct Inference {
  /// With no columns, for a format whose files declare their own.
  ReadOptions options;
  /// What a pipeline must write under `options` to get those.
  Value::Map written_options;
  std::vector<std::string> notes;
  /// One for each column, most of them empty.
  std::vector<std::string> column_notes;
  /// The columns in which an array may stand.
  std::vector<std::string> array_columns;
  bool has_maps = false;
  /// If the options' `encoding` is a guess: a line as it then reads.
  std::string encoding_example;
  Trial trial;
};

/// The keys under a Source's `options` in which `found` differs from `given`, with their values.
Value::Map changed_options(const ReadOptions& given, const ReadOptions& found);

/// For a program that has said how its files are laid out, and wants only their columns. `given`
/// is for a format without a schema, and has no columns. The first `max_rows` rows count, through
/// as many of the files as that takes, and as many of each CSV file whose header adds a column.
/// Every column may hold nulls, and a fraction is a float if it fits one.
ReadOptions infer_columns(std::span<const InputFile> files, const ReadOptions& given,
                          std::uint64_t max_rows);

/// What the author has said of a file, once its format is known.
using OptionsOf = std::function<ReadOptions(const FileFormat&)>;

/// Looks at the first `max_rows` rows, in bounded memory. The file is read more than once, so it
/// must not be a pipe. Raises if it holds no table.
Inference infer_reading(const InputFile& file, std::uint64_t max_rows = kAllRows,
                        const OptionsOf& options_of = {});

/// Takes a block's columns, and the rows in them that did not fail.
using OnRows = std::function<void(RowBlock&, std::span<const Column>, Rows)>;

/// Reads a file as a run would, on one thread. Leaves the trial's `order` empty.
Trial read_rows(const InputFile& file, const ReadOptions& options, std::uint64_t max_rows,
                const OnRows& on_rows);

}  // namespace headrace::infer
