#include "format/csv/scanner.h"

#include <algorithm>
#include <array>
#include <bit>

// Highway compiles this file once for each instruction set, and picks one when it is first called.
// Those that add nothing here are left out, as are those whose vectors have no fixed size.
#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (~(HWY_AVX2 | HWY_SSE4 | HWY_SSE2 | HWY_NEON_WITHOUT_AES | HWY_EMU128))
#endif
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "format/csv/scanner.cpp"
#include <hwy/foreach_target.h>
// This must follow.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace headrace::csv::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// One bit for each of 64 bytes, the first byte's lowest.
using Bits = std::uint64_t;
constexpr std::size_t kBlock = 64;

struct Classes {
  Bits delimiters = 0;
  Bits line_ends = 0;
  Bits quotes = 0;
};

HWY_INLINE Classes classify(const char* block, Syntax syntax) {
  const hn::CappedTag<std::uint8_t, kBlock> d;
  Classes found;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < kBlock; i += hn::Lanes(d)) {
    const auto bytes = hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(block + i));
    const auto line_ends = hn::Or(hn::Eq(bytes, hn::Set(d, '\n')), hn::Eq(bytes, hn::Set(d, '\r')));
    found.line_ends |= hn::BitsFromMask(d, line_ends) << i;
    found.delimiters |= hn::BitsFromMask(d, hn::Eq(bytes, hn::Set(d, syntax.delimiter))) << i;
    found.quotes |= hn::BitsFromMask(d, hn::Eq(bytes, hn::Set(d, syntax.quote))) << i;
  }
  return found;
}

/// Each bit becomes the parity of itself and all below it.
HWY_INLINE Bits running_parity(Bits bits) {
#pragma GCC unroll 6
  for (unsigned shift = 1; shift < kBlock; shift *= 2) bits ^= bits << shift;
  return bits;
}

/// For each byte, the places of its bits.
constexpr auto kBitPlaces = [] {
  std::array<std::array<std::uint8_t, 8>, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    std::size_t count = 0;
    for (std::uint8_t place = 0; place < 8; ++place) {
      if ((byte >> place) % 2 != 0) table[byte][count++] = place;
    }
  }
  return table;
}();

/// Writes `base` plus the place of each bit. The work is the same for any bits, so no branch is
/// mispredicted.
HWY_INLINE CellEnd* write_places(Bits bits, std::size_t base, CellEnd* out) {
  const hn::CappedTag<CellEnd, 8> d;
  const hn::Rebind<std::uint8_t, decltype(d)> narrow;
  auto bases = hn::Set(d, static_cast<CellEnd>(base));
#pragma GCC unroll 8
  for (unsigned shift = 0; shift < kBlock; shift += 8) {
    const Bits byte = (bits >> shift) & 0xFF;
#pragma GCC unroll 2
    for (std::size_t i = 0; i < 8; i += hn::Lanes(d)) {
      const auto places = hn::PromoteTo(d, hn::LoadU(narrow, kBitPlaces[byte].data() + i));
      hn::StoreU(hn::Add(places, bases), d, out + i);
    }
    out += hwy::PopCount(byte);
    bases = hn::Add(bases, hn::Set(d, 8));
  }
  return out;
}

/// What one block tells the next. Each is 0 or 1.
struct Carries {
  Bits in_quotes;
  Bits quote_may_open;
  Bits after_line_end;
  Bits after_closing = 0;
  Bits cell_is_marked = 0;
};

/// Scans the first `size` bytes of the block at `base`.
HWY_INLINE CellEnd* scan_block(const char* text, std::size_t base, std::size_t size, Syntax syntax,
                               Carries& carry, std::size_t& rows, CellEnd* out) {
  const std::size_t last = size - 1;
  const Bits valid = ~Bits{0} >> (kBlock - size);
  const Classes found = classify(text + base, syntax);
  const Bits separators = (found.delimiters | found.line_ends) & valid;

  // Take every quote to open or close. The first that would open in the middle of a cell is plain
  // text, and changes the meaning of those after it.
  Bits quotes = found.quotes & valid;
  Bits inside = 0;
  while (true) {
    inside = running_parity(quotes) ^ (0 - carry.in_quotes);
    const Bits plain = quotes & inside & ~(((separators | quotes) << 1) | carry.quote_may_open);
    if (HWY_LIKELY(plain == 0)) break;
    quotes ^= plain & (0 - plain);
  }

  const Bits line_ends = found.line_ends & valid & ~inside;
  const Bits row_ends = line_ends & ~((line_ends << 1) | carry.after_line_end);
  const Bits ends = (found.delimiters & valid & ~inside) | row_ends;
  const Bits closing = quotes & ~inside;
  // A cell that goes on after a closing quote is marked: the addition carries to its end.
  const Bits goes_on = ((closing << 1) | carry.after_closing) & ~separators;
  Bits carried = 0;
  const bool unended = __builtin_add_overflow(~ends, goes_on | carry.cell_is_marked, &carried);
  carry = {(inside >> last) & 1, ((separators | quotes) >> last) & 1, (line_ends >> last) & 1,
           closing >> (kBlock - 1), Bits{unended}};

  if (ends == 0) return out;
  rows += hwy::PopCount(row_ends);
  CellEnd* const next = write_places(ends, base, out);
  for (Bits marked = carried & ends; HWY_UNLIKELY(marked != 0); marked &= marked - 1) {
    out[hwy::PopCount(ends & ~marked & (marked - 1))] |= kNeedsUnquoting;
  }
  return next;
}

ScanResult scan_blocks(const char* text, std::size_t from, std::size_t to, Syntax syntax,
                       ScanState state, CellEnd* ends) {
  Carries carry{Bits{state.in_quotes}, Bits{state.quote_may_open}, Bits{state.after_line_end}};
  std::size_t rows = 0;
  CellEnd* out = ends;
  for (; from + kBlock <= to; from += kBlock) {
    out = scan_block(text, from, kBlock, syntax, carry, rows, out);
  }
  if (from < to) out = scan_block(text, from, to - from, syntax, carry, rows, out);
  return {static_cast<std::size_t>(out - ends),
          rows,
          {carry.in_quotes != 0, carry.quote_may_open != 0, carry.after_line_end != 0}};
}

}  // namespace
}  // namespace headrace::csv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::csv {
namespace {

HWY_EXPORT(scan_blocks);

/// Looks for a quote that has a separator on one side and plain text on the other: it very likely
/// opens or closes a cell.
bool guess_starts_in_quotes(std::string_view text, Syntax syntax) {
  constexpr std::size_t kFarthest = 16 << 10;
  const auto separates = [&](char byte) { return byte == syntax.delimiter || is_line_end(byte); };
  text = text.substr(0, kFarthest);
  bool flipped = false;
  for (std::size_t at = text.find(syntax.quote); at < text.size() - 1;
       at = text.find(syntax.quote, at + 1), flipped = !flipped) {
    if (at == 0 || text[at - 1] == syntax.quote || text[at + 1] == syntax.quote) continue;
    const bool closes = separates(text[at + 1]);
    if (closes != separates(text[at - 1])) return closes != flipped;
  }
  return false;
}

}  // namespace

ScanResult scan(const char* text, std::size_t from, std::size_t to, Syntax syntax, ScanState state,
                CellEnd* ends) {
  return HWY_DYNAMIC_DISPATCH(scan_blocks)(text, from, to, syntax, state, ends);
}

std::optional<std::size_t> guess_row_start(std::string_view text, Syntax syntax) {
  bool in_quotes = guess_starts_in_quotes(text, syntax);
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == syntax.quote) in_quotes = !in_quotes;
    if (is_line_end(text[at]) && !in_quotes) return at + 1;
  }
  return std::nullopt;
}

char* unquote(std::string_view written, char quote, char* out) {
  std::size_t at = 0;
  if (written.starts_with(quote)) {
    for (at = 1; at < written.size(); ++at) {
      if (written[at] == quote && (++at == written.size() || written[at] != quote)) break;
      *out++ = written[at];
    }
  }
  return std::ranges::copy(written.substr(at), out).out;
}

}  // namespace headrace::csv
#endif
