// The types of columns whose cells are bare text. They are decided together, as the separators in
// numbers and the words for null are options of the whole file.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "format/infer/evidence.h"
#include "format/infer/infer.h"

namespace headrace::infer {

/// Such as `NA`.
bool is_null_word(std::string_view text);
std::span<const std::string_view> null_words();

struct CellEvidence {
  /// `cell` is padded. A null word is text if it `is_quoted`, as `null_values` would not apply.
  void add(std::string_view cell, bool is_quoted = false);
  /// For a cell that its file marks as text, whatever it looks like.
  void add_text(std::string_view cell);

  NumberEvidence with_point{'.'};
  NumberEvidence with_comma{','};
  DateEvidence dates;
  bool all_bools = true;
  /// Whether a bool was spelt as spreadsheets do: `TRUE`.
  bool has_capitals = false;
  bool has_values = false;
  bool has_text = false;
  bool has_empty = false;
  /// A bit for each null word that was met.
  std::uint32_t null_words = 0;
  /// The first that holds a point or a comma, while the values may be numbers.
  std::string example;
  /// Values made only of what numbers and dates are made of, and the others.
  std::uint64_t figures = 0;
  std::uint64_t others = 0;
  std::string first_other;
};

/// Sets the type and the note of each column of `found`, and the options that those need. What a
/// comma may mean depends on the `delimiter` between cells.
void declare_columns(std::span<const CellEvidence> evidence, Inference& found,
                     char delimiter = ',');

/// The same for `infer_columns`, which shows no notes: a fraction is a float if it fits one, and
/// `TRUE` stays text, as it would not be written back so.
void declare_unseen(std::span<CellEvidence> evidence, ReadOptions& options, char delimiter = ',');

}  // namespace headrace::infer
