#include "format/infer/totals.h"

#include <algorithm>
#include <cmath>

#include "column/parse.h"
#include "column/print.h"
#include "format/adaptation.h"
#include "format/number_spellings.h"

namespace headrace::infer {
namespace {

constexpr std::string_view kTotalWords[] = {"total",  "grand total", "sum",  "gesamt",
                                            "totaal", "somme",       "soma", "razem"};

}  // namespace

bool is_labelled_total(std::span<const std::string> row) {
  return std::ranges::any_of(row, [](const std::string& cell) {
    const std::string text = loose_name(cell);
    return std::ranges::any_of(kTotalWords, [&](std::string_view word) {
      // Two more letters allow for `Totals`, `Summe` and `Totale:`.
      const std::size_t first_word = std::min(text.find_first_of(" :", word.size()), text.size());
      return text.starts_with(word) && (first_word <= word.size() + 2 || word == "gesamt");
    });
  });
}

bool holds_totals(std::span<const std::string> row, const InputFile& file,
                  const ReadOptions& options) {
  std::vector<long double> sums(row.size());
  const auto add = [&](RowBlock& /*block*/, std::span<const Column> columns, Rows rows) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (!is_numeric(columns[i].kind())) continue;
      for (const Row each : rows)
        sums[i] += parse_float(to_text(columns[i].value(each))).value_or(0);
    }
  };
  // A lone row equals its own total, and so does its twin.
  if (read_rows(file, options, kAllRows, add).rows < 2) return false;
  std::size_t filled = 0;
  std::size_t equal = 0;
  for (std::size_t i = 0; i < row.size(); ++i) {
    const std::string_view cell = trimmed(row[i]);
    filled += cell.empty() ? 0 : 1;
    const std::optional<double> total = plain_number(cell, options).and_then(parse_float);
    constexpr double kRounding = 1e-12;
    if (total && *total != 0 && std::abs(*total - sums[i]) <= std::abs(*total) * kRounding) ++equal;
  }
  return equal > 0 && (equal == filled || is_labelled_total(row));
}

}  // namespace headrace::infer
