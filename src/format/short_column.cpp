#include "format/short_column.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "format/short_forms.h"

namespace headrace {
namespace {

using short_form::Word;
constexpr std::size_t kRun = ShortCells::kCount;

/// Writes `count` rows of `values`, from `first`.
ShortOutcome build_run(const ShortCells& run, std::size_t first, std::size_t count,
                       Column& values) {
  const std::size_t width = values.kind() == Kind::Date ? sizeof(Date) : sizeof(Word);
  char* const out = values.mutable_values<char>().data() + (first * width);
  if (count == kRun) return read_short_cells(values.kind(), run, out);
  const Buffer whole_run(kRun * width);
  const ShortOutcome outcome = read_short_cells(values.kind(), run, whole_run.data());
  std::memcpy(out, whole_run.data(), count * width);
  return outcome;
}

/// Writes the first `count` bits as bytes of 0 or 1, to padded memory.
void spread(Word bits, std::size_t count, std::uint8_t* out) {
  for (std::size_t at = 0; at < count; at += 8) {
    const Word one_each = (((bits >> at) & 0xFF) * 0x0101'0101'0101'0101) & 0x8040'2010'0804'0201;
    const Word bytes = ((one_each + ~short_form::kHighBits) & short_form::kHighBits) >> 7;
    std::memcpy(out + at, &bytes, sizeof bytes);
  }
}

}  // namespace

std::vector<Row> read_short_column(Kind kind, const ColumnParser& parser, std::size_t rows,
                                   const GatherCells& gather, Column* values) {
  const bool empty_is_null = parser.empty_is_plain_null();
  const bool misses_padded = parser.refuses_padding();
  std::vector<Row> missed;
  ShortCells run{};
  std::size_t first = 0;
  for (; first < rows && missed.size() * 2 <= first; first += kRun) {
    const std::size_t count = std::min(kRun, rows - first);
    gather(first, count, run);
    const ShortOutcome outcome = values != nullptr ? build_run(run, first, count, *values)
                                                   : read_short_cells(kind, run, nullptr);
    const Word nulls = empty_is_null ? outcome.empty : 0;
    if (nulls != 0 && values != nullptr) spread(nulls, count, values->mutable_null_mask() + first);
    Word misses = (outcome.missed & ~nulls) | (misses_padded ? find_zero_padded(run) : 0);
    for (misses &= ~Word{0} >> (kRun - count); misses != 0; misses &= misses - 1) {
      missed.push_back(static_cast<Row>(first + std::countr_zero(misses)));
    }
  }
  for (; first < rows; ++first) missed.push_back(static_cast<Row>(first));
  return missed;
}

}  // namespace headrace
