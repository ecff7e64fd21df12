#include "format/csv/short_column.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "format/short_cells.h"
#include "format/short_forms.h"

namespace headrace::csv {
namespace {

using short_form::load;
using short_form::Word;
constexpr std::size_t kRun = ShortCells::kCount;

/// What stands between the end of the cell before and a cell's value: the LF of a CRLF, a quote, or
/// both. A column's cells are expected to be alike in this.
struct Lead {
  std::size_t size = 0;
  Word bytes = 0;
  bool quoted = false;
};

/// Looks at the last row, as the first row of a file follows no CRLF.
Lead usual_lead(const StridedCells& cells) {
  const CellEnd* const end = cells.ends + ((cells.rows - 1) * cells.stride);
  const char* const start = cells.text + offset_of(end[-1]) + 1;
  const bool after_cr = cells.starts_row && start[0] == '\n';
  const bool quoted = cells.syntax.is_quote(start[after_cr ? 1 : 0]);
  const std::size_t size = std::size_t{after_cr} + std::size_t{quoted};
  return {size, load(start) & ((Word{1} << (8 * size)) - 1), quoted};
}

/// A cell that needs unquoting, or has another lead and is not empty, gets a size that is missed.
template <bool kLed, bool kLong>
void gather(const StridedCells& cells, std::size_t first, std::size_t count, Lead lead,
            ShortCells& run) {
  const char* const text = cells.text + 1;
  const std::size_t stride = cells.stride;
  const Word lead_mask = (Word{1} << (8 * lead.size)) - 1;
  const std::size_t skipped = kLed ? lead.size : 0;
  const Word around = kLed ? 1 + lead.size + std::size_t{lead.quoted} : 1;
  const CellEnd* const ends = cells.ends + (first * stride);
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) {
    const CellEnd* const end = ends + (i * stride);
    const Word before = offset_of(end[-1]);
    Word size = *end - before - around;
    if constexpr (kLed) {
      const Word otherwise = *end == before + 1 ? 0 : ~Word{0};
      size = (load(text + before) & lead_mask) == lead.bytes ? size : otherwise;
    }
    run.sizes[i] = size;
    run.first_bytes[i] = load(text + before + skipped);
    if constexpr (kLong) run.next_bytes[i] = load(text + before + skipped + 8);
  }
}

/// Writes `count` rows of `values`, from `first`.
ShortOutcome build(const ShortCells& run, std::size_t first, std::size_t count, Column& values) {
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

std::vector<Row> read_short_column(Kind kind, const StridedCells& cells, bool empty_is_null,
                                   Column* values) {
  const Lead lead = usual_lead(cells);
  const auto gather_run = kind == Kind::Date
                              ? (lead.size > 0 ? gather<true, true> : gather<false, true>)
                              : (lead.size > 0 ? gather<true, false> : gather<false, false>);
  std::vector<Row> missed;
  ShortCells run{};
  std::size_t first = 0;
  for (; first < cells.rows && missed.size() * 2 <= first; first += kRun) {
    const std::size_t count = std::min(kRun, cells.rows - first);
    gather_run(cells, first, count, lead, run);
    const ShortOutcome outcome = values != nullptr ? build(run, first, count, *values)
                                                   : read_short_cells(kind, run, nullptr);
    const Word nulls = empty_is_null ? outcome.empty : 0;
    if (nulls != 0 && values != nullptr) spread(nulls, count, values->mutable_null_mask() + first);
    Word misses = (outcome.missed & ~nulls) | (cells.misses_padded ? find_zero_padded(run) : 0);
    for (misses &= ~Word{0} >> (kRun - count); misses != 0; misses &= misses - 1) {
      missed.push_back(static_cast<Row>(first + std::countr_zero(misses)));
    }
  }
  for (; first < cells.rows; ++first) missed.push_back(static_cast<Row>(first));
  return missed;
}

}  // namespace headrace::csv
