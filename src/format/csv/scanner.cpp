#include "format/csv/scanner.h"

#include <algorithm>
#include <array>
#include <span>

#include "format/simd_targets.h"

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

/// Three short loops pass over a few blocks in turn, as their iterations overlap better than those
/// of one long loop would.
struct Block {
  // From `classify`.
  Bits delimiters;
  Bits line_ends;
  Bits quotes;
  Bits quote_parity;
  // From `find_ends`.
  Bits ends;
  Bits marked;
};
constexpr std::size_t kBlocksInTurn = 64;

/// Each bit becomes the parity of itself and all below it.
HWY_INLINE Bits running_parity(Bits bits) {
#if HWY_TARGET == HWY_AVX3_DL || HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_SSE4
  const hn::Full128<Bits> d;
  return hn::GetLane(hn::CLMulLower(hn::Set(d, bits), hn::Set(d, ~Bits{0})));
#else
  for (unsigned shift = 1; shift < kBlock; shift *= 2) bits ^= bits << shift;
  return bits;
#endif
}

HWY_NOINLINE void classify(const char* text, Syntax syntax, std::span<Block> blocks) {
  const hn::CappedTag<std::uint8_t, kBlock> d;
  for (Block& block : blocks) {
    Bits delimiters = 0;
    Bits line_ends = 0;
    Bits quotes = 0;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < kBlock; i += hn::Lanes(d)) {
      const auto bytes = hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(text + i));
      const auto breaks = hn::Or(hn::Eq(bytes, hn::Set(d, '\n')), hn::Eq(bytes, hn::Set(d, '\r')));
      line_ends |= hn::BitsFromMask(d, breaks) << i;
      delimiters |= hn::BitsFromMask(d, hn::Eq(bytes, hn::Set(d, syntax.delimiter))) << i;
      quotes |= hn::BitsFromMask(d, hn::Eq(bytes, hn::Set(d, syntax.quote))) << i;
    }
    block.delimiters = delimiters;
    block.line_ends = line_ends;
    block.quotes = quotes;
    block.quote_parity = running_parity(quotes);
    text += kBlock;
  }
}

/// Takes its meaning from each byte that follows an escape, and with `kNoQuote` from each quote.
/// Returns whether the byte after `text` follows an escape.
HWY_NOINLINE bool make_plain(std::string_view text, Syntax syntax, bool after_escape,
                             std::span<Block> blocks) {
  const auto next_escaped = [&](std::size_t from) {
    const std::size_t at = syntax.escape ? text.find(*syntax.escape, from) : std::string_view::npos;
    return at == std::string_view::npos ? at : at + 1;
  };
  std::size_t at = after_escape ? 0 : next_escaped(0);
  for (; at < text.size(); at = next_escaped(at + 1)) {
    Block& block = blocks[at / kBlock];
    const Bits others = ~(Bits{1} << (at % kBlock));
    block.delimiters &= others;
    block.line_ends &= others;
    block.quotes &= others;
  }
  for (Block& block : blocks) {
    if (syntax.quote == kNoQuote) block.quotes = 0;
    block.quote_parity = running_parity(block.quotes);
  }
  return at == text.size();
}

/// What one block tells the next. Each but the last two is 0 or 1.
struct Carries {
  Bits in_quotes;
  Bits quote_may_open;
  Bits after_line_end;
  Bits after_closing = 0;
  Bits cell_is_marked = 0;
  std::size_t rows = 0;
  Bits strays = 0;
};

/// Only the block's first `size` bytes count.
HWY_INLINE Carries find_ends(Block& block, std::size_t size, const Carries& carry) {
  const Bits valid = ~Bits{0} >> (kBlock - size);
  const Bits separators = block.delimiters | block.line_ends;

  // Take every quote to open or close. The first that would open in the middle of a cell is plain
  // text, and turns all after it inside out.
  Bits quotes = block.quotes;
  Bits inside = block.quote_parity ^ (0 - carry.in_quotes);
  while (true) {
    const Bits plain =
        quotes & inside & valid & ~(((separators | quotes) << 1) | carry.quote_may_open);
    if (HWY_LIKELY(plain == 0)) break;
    const Bits first = plain & (0 - plain);
    quotes ^= first;
    inside ^= 0 - first;
  }

  const Bits line_ends = block.line_ends & valid & ~inside;
  const Bits row_ends = line_ends & ~((line_ends << 1) | carry.after_line_end);
  const Bits ends = (block.delimiters & valid & ~inside) | row_ends;
  const Bits closing = quotes & ~inside;
  // A cell that goes on after a closing quote is marked: the addition carries to its end.
  const Bits goes_on = ((closing << 1) | carry.after_closing) & ~separators;
  Bits carried = 0;
  const bool unended = __builtin_add_overflow(~ends, goes_on | carry.cell_is_marked, &carried);
  block.ends = ends;
  block.marked = carried & ends;

  const auto last = [size](Bits bits) { return (bits >> (size - 1)) & 1; };
  return {last(inside),
          last(separators | quotes),
          last(line_ends),
          last(closing),
          Bits{unended},
          carry.rows + hwy::PopCount(row_ends),
          carry.strays | (goes_on & ~quotes & valid)};
}

HWY_NOINLINE Carries find_ends(std::span<Block> blocks, std::size_t bytes, Carries before) {
  Carries carry = before;
  for (Block& block : blocks.first(bytes / kBlock)) carry = find_ends(block, kBlock, carry);
  return bytes % kBlock == 0 ? carry : find_ends(blocks.back(), bytes % kBlock, carry);
}

// Each `write_places` writes `base` plus the place of each bit, and returns their end. The work is
// the same for nearly any bits, so no branch is mispredicted.

#if HWY_TARGET == HWY_AVX3_DL
HWY_INLINE CellEnd* write_places(const Bits& bits, CellEnd base, CellEnd* out) {
  const hn::Full512<std::uint8_t> bytes;
  const hn::Full512<CellEnd> d;
  auto places = hn::Compress(hn::Iota(bytes, 0),
                             hn::LoadMaskBits(bytes, reinterpret_cast<const std::uint8_t*>(&bits)));
  CellEnd* const end = out + hwy::PopCount(bits);
  while (true) {
    const auto first = hn::ResizeBitCast(hn::Full128<std::uint8_t>(), places);
    hn::StoreU(hn::Add(hn::Set(d, base), hn::PromoteTo(d, first)), d, out);
    out += hn::Lanes(d);
    if (out >= end) return end;
    places = hn::SlideDownBlocks<1>(bytes, places);
  }
}
#else
/// For each byte, the places of its bits.
alignas(32) constexpr auto kBitPlaces = [] {
  std::array<std::array<CellEnd, 8>, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    std::size_t count = 0;
    for (CellEnd place = 0; place < 8; ++place) {
      if ((byte >> place) % 2 != 0) table[byte][count++] = place;
    }
  }
  return table;
}();

HWY_INLINE CellEnd* write_places(const Bits& bits, CellEnd base, CellEnd* out) {
  const hn::CappedTag<CellEnd, 8> d;
  auto bases = hn::Set(d, base);
#pragma GCC unroll 8
  for (std::size_t part = 0; part < sizeof(Bits); ++part) {
    const std::size_t byte = reinterpret_cast<const std::uint8_t*>(&bits)[part];
#pragma GCC unroll 2
    for (std::size_t i = 0; i < 8; i += hn::Lanes(d)) {
      hn::StoreU(hn::Add(bases, hn::Load(d, kBitPlaces[byte].data() + i)), d, out + i);
    }
    out += hwy::PopCount(byte);
    bases = hn::Add(bases, hn::Set(d, 8));
  }
  return out;
}
#endif

HWY_NOINLINE CellEnd* write_ends(std::span<const Block> blocks, std::size_t base, CellEnd* out) {
  for (const Block& block : blocks) {
    CellEnd* const first = out;
    out = write_places(block.ends, static_cast<CellEnd>(base), out);
    base += kBlock;
    for (Bits marked = block.marked; HWY_UNLIKELY(marked != 0); marked &= marked - 1) {
      first[hwy::PopCount(block.ends & ~marked & (marked - 1))] |= kNeedsUnquoting;
    }
  }
  return out;
}

ScanResult scan_blocks(const char* text, std::size_t from, std::size_t to, Syntax syntax,
                       ScanState state, CellEnd* ends) {
  Carries carry{Bits{state.in_quotes}, Bits{state.quote_may_open}, Bits{state.after_line_end},
                Bits{state.after_closing}};
  bool after_escape = state.after_escape;
  CellEnd* out = ends;
  std::array<Block, kBlocksInTurn> room;
  for (; from < to; from += kBlocksInTurn * kBlock) {
    const std::size_t bytes = std::min(to - from, kBlocksInTurn * kBlock);
    const std::span<Block> blocks(room.data(), (bytes + kBlock - 1) / kBlock);
    classify(text + from, syntax, blocks);
    if (syntax.escape || syntax.quote == kNoQuote) {
      after_escape = make_plain({text + from, bytes}, syntax, after_escape, blocks);
    }
    carry = find_ends(blocks, bytes, carry);
    out = write_ends(blocks, from, out);
  }
  return {static_cast<std::size_t>(out - ends),
          carry.rows,
          {carry.in_quotes != 0, carry.quote_may_open != 0, carry.after_line_end != 0,
           carry.after_closing != 0, after_escape},
          carry.strays != 0};
}

/// Copies the bytes of a block that `kept` names.
HWY_INLINE char* copy_kept(const char* from, const Bits& kept, char* out) {
  const hn::CappedTag<std::uint8_t, kBlock> d;
  for (std::size_t i = 0; i < kBlock; i += hn::Lanes(d)) {
    out += hn::CompressBitsStore(hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(from + i)),
                                 reinterpret_cast<const std::uint8_t*>(&kept) + (i / 8), d,
                                 reinterpret_cast<std::uint8_t*>(out));
  }
  return out;
}

char* halve_quotes_in_blocks(std::string_view text, char quote, char* out) {
  const hn::CappedTag<std::uint8_t, kBlock> d;
  Bits after_first = 0;
  for (std::size_t at = 0; at < text.size(); at += kBlock) {
    const auto* const bytes = reinterpret_cast<const std::uint8_t*>(text.data() + at);
    const Bits valid = ~Bits{0} >> (kBlock - std::min(text.size() - at, kBlock));
    Bits quotes = 0;
    for (std::size_t i = 0; i < kBlock; i += hn::Lanes(d))
      quotes |= hn::BitsFromMask(d, hn::Eq(hn::LoadU(d, bytes + i), hn::Set(d, quote))) << i;
    quotes &= valid;
    const Bits firsts = quotes & (running_parity(quotes) ^ (0 - after_first));
    if (((firsts << 1) | after_first) != (quotes ^ firsts)) return nullptr;
    after_first = firsts >> (kBlock - 1);
    out = copy_kept(text.data() + at, valid & ~firsts, out);
  }
  return after_first == 0 ? out : nullptr;
}

}  // namespace
}  // namespace headrace::csv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::csv {
namespace {

HWY_EXPORT(scan_blocks);
HWY_EXPORT(halve_quotes_in_blocks);

/// Looks for a quote that has a separator on one side and plain text on the other: it very likely
/// opens or closes a cell.
bool guess_starts_in_quotes(std::string_view text, Syntax syntax) {
  constexpr std::size_t kFarthest = 16 << 10;
  if (syntax.quote == kNoQuote) return false;
  text = text.substr(0, kFarthest);
  bool flipped = false;
  for (std::size_t at = text.find(syntax.quote); at < text.size() - 1;
       at = text.find(syntax.quote, at + 1), flipped = !flipped) {
    if (at == 0 || text[at - 1] == syntax.quote || text[at + 1] == syntax.quote) continue;
    if (text[at - 1] == syntax.escape) {
      flipped = !flipped;
      continue;
    }
    const bool closes = syntax.separates(text[at + 1]);
    if (closes != syntax.separates(text[at - 1])) return closes != flipped;
  }
  return false;
}

}  // namespace

ScanResult scan(const char* text, std::size_t from, std::size_t to, Syntax syntax, ScanState state,
                CellEnd* ends) {
  return HWY_DYNAMIC_DISPATCH(scan_blocks)(text, from, to, syntax, state, ends);
}

char* halve_quotes(std::string_view text, char quote, char* out) {
  return HWY_DYNAMIC_DISPATCH(halve_quotes_in_blocks)(text, quote, out);
}

std::optional<std::size_t> guess_row_start(std::string_view text, Syntax syntax) {
  bool in_quotes = guess_starts_in_quotes(text, syntax);
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (syntax.is_quote(text[at])) in_quotes = !in_quotes;
    if (is_line_end(text[at]) && !in_quotes) return at + 1;
    if (text[at] == syntax.escape) ++at;
  }
  return std::nullopt;
}

}  // namespace headrace::csv
#endif
