// The commonest spellings of scalars, read a word at a time with no branch on their length.
//
// Each `read` gives exactly what `column/parse.h` gives, or declines and leaves the text to it. The
// text must be padded. A caller that ignores the value pays only for the check.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "column/calendar.h"
#include "column/decimal.h"
#include "column/type.h"

namespace headrace::short_form {

static_assert(std::endian::native == std::endian::little);

using Word = std::uint64_t;

inline constexpr Word kZeros = 0x3030'3030'3030'3030;  // "00000000"
inline constexpr Word kHighBits = 0x8080'8080'8080'8080;
/// Added to a byte, 0x76 sets its high bit if it is above 9, and 0x7F if it is above 0.
inline constexpr Word kDigitLimits = 0x7676'7676'7676'7676;

inline constexpr auto kPowersOfTen = decimal::powers_of_ten<std::int64_t, 17>();

inline Word load(const char* text) {
  Word word = 0;
  std::memcpy(&word, text, sizeof word);
  return word;
}

/// Zero if every byte is within its limit. Otherwise the lowest bit marks the first that is not.
inline Word above(Word bytes, Word limits) { return ((bytes + limits) | bytes) & kHighBits; }

/// The first `count` bytes, 1 to 8, behind leading zeros.
inline Word first_bytes(Word bytes, std::size_t count) { return bytes << ((0 - (8 * count)) % 64); }

/// Each byte becomes the two-digit number that starts there.
inline Word pairs_of(Word digits) { return (digits * 10) + (digits >> 8); }

inline std::int64_t value_of(Word digits) {
  constexpr Word kFirstAndThird = 0x0000'00FF'0000'00FF;
  const Word pairs = pairs_of(digits);
  return static_cast<std::int64_t>(
      (((pairs & kFirstAndThird) * (100 + (Word{1'000'000} << 32))) +
       (((pairs >> 16) & kFirstAndThird) * (1 + (Word{10'000} << 32)))) >>
      32);
}

/// 1 to 16 digits.
[[gnu::always_inline]] inline bool read_digits(const char* text, std::size_t size,
                                               std::int64_t& value) {
  if (size - 1 < 8) [[likely]] {
    const Word digits = first_bytes(load(text) ^ kZeros, size);
    value = value_of(digits);
    return above(digits, kDigitLimits) == 0;
  }
  if (size - 1 >= 16) return false;
  const Word high = first_bytes(load(text) ^ kZeros, size - 8);
  const Word low = load(text + size - 8) ^ kZeros;
  value = (value_of(high) * kPowersOfTen[8]) + value_of(low);
  return (above(high, kDigitLimits) | above(low, kDigitLimits)) == 0;
}

/// digits / 10^scale, with at most 15 digits.
struct Number {
  std::int64_t digits = 0;
  std::size_t scale = 0;
  bool negative = false;
};

[[gnu::always_inline]] inline bool read_number(Text text, Number& number) {
  if (text.empty()) return false;
  number.negative = text.front() == '-';
  const char* const start = text.data() + number.negative;
  const std::size_t size = text.size() - number.negative;
  const Word bytes = load(start) ^ kZeros;
  const Word others = above(bytes, kDigitLimits);
  const std::size_t point = static_cast<std::size_t>(std::countr_zero(others)) / 8;
  if (point >= size) return read_digits(start, size, number.digits);
  if (start[point] != '.' || size - 2 > 14) return false;
  number.scale = size - point - 1;
  if (size <= 8) {
    const Word before_point = (others ^ (others - 1)) >> 8;
    const Word closed_up = (bytes & before_point) | ((bytes >> 8) & ~before_point);
    const Word digits = first_bytes(closed_up, size - 1);
    number.digits = value_of(digits);
    return above(digits, kDigitLimits) == 0;
  }
  std::int64_t whole = 0;
  if (!read_digits(start, point, whole)) return false;
  if (!read_digits(start + point + 1, number.scale, number.digits)) return false;
  number.digits += whole * kPowersOfTen[number.scale];
  return true;
}

[[gnu::always_inline]] inline bool read(Text text, std::int64_t& value) {
  if (text.empty()) return false;
  const std::int64_t negative = text.front() == '-' ? 1 : 0;
  if (!read_digits(text.data() + negative, text.size() - negative, value)) return false;
  value = (value ^ -negative) + negative;
  return true;
}

/// Both operands are exact, so the one division rounds correctly.
[[gnu::always_inline]] inline bool read(Text text, double& value) {
  Number number;
  if (!read_number(text, number)) return false;
  const double size =
      static_cast<double>(number.digits) / static_cast<double>(kPowersOfTen[number.scale]);
  value = std::bit_cast<double>(std::bit_cast<Word>(size) | (Word{number.negative} << 63));
  return true;
}

[[gnu::always_inline]] inline bool read(Text text, Decimal& value) {
  Number number;
  if (!read_number(text, number)) return false;
  value = Decimal(number.negative ? -number.digits : number.digits, static_cast<int>(number.scale));
  return true;
}

[[gnu::always_inline]] inline bool read(Text text, bool& value) {
  // In the top byte, the size tells a word from a longer text that starts with it.
  constexpr Word kTrue = 0x0400'0000'6575'7274;
  constexpr Word kFalse = 0x0500'0065'736C'6166;
  if (text.size() - 4 > 1) return false;
  const Word letters = load(text.data()) & ((Word{1} << (8 * text.size())) - 1);
  const Word word = letters | (Word{text.size()} << 56);
  value = word == kTrue;
  return word == (value ? kTrue : kFalse);
}

/// YYYY-MM-DD, but for a leap day.
[[gnu::always_inline]] inline bool read_iso_date(const char* text, Date& value) {
  struct Month {
    std::uint32_t length;
    std::int32_t start;  ///< Added to the days that the years before hold.
  };
  static constexpr auto kMonths = [] {
    std::array<Month, 100> months{};
    for (int month = 1; month <= 12; ++month) {
      months[month] = {static_cast<std::uint32_t>(days_in_month(1, month)),
                       to_date({month <= 2 ? -399 : -400, month, 0}).days};
    }
    return months;
  }();

  const Word front = load(text) ^ 0x2D30'302D'3030'3030;  // "0000-00-"
  const Word back = (load(text + 2) ^ kZeros) >> 48;
  if ((above(front, 0x7F76'767F'7676'7676) | above(back, kDigitLimits)) != 0) return false;
  const Word pairs = pairs_of(front);
  const std::uint32_t month = (pairs >> 40) & 0xFF;
  const std::uint32_t day = pairs_of(back) & 0xFF;
  // Counted as in `to_date`.
  const std::uint32_t year =
      ((pairs & 0xFF) * 100) + ((pairs >> 16) & 0xFF) + 400 - (month <= 2 ? 1 : 0);
  const std::uint32_t century = year / 100;
  value.days = static_cast<std::int32_t>((year * 1461 / 4) - century + (century / 4) + day) +
               kMonths[month].start;
  return day - 1 < kMonths[month].length;
}

[[gnu::always_inline]] inline bool read(Text text, Date& value) {
  return text.size() == 10 && read_iso_date(text.data(), value);
}

/// YYYY-MM-DDTHH:MM:SS, perhaps with a fraction and a Z.
[[gnu::always_inline]] inline bool read(Text text, DateTime& value) {
  constexpr std::size_t kWholeSeconds = 19;
  Date date{};
  if (text.size() < kWholeSeconds || !read_iso_date(text.data(), date)) return false;
  if (text[10] != 'T' && text[10] != ' ') return false;
  const Word clock = load(text.data() + 11) ^ 0x3030'3A30'303A'3030;  // "00:00:00"
  const Word pairs = pairs_of(clock);
  const Word hour = pairs & 0xFF;
  if (above(clock, 0x767A'7F76'7A7F'7676) != 0 || hour > 23) return false;
  const Word seconds = (hour * 3600) + (((pairs >> 24) & 0xFF) * 60) + ((pairs >> 48) & 0xFF);
  value = {midnight(date).seconds + static_cast<std::int64_t>(seconds), 0};

  const std::size_t rest = text.size() - kWholeSeconds - (text.back() == 'Z' ? 1 : 0);
  if (rest == 0) return true;
  const std::size_t places = rest - 1;
  if (text[kWholeSeconds] != '.' || places > 9) return false;
  std::int64_t fraction = 0;
  if (!read_digits(text.data() + kWholeSeconds + 1, places, fraction)) return false;
  value.nanos = static_cast<std::int32_t>(fraction);
  value.nanos *= kPowersOfTen[9 - places];
  return true;
}

}  // namespace headrace::short_form
