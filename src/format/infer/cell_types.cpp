#include "format/infer/cell_types.h"

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "format/adaptation.h"

namespace headrace::infer {
namespace {

constexpr std::string_view kNullWords[] = {"NA",   "N/A",  "n/a", "#N/A", "NULL",
                                           "null", "None", "\\N", "-"};

std::uint32_t null_word_bit(std::string_view text) {
  if (text.empty() || text.size() > 4 || (text.back() >= '0' && text.back() <= '9')) return 0;
  const auto* const word = std::ranges::find(kNullWords, text);
  return word == std::end(kNullWords) ? 0 : 1U << (word - kNullWords);
}

struct Separators {
  char point = '.';
  /// Whether some column can be read with no other point.
  bool is_shown = false;
  /// Whether `1.234` may be taken for a fraction even so.
  bool is_usual = false;
  std::string_view grouping;
};

Separators choose_point(std::span<const CellEvidence> evidence, char delimiter) {
  int points = 0;
  int commas = 0;
  for (const CellEvidence& column : evidence) {
    const NumberEvidence& point = column.with_point;
    const NumberEvidence& comma = column.with_comma;
    points += point.fits() && !comma.fits() ? 1 : 0;
    commas += comma.fits() && !point.fits() && comma.has_fraction() ? 1 : 0;
  }
  // Where commas part cells, "1,5" may as well be a list.
  if (delimiter == ',') return {'.', points > 0, true};
  if (commas > points) return {',', points == 0};
  return {'.', points > 0 && commas == 0, commas == 0 && delimiter != ';'};
}

std::string how_to_read(char point, std::string_view grouping) {
  std::string decimal = formatted("`decimal_separator: \"{}\"`", point);
  const std::string thousands = formatted("`thousands_separator: \"{}\"`", grouping);
  if (grouping.empty()) return decimal;
  return point == '.' ? thousands : formatted("{} and {}", decimal, thousands);
}

std::string kept_as_text(const CellEvidence& column) {
  std::vector<std::string> ways;
  if (column.with_point.fits()) ways.push_back(how_to_read('.', column.with_point.grouping()));
  if (column.with_comma.fits()) ways.push_back(how_to_read(',', column.with_comma.grouping()));
  if (column.example.empty()) return {};
  return formatted("Kept as text: `{}` may be a number. If so, write `type: decimal` and set {}.",
                   printable(column.example), join(ways, " or "));
}

std::string nearly_figures(const CellEvidence& column) {
  constexpr std::uint64_t kFiguresForEachOther = 20;
  if (column.others == 0 || column.figures < column.others * kFiguresForEachOther) return {};
  return formatted(
      "Kept as text: all but {} look like numbers or dates. The first that does not is `{}`.",
      counted(column.others, "value"), column.first_other);
}

std::string declare_number(const CellEvidence& column, Separators& separators, ColumnSpec& spec) {
  const NumberEvidence& numbers = separators.point == ',' ? column.with_comma : column.with_point;
  if (!numbers.fits()) return kept_as_text(column);
  if (numbers.may_be_code()) return "Kept as text: some values are more like codes than numbers.";
  const std::optional<Type> type = numbers.type();
  if (!type) return "Kept as text: any type of number would round some values.";

  const bool has_two_readings =
      column.with_point.fits() && column.with_comma.fits() && !column.example.empty();
  if (has_two_readings && !separators.is_shown && !separators.is_usual) return kept_as_text(column);

  if (const std::string_view grouping = numbers.grouping(); !grouping.empty()) {
    // Telephone numbers have spaces too.
    const bool is_sure =
        grouping == "," || grouping == "." ? separators.is_shown : numbers.has_fraction();
    const bool agrees = separators.grouping.empty() || separators.grouping == grouping;
    if (!is_sure || !agrees) return kept_as_text(column);
    separators.grouping = grouping;
  }
  spec.type = *type;
  return {};
}

std::string declare_column(const CellEvidence& column, Separators& separators, ColumnSpec& spec) {
  if (!column.has_values) return {};
  if (column.has_text) return nearly_figures(column);
  if (column.all_bools) {
    spec.type.kind = Kind::Bool;
    return {};
  }
  if (column.dates.fits()) return column.dates.declare(spec);
  if (!column.with_point.fits() && !column.with_comma.fits()) return nearly_figures(column);
  return declare_number(column, separators, spec);
}

/// A word that some text column holds is no null, which may make text of further columns.
std::uint32_t choose_null_words(std::span<const CellEvidence> evidence, Inference& found) {
  std::uint32_t in_text = 0;
  std::uint32_t all = 0;
  for (bool grew = true; std::exchange(grew, false);) {
    for (std::size_t i = 0; i < evidence.size(); ++i) {
      ColumnSpec& spec = found.options.columns[i];
      const std::uint32_t words = evidence[i].null_words;
      all |= words;
      if (spec.type.kind != Kind::String && (words & in_text) != 0) {
        found.column_notes[i] = formatted(
            "Kept as text: it is of type `{}` but for a word that `null_values` would take out of "
            "a text column too.",
            kind_name(spec.type.kind));
        spec.type = {Kind::String};
        spec.date_formats.clear();
      }
      if (spec.type.kind != Kind::String || (words & ~in_text) == 0) continue;
      in_text |= words;
      grew = true;
    }
  }
  return all & ~in_text;
}

}  // namespace

bool is_null_word(std::string_view text) { return null_word_bit(text) != 0; }

std::span<const std::string_view> null_words() { return kNullWords; }

void CellEvidence::add(std::string_view cell, bool is_quoted) {
  const std::string_view text = trimmed(cell);
  if (text.empty()) {
    has_empty = true;
    return;
  }
  if (const std::uint32_t word = is_quoted ? 0 : null_word_bit(text)) {
    null_words |= word;
    return;
  }
  has_values = true;
  const auto is_figure = [](char c) { return (c >= '+' && c <= ':') || c == ' '; };
  if (std::ranges::all_of(text, is_figure)) {
    ++figures;
  } else if (others++ == 0) {
    first_other = printable(text);
  }
  // Any other spelling may be a code.
  const bool is_capitals = cell == "TRUE" || cell == "FALSE";
  has_capitals |= is_capitals;
  all_bools = all_bools && (cell == "true" || cell == "false" || is_capitals);
  if (dates.fits()) dates.add(text);
  if (!with_point.may_fit() && !with_comma.may_fit()) return;
  with_point.add(text);
  with_comma.add(text);
  const auto is_separator = [](char letter) { return letter == '.' || letter == ','; };
  if (example.empty() && std::ranges::any_of(text, is_separator)) example = text;
}

void CellEvidence::add_text(std::string_view cell) {
  has_empty |= trimmed(cell).empty();
  if (trimmed(cell).empty()) return;
  has_values = has_text = true;
  if (others++ == 0) first_other = printable(cell);
}

void declare_unseen(std::span<CellEvidence> evidence, ReadOptions& options, char delimiter) {
  for (CellEvidence& column : evidence) column.all_bools &= !column.has_capitals;
  Inference found{.options = std::move(options)};
  declare_columns(evidence, found, delimiter);
  options = std::move(found.options);
  for (std::size_t i = 0; i < evidence.size(); ++i) {
    const NumberEvidence& numbers =
        options.point() == '.' ? evidence[i].with_point : evidence[i].with_comma;
    Kind& kind = options.columns[i].type.kind;
    if (kind == Kind::Decimal && numbers.has_fraction() && numbers.fits_float()) kind = Kind::Float;
  }
}

void declare_columns(std::span<const CellEvidence> evidence, Inference& found, char delimiter) {
  ReadOptions& options = found.options;
  const bool is_given = options.decimal_separator || !options.thousands_separator.empty();
  const std::string grouping = options.thousands_separator;
  Separators separators = is_given ? Separators{options.point(), true, true, grouping}
                                   : choose_point(evidence, delimiter);
  for (std::size_t i = 0; i < evidence.size(); ++i) {
    found.column_notes.push_back(declare_column(evidence[i], separators, options.columns[i]));
  }
  if (separators.point != '.') options.decimal_separator = separators.point;
  options.thousands_separator = separators.grouping;

  const std::uint32_t nulls = choose_null_words(evidence, found);
  for (const std::string_view word : kNullWords) {
    if ((nulls & null_word_bit(word)) != 0) options.null_values.emplace_back(word);
  }
  if (nulls != 0) {
    found.notes.emplace_back(
        "The `null_values` stand only among numbers or dates, and become null.");
  }
  for (std::size_t i = 0; i < evidence.size(); ++i) {
    Type& type = options.columns[i].type;
    type.nullable =
        type.kind != Kind::String && (evidence[i].has_empty || evidence[i].null_words != 0);
  }
}

}  // namespace headrace::infer
