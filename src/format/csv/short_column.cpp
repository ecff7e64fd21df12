#include "format/csv/short_column.h"

#include "format/short_cells.h"
#include "format/short_forms.h"

namespace headrace::csv {
namespace {

using short_form::load;
using short_form::Word;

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

}  // namespace

GatherCells gather_strided(Kind kind, const StridedCells& cells) {
  const Lead lead = usual_lead(cells);
  const auto gather_run = kind == Kind::Date
                              ? (lead.size > 0 ? gather<true, true> : gather<false, true>)
                              : (lead.size > 0 ? gather<true, false> : gather<false, false>);
  return [&cells, lead, gather_run](std::size_t first, std::size_t count, ShortCells& run) {
    gather_run(cells, first, count, lead, run);
  };
}

}  // namespace headrace::csv
