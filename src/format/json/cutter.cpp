#include "format/json/framing.h"

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <utility>

#include "base/sixteen_bytes.h"
#include "format/json/tree.h"

namespace headrace::json {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Bits = std::uint64_t;
constexpr std::size_t kBlock = 64;

struct Classes {
  Bits quotes = 0;
  Bits backslashes = 0;
  Bits punctuation = 0;
};

Classes classify(const char* block) {
  const hn::Full128<std::uint8_t> d;
  Classes found;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < kBlock; i += hn::Lanes(d)) {
    const auto bytes = hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(block + i));
    // One bit tells a brace from a square bracket.
    const auto folded = hn::Or(bytes, hn::Set(d, '{' ^ '['));
    const auto brackets = hn::Or(hn::Eq(folded, hn::Set(d, '{')), hn::Eq(folded, hn::Set(d, '}')));
    found.punctuation |= hn::BitsFromMask(d, hn::Or(brackets, hn::Eq(bytes, hn::Set(d, ',')))) << i;
    found.quotes |= hn::BitsFromMask(d, hn::Eq(bytes, hn::Set(d, '"'))) << i;
    found.backslashes |= hn::BitsFromMask(d, hn::Eq(bytes, hn::Set(d, '\\'))) << i;
  }
  return found;
}

Bits line_ends(const char* block) {
  Bits found = 0;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < kBlock; i += sizeof(SixteenBytes))
    found |= Bits{bits_of(load_sixteen(block + i) == '\n')} << i;
  return found;
}

/// The bytes that a backslash escapes, among `count`. `carry` is whether the first is, and becomes
/// whether the one after the last is.
Bits escaped_bytes(Bits backslashes, std::size_t count, bool& carry) {
  Bits escaped = std::exchange(carry, false) ? 1 : 0;
  for (backslashes &= ~escaped; backslashes != 0;) {
    const Bits first = backslashes & -backslashes;
    escaped |= first << 1;
    backslashes &= ~(first | (first << 1));
    carry = first >> (count - 1) != 0;
  }
  return escaped;
}

/// Each bit becomes the parity of itself and all below it.
Bits running_parity(Bits bits) {
#pragma GCC unroll 6
  for (unsigned shift = 1; shift < kBlock; shift *= 2) bits ^= bits << shift;
  return bits;
}

}  // namespace

Cutter::Cutter(std::string_view text, Framing framing) : text_(text), framing_(framing) {
  cuts_.rest = text;
  if (framing.shape == JsonShape::Lines) {
    cut_lines();
  } else {
    mark(false);
  }
}

void Cutter::cut_lines() {
  constexpr std::size_t kBlocksInTurn = 64;
  // First the places of the line ends, without a branch that depends on them.
  std::array<std::uint32_t, (kBlocksInTurn * kBlock) + 1> places;
  for (std::size_t first = 0; first < text_.size(); first += kBlocksInTurn * kBlock) {
    const Text part = text_.substr(first, kBlocksInTurn * kBlock);
    std::size_t count = 0;
    for (std::size_t at = 0; at < part.size(); at += kBlock) {
      Bits ends = line_ends(part.data() + at);
      if (part.size() - at < kBlock) ends &= (Bits{1} << (part.size() - at)) - 1;
      do {
        places[count] = static_cast<std::uint32_t>(at + std::countr_zero(ends | (Bits{1} << 63)));
        count += ends != 0 ? 1 : 0;
        ends &= ends - 1;
      } while (ends != 0);
    }
    for (const std::size_t at : std::span(places).first(count))
      end_record(first + at, first + at + 1);
  }
}

void Cutter::mark(bool starts_escaped) {
  marks_.resize((text_.size() + kBlock - 1) / kBlock);
  ends_escaped_ = starts_escaped;
  Bits in_string = 0;
  for (std::size_t block = 0; block < marks_.size(); ++block) {
    const std::size_t count = std::min(kBlock, text_.size() - (block * kBlock));
    const Bits present = ~Bits{0} >> (kBlock - count);
    const Classes found = classify(text_.data() + (block * kBlock));
    const Bits escaped = escaped_bytes(found.backslashes & present, count, ends_escaped_);
    in_string = running_parity(found.quotes & present & ~escaped) ^ -(in_string >> (kBlock - 1));
    marks_[block] = {found.punctuation & present, in_string};
  }
}

Cuts Cutter::cut(CutState& state) {
  if (framing_.shape == JsonShape::Lines) return std::move(cuts_);
  if (state.records_ended && state.depth == 0) {
    end_document(0);
  } else if (!marks_.empty()) {
    if (state.escaped) mark(true);
    const Bits flip = state.in_string ? ~Bits{0} : 0;
    bool more = true;
    for (std::size_t block = 0; more && block < marks_.size(); ++block) {
      Bits outside = marks_[block].punctuation & ~(marks_[block].in_string ^ flip);
      for (; more && outside != 0; outside &= outside - 1) {
        more = follow((block * kBlock) + std::countr_zero(outside), state);
      }
    }
    state.in_string = (marks_.back().in_string ^ flip) >> (kBlock - 1) != 0;
    state.escaped = ends_escaped_;
  }
  if (state.records_ended) cuts_.after_records = std::exchange(cuts_.rest, {});
  return std::move(cuts_);
}

inline bool Cutter::follow(std::size_t at, CutState& state) {
  const char byte = text_[at];
  const bool in_array = framing_.shape == JsonShape::Array;
  const bool between_records = state.depth == framing_.depth && !state.records_ended;
  if (byte == ',') {
    if (between_records && in_array) end_record(at, at + 1);
    return true;
  }
  if (byte == '{' || byte == '[') {
    ++state.depth;
    return true;
  }
  if (between_records) {
    if (!in_array || byte != ']') {
      cuts_.fault = "closes a bracket that is not open";
      return false;
    }
    end_record(at, at + 1);
    state.records_ended = true;
  }
  if (--state.depth > 0) return true;
  if (in_array) {
    end_document(at + 1);
  } else {
    end_record(at + 1, at + 1);
  }
  return !in_array;
}

inline void Cutter::end_record(std::size_t end, std::size_t next) {
  cuts_.records.emplace_back(cuts_.rest.data(), text_.data() + end);
  cuts_.rest = text_.substr(next);
}

void Cutter::end_document(std::size_t end) {
  if (!is_blank(text_.substr(end))) cuts_.fault = "goes on past the end of its JSON document";
}

}  // namespace headrace::json
