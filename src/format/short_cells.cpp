#include "format/short_cells.h"

#include "column/calendar.h"
#include "format/short_forms.h"
#include "format/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "format/short_cells.cpp"
#include <hwy/foreach_target.h>
// This must follow.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace headrace::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Each lane holds one cell. A truth is a lane of all ones, which is also -1.
using Word = std::uint64_t;
using Tag = hn::ScalableTag<Word>;
using Words = hn::Vec<Tag>;
template <class T>
using As = hn::Repartition<T, Tag>;

HWY_INLINE Words all(Word word) { return hn::Set(Tag(), word); }

template <class T, class Vector>
HWY_INLINE auto as(Vector vector) {
  return hn::BitCast(As<T>(), vector);
}

/// Compares parts of the width of T.
template <class T>
HWY_INLINE Words equal(Words a, Words b) {
  return as<Word>(hn::VecFromMask(As<T>(), hn::Eq(as<T>(a), as<T>(b))));
}

/// Of the low 32 bits of each.
HWY_INLINE Words times(Words a, Word factor) {
  return hn::MulEven(as<std::uint32_t>(a), as<std::uint32_t>(all(factor)));
}

/// Not zero if any byte is above that of `limits`.
HWY_INLINE Words excess(Words bytes, Word limits) {
  return as<Word>(hn::SaturatedSub(as<std::uint8_t>(bytes), as<std::uint8_t>(all(limits))));
}
constexpr Word kNines = 0x0909'0909'0909'0909;

/// Not zero unless `lowest` <= `number` <= `highest`.
HWY_INLINE Words outside(Words number, Words lowest, Words highest) {
  return hn::ShiftRight<63>(hn::Or(hn::Sub(number, lowest), hn::Sub(highest, number)));
}

/// Eight digits as four numbers of 16 bits.
HWY_INLINE auto pairs_of(Words digits) {
  return hn::SatWidenMulPairwiseAdd(As<std::int16_t>(), as<std::uint8_t>(digits),
                                    as<std::int8_t>(all(0x010A'010A'010A'010A)));
}

/// Eight digits as two numbers of 32 bits.
HWY_INLINE Words fours_of(Words digits) {
  return as<Word>(hn::WidenMulPairwiseAdd(As<std::int32_t>(), pairs_of(digits),
                                          as<std::int16_t>(all(0x0001'0064'0001'0064))));
}

HWY_INLINE Words value_of(Words digits) {
  const Words fours = fours_of(digits);
  return hn::Add(times(fours, 10'000), hn::ShiftRight<32>(fours));
}

/// For whole numbers below 2^52.
HWY_INLINE auto to_float(Words number) {
  const Words two_to_52 = all(0x4330'0000'0000'0000);
  return hn::Sub(as<double>(hn::Or(number, two_to_52)), as<double>(two_to_52));
}

HWY_INLINE auto is_empty(Words sizes) { return hn::Eq(sizes, all(0)); }

HWY_INLINE Words unless_empty(Words sizes, Words values) {
  return hn::IfThenZeroElse(is_empty(sizes), values);
}

struct Signed {
  Words sizes;
  Words negative;
  /// Each byte less '0', behind leading zeros, of which the sign has become one.
  Words digits;
};

HWY_INLINE Signed load_signed(const ShortCells& cells, std::size_t at) {
  const Words sizes = hn::LoadU(Tag(), cells.sizes.data() + at);
  const Words bytes = hn::LoadU(Tag(), cells.first_bytes.data() + at);
  const Words negative = equal<Word>(hn::And(bytes, all(0xFF)), all('-'));
  const Words digits = hn::Xor3(bytes, all(short_form::kZeros), hn::And(negative, all('-' ^ '0')));
  const Words unused_bits = hn::And(hn::ShiftLeft<3>(hn::Sub(all(0), sizes)), all(63));
  return {sizes, negative, hn::Shl(digits, unused_bits)};
}

// Each `read` returns what is not zero in the lanes that it missed.

template <bool kBuild>
HWY_INLINE Words read(const ShortCells& cells, std::size_t at, std::int64_t* values) {
  const auto [sizes, negative, digits] = load_signed(cells, at);
  if constexpr (kBuild) {
    const Words value = hn::Sub(hn::Xor(value_of(digits), negative), negative);
    hn::StoreU(as<std::int64_t>(unless_empty(sizes, value)), As<std::int64_t>(), values + at);
  }
  return hn::Or(excess(digits, kNines), outside(sizes, hn::Sub(all(1), negative), all(8)));
}

template <bool kBuild>
HWY_INLINE Words read(const ShortCells& cells, std::size_t at, double* values) {
  const auto [sizes, negative, bytes] = load_signed(cells, at);
  const Words points = equal<std::uint8_t>(bytes, all(0x0101'0101'0101'0101 * ('.' ^ '0')));
  const Words no_point = equal<Word>(points, all(0));
  // The bytes up to the first point move over it.
  const Words before = hn::AndNot(points, hn::Sub(points, all(1)));
  const Words moved = hn::AndNot(no_point, hn::Or(hn::ShiftLeft<8>(before), all(0xFF)));
  const Words digits = hn::BitwiseIfThenElse(moved, hn::ShiftLeft<8>(bytes), bytes);
  if constexpr (kBuild) {
    // A 1 in the place of the point reads as the power of ten to divide by. Both numbers are exact,
    // so the division rounds correctly.
    const Words ones =
        hn::And(hn::Or(points, hn::ShiftLeft<56>(no_point)), all(0x0101'0101'0101'0101));
    const auto size = hn::Div(to_float(value_of(digits)), to_float(value_of(ones)));
    const Words value = hn::Or(as<Word>(size), hn::ShiftLeft<63>(negative));
    hn::StoreU(as<double>(unless_empty(sizes, value)), As<double>(), values + at);
  }
  const Words shortest = hn::Add(hn::Sub(all(2), negative), no_point);
  return hn::Or(excess(digits, kNines), outside(sizes, shortest, all(8)));
}

/// Misses leap days.
template <bool kBuild>
HWY_INLINE Words read(const ShortCells& cells, std::size_t at, Date* values) {
  const Words sizes = hn::LoadU(Tag(), cells.sizes.data() + at);
  const Words front =
      hn::Xor(hn::LoadU(Tag(), cells.first_bytes.data() + at), all(0x2D30'302D'3030'3030));
  const Words back = hn::ShiftLeft<48>(
      hn::Xor(hn::LoadU(Tag(), cells.next_bytes.data() + at), all(short_form::kZeros)));
  const Words digits = hn::Or3(hn::And(front, all(0xFFFF'FFFF)),
                               hn::And(hn::ShiftRight<8>(front), all(0xFFFF'0000'0000)), back);
  const Words pairs = as<Word>(pairs_of(digits));
  const Words month = hn::And(hn::ShiftRight<32>(pairs), all(0xFFFF));
  const Words day = hn::ShiftRight<48>(pairs);
  const auto lengths = hn::Dup128VecFromValues(As<std::uint8_t>(), 0, 31, 28, 31, 30, 31, 30, 31,
                                               31, 30, 31, 30, 31, 0, 0, 0);
  const Words length = as<Word>(
      hn::TableLookupBytes(lengths, hn::Min(as<std::uint8_t>(month), as<std::uint8_t>(all(15)))));

  if constexpr (kBuild) {
    // Counted as in `to_date`, with multiplications for its divisions.
    const Words early = hn::ShiftRight<63>(hn::Sub(month, all(3)));
    const Words year = hn::Sub(hn::Add(fours_of(digits), all(400)), early);
    const Words century = hn::ShiftRight<19>(times(year, 5243));
    const Words from_march = hn::Add(month, times(early, 12));
    const Words in_year =
        hn::Add(hn::ShiftRight<5>(hn::Sub(times(from_march, 979), all(2919))), day);
    const Words before =
        hn::Add(hn::Sub(hn::ShiftRight<2>(times(year, 1461)), century), hn::ShiftRight<2>(century));
    const Words days = hn::Sub(hn::Add(before, in_year), all(kDaysFromCountingStartTo1970 + 1));
    const hn::Rebind<std::uint32_t, Tag> narrow;
    hn::StoreU(hn::TruncateTo(narrow, unless_empty(sizes, days)), narrow,
               reinterpret_cast<std::uint32_t*>(values + at));
  }
  return hn::Or(
      hn::Or3(excess(front, 0x0009'0900'0909'0909), excess(back, kNines), hn::Xor(sizes, all(10))),
      outside(day, all(1), length));
}

template <class T, bool kBuild>
ShortOutcome read_all(const ShortCells& cells, T* values) {
  std::uint64_t done = 0;
  std::uint64_t empty = 0;
  for (std::size_t at = 0; at < ShortCells::kCount; at += hn::Lanes(Tag())) {
    done |= hn::BitsFromMask(Tag(), hn::Eq(read<kBuild>(cells, at, values), all(0))) << at;
    empty |= hn::BitsFromMask(Tag(), is_empty(hn::LoadU(Tag(), cells.sizes.data() + at))) << at;
  }
  return {~done, empty};
}

template <class T>
ShortOutcome read_as(const ShortCells& cells, void* values) {
  return values != nullptr ? read_all<T, true>(cells, static_cast<T*>(values))
                           : read_all<T, false>(cells, nullptr);
}

std::uint64_t find_padded(const ShortCells& cells) {
  std::uint64_t padded = 0;
  for (std::size_t at = 0; at < ShortCells::kCount; at += hn::Lanes(Tag())) {
    const Words bytes = hn::LoadU(Tag(), cells.first_bytes.data() + at);
    const Words negative = equal<Word>(hn::And(bytes, all(0xFF)), all('-'));
    const Words digits = hn::BitwiseIfThenElse(negative, hn::ShiftRight<8>(bytes), bytes);
    const Words size = hn::Add(hn::LoadU(Tag(), cells.sizes.data() + at), negative);
    // The high half of every digit is 3, and that of a point is not.
    const auto starts_so = hn::Eq(hn::And(digits, all(0xF0FF)), all(0x3030));
    padded |= hn::BitsFromMask(Tag(), hn::And(starts_so, hn::Gt(size, all(1)))) << at;
  }
  return padded;
}

ShortOutcome read_kind(Kind kind, const ShortCells& cells, void* values) {
  if (kind == Kind::Int) return read_as<std::int64_t>(cells, values);
  return kind == Kind::Float ? read_as<double>(cells, values) : read_as<Date>(cells, values);
}

}  // namespace
}  // namespace headrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace {
namespace {
HWY_EXPORT(read_kind);
HWY_EXPORT(find_padded);
}  // namespace

ShortOutcome read_short_cells(Kind kind, const ShortCells& cells, void* values) {
  return HWY_DYNAMIC_DISPATCH(read_kind)(kind, cells, values);
}

std::uint64_t find_zero_padded(const ShortCells& cells) {
  return HWY_DYNAMIC_DISPATCH(find_padded)(cells);
}

}  // namespace headrace
#endif
