#include "column/print.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "base/buffer.h"
#include "base/sixteen_bytes.h"
#include "column/calendar.h"
#include "column/decimal.h"
#include "column/json_text.h"
#include "column/zone.h"

namespace headrace {
namespace {

static_assert(std::endian::native == std::endian::little, "digits are laid out in words");

constexpr std::uint64_t kEightZeros = 0x3030'3030'3030'3030;

constexpr auto kPowersOfTen = decimal::powers_of_ten<std::uint64_t, 20>();

/// The text of "000" to "999", in the low three bytes.
constexpr auto kTriples = [] {
  std::array<std::uint32_t, 1000> triples{};
  for (std::uint32_t n = 0; n < triples.size(); ++n) {
    triples[n] = 0x30'3030U | (n / 100) | ((n / 10 % 10) << 8) | ((n % 10) << 16);
  }
  return triples;
}();

/// Writes all of `word`, and counts its first `length` bytes.
template <class Word>
char* put(char* out, Word word, int length) {
  std::memcpy(out, &word, sizeof word);
  return out + length;
}

char* put(char* out, std::string_view text) { return std::ranges::copy(text, out).out; }

char* put_two_digits(char* out, int number) {
  return put(out, kTriples[static_cast<std::size_t>(number)] >> 8, 2);
}

/// The digits of a number below 10^8, one in each byte as 0 to 9, the first in the lowest.
[[gnu::always_inline]] inline std::uint64_t eight_digits(std::uint64_t number) {
  const std::uint64_t fours = (number / 10'000) | ((number % 10'000) << 32);
  const std::uint64_t high_pairs = ((fours * 10'486) >> 20) & 0x0000'007F'0000'007F;
  const std::uint64_t pairs = high_pairs | ((fours - (high_pairs * 100)) << 16);
  const std::uint64_t tens = ((pairs * 103) >> 10) & 0x000F'000F'000F'000F;
  return tens | ((pairs - (tens * 10)) << 8);
}

/// `count` digits of text, in the low bytes of a word, without their leading zeros and without a
/// branch on their number.
char* put_trimmed(char* out, std::uint64_t text, int count) {
  const std::uint64_t last_digit = std::uint64_t{1} << (8 * (count - 1));
  const int zeros = std::countr_zero((text ^ kEightZeros) | last_digit) / 8;
  return put(out, text >> (8 * zeros), count - zeros);
}

char* put_long(char* out, std::uint64_t number) {
  const std::uint64_t high = number / kPowersOfTen[8];
  const std::uint64_t low = eight_digits(number % kPowersOfTen[8]) | kEightZeros;
  return high == 0 ? put_trimmed(out, low, 8) : put(put_long(out, high), low, 8);
}

[[gnu::always_inline]] inline char* put_unsigned(char* out, std::uint64_t number) {
  if (number >= kPowersOfTen[6]) return put_long(out, number);
  const auto small = static_cast<std::uint32_t>(number);
  return put_trimmed(out, kTriples[small / 1000] | (std::uint64_t{kTriples[small % 1000]} << 24),
                     6);
}

/// The last `width` digits of `number`, with leading zeros.
char* put_padded(char* out, std::uint64_t number, int width) {
  for (int i = width; i-- > 0; number /= 10) out[i] = static_cast<char>('0' + (number % 10));
  return out + width;
}

char* put_sign(char* out, bool negative) {
  *out = '-';
  return out + (negative ? 1 : 0);
}

/// The point and the digits of `thousandths`, without trailing zeros. Nothing for zero.
char* put_short_fraction(char* out, std::uint64_t thousandths) {
  const std::uint32_t text = kTriples[thousandths] << 8;
  const std::uint64_t used = std::uint64_t{text ^ 0x3030'3000U} << 8;
  return put(out, '.' | text, (63 - std::countl_zero(used | 1)) / 8);
}

/// The same for `fraction` / 10^19.
char* put_fraction(char* out, std::uint64_t fraction) {
  const std::uint64_t rest = fraction % kPowersOfTen[16];
  char* const short_end = put_short_fraction(out, fraction / kPowersOfTen[16]);
  if (rest == 0) return short_end;
  const std::uint64_t middle = eight_digits(rest / kPowersOfTen[8]);
  const std::uint64_t last = eight_digits(rest % kPowersOfTen[8]);
  out = put(put(out + 4, middle | kEightZeros, 8), last | kEightZeros, 8);
  const int middle_zeros = std::countl_zero(middle | 1) / 8;
  return out - (std::countl_zero(last | 1) / 8) -
         (static_cast<int>(last == 0) * (1 + middle_zeros));
}

/// The float `mantissa` / 2^`shift`, for shifts of 1 to 63, which are the magnitudes from 0.0005 to
/// 4e15. There one exact 128-bit product finds the shortest digits.
///
/// Count in units of 10^-places, with `places` such that neighbouring floats are 1 to 10 units
/// apart. The numbers that read back as this float then hold at most one multiple of ten, which is
/// the shortest if it exists; otherwise the nearest unit is. The ends of that interval need more
/// places than there are, so they are never hit.
char* put_ordinary_float(char* out, std::uint64_t mantissa, int shift) {
  const int places = ((shift * 78'913) >> 18) + 1;  // log10(2) is 78,913 / 2^18.
  const std::uint64_t gap = kPowersOfTen[places];
  // Fixed point, with whole units in the high word.
  const UInt128 exact = UInt128{mantissa << (64 - shift)} * gap;
  const UInt128 half_gap = UInt128{std::uint64_t{1} << (63 - shift)} * gap;
  const auto whole = [](UInt128 units) { return static_cast<std::uint64_t>(units >> 64); };

  const std::uint64_t tens = whole(exact + half_gap) / 10 * 10;
  const std::uint64_t below_half = (std::uint64_t{1} << 63) - 1;
  const std::uint64_t nearest = whole(exact + below_half + (whole(exact) & 1));
  const bool tens_read_back = (UInt128{tens} << 64) + half_gap > exact;
  const std::uint64_t units =
      nearest + ((tens - nearest) * static_cast<std::uint64_t>(tens_read_back));
  return put_fraction(put_unsigned(out, mantissa >> shift), units * kPowersOfTen[19 - places]);
}

/// Writes `digits` with the point after `whole` of them, adding zeros on either side as needed.
char* put_with_point(char* out, std::string_view digits, int whole) {
  const auto count = static_cast<int>(digits.size());
  if (whole >= count) return std::fill_n(put(out, digits), whole - count, '0');
  if (whole <= 0) return put(std::fill_n(put(out, "0."), -whole, '0'), digits);
  return put(put(put(out, digits.substr(0, whole)), "."), digits.substr(whole));
}

[[gnu::noinline]] char* put_any_float(char* out, double magnitude) {
  if (std::isinf(magnitude)) return put(out, "inf");
  // "d.ddde+xx" or "de+xx". The fixed format would give large numbers all their exact digits.
  std::array<char, 32> text{};
  char* const start = text.data();
  char* const end =
      std::to_chars(start, start + text.size(), magnitude, std::chars_format::scientific).ptr;
  char* const mark = std::find(start, end, 'e');
  int exponent = 0;
  std::from_chars(mark + (mark[1] == '+' ? 2 : 1), end, exponent);
  return put_with_point(out, {start, std::remove(start, mark, '.')}, exponent + 1);
}

void append_escape(unsigned char byte, ByteWriter& out) {
  constexpr std::string_view kNamed = "\"\\\b\f\n\r\t";
  constexpr std::string_view kNames = "\"\\bfnrt";
  constexpr std::string_view kHex = "0123456789abcdef";
  out.append('\\');
  if (const std::size_t at = kNamed.find(static_cast<char>(byte)); at != std::string_view::npos) {
    out.append(kNames[at]);
    return;
  }
  out.append("u00");
  out.append(kHex[byte / 16]);
  out.append(kHex[byte % 16]);
}

void append_boxed(const Value& nested, JsonStyle style, int depth, ByteWriter& out) {
  json_text::Brackets brackets(nested.kind() == Kind::Map, style, depth, out);
  if (nested.kind() == Kind::Array) {
    for (const Value& item : nested.array()) {
      brackets.start_part();
      append_json(item, style, depth + 1, out);
    }
  } else {
    for (const auto& [key, item] : nested.map()) {
      brackets.start_part();
      json_text::append_key(key, style, out);
      append_json(item, style, depth + 1, out);
    }
  }
  brackets.close();
}

}  // namespace

char* print(char* out, bool value) { return put(out, value ? "true" : std::string_view("false")); }

char* print(char* out, std::int64_t value) {
  const auto bits = static_cast<std::uint64_t>(value);
  return put_unsigned(put_sign(out, value < 0), value < 0 ? 0 - bits : bits);
}

char* print(char* out, double value) {
  if (std::isnan(value)) return put(out, "NaN");
  out = put_sign(out, std::signbit(value));
  const double magnitude = std::fabs(value);
  // Of all decimals with up to 15 digits, at most one reads back as a given float.
  if (magnitude < 1e12) {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): the guess is checked.
    const auto thousandths = static_cast<std::int64_t>((magnitude * 1000) + 0.5);
    if (static_cast<double>(thousandths) / 1000 == magnitude) {
      const auto digits = static_cast<std::uint64_t>(thousandths);
      return put_short_fraction(put_unsigned(out, digits / 1000), digits % 1000);
    }
  }
  constexpr std::uint64_t kHiddenBit = std::uint64_t{1} << 52;
  const auto bits = std::bit_cast<std::uint64_t>(magnitude);
  const int shift = 1075 - static_cast<int>(bits >> 52);
  if (shift < 1 || shift > 63) return put_any_float(out, magnitude);
  return put_ordinary_float(out, (bits & (kHiddenBit - 1)) | kHiddenBit, shift);
}

char* print(char* out, Decimal value) {
  const auto bits = static_cast<UInt128>(value.coefficient());
  const UInt128 magnitude = value.coefficient() < 0 ? 0 - bits : bits;
  const auto low = static_cast<std::uint64_t>(magnitude);
  const int scale = value.scale();
  out = put_sign(out, value.coefficient() < 0);
  if (magnitude == low && scale >= 1 && scale <= 8) {
    out = put(put_unsigned(out, low / kPowersOfTen[scale]), '.', 1);
    const std::uint64_t digits = eight_digits(low % kPowersOfTen[scale]) | kEightZeros;
    return put(out, digits >> (8 * (8 - scale)), scale);
  }
  std::array<char, 48> text{};
  char* end = text.data();
  if (magnitude == low) {
    end = put_unsigned(end, low);
  } else {
    end = put_unsigned(end, static_cast<std::uint64_t>(magnitude / kPowersOfTen[19]));
    end = put_padded(end, static_cast<std::uint64_t>(magnitude % kPowersOfTen[19]), 19);
  }
  return put_with_point(out, {text.data(), end}, static_cast<int>(end - text.data()) - scale);
}

char* print(char* out, Date value) {
  const CivilDate date = to_civil(value);
  out = put_two_digits(put_two_digits(out, date.year / 100), date.year % 100);
  out = put_two_digits(put(out, '-', 1), date.month);
  return put_two_digits(put(out, '-', 1), date.day);
}

char* print(char* out, DateTime value) {
  const int offset = utc_offset(value);
  const DateTime local(value.seconds + offset, value.nanos);
  out = put(print(out, date_of(local)), 'T', 1);
  out = print_time(out, (second_of_day(local) * kNanosPerSecond) + local.nanos);
  if (value.zone == Zone::None) return out;
  if (value.zone == Zone::Utc) return put(out, 'Z', 1);
  const int size = std::abs(offset);
  out = put_two_digits(put(out, offset < 0 ? '-' : '+', 1), size / 3600);
  out = put_two_digits(put(out, ':', 1), size / 60 % 60);
  // Before standard time, an offset had seconds.
  return size % 60 == 0 ? out : put_two_digits(put(out, ':', 1), size % 60);
}

char* print_time(char* out, std::int64_t nanos) {
  const auto second = static_cast<int>(nanos / kNanosPerSecond);
  out = put_two_digits(out, second / 3600);
  out = put_two_digits(put(out, ':', 1), second / 60 % 60);
  out = put_two_digits(put(out, ':', 1), second % 60);
  const auto fraction = static_cast<std::uint64_t>(nanos % kNanosPerSecond);
  if (fraction == 0) return out;
  out = put_padded(put(out, '.', 1), fraction, 9);
  if (fraction % 1'000'000 == 0) return out - 6;
  return fraction % 1000 == 0 ? out - 3 : out;
}

char* print_duration(char* out, std::int64_t nanos) {
  const std::uint64_t size = nanos < 0 ? -static_cast<std::uint64_t>(nanos) : nanos;
  const auto seconds = static_cast<std::int64_t>(size / kNanosPerSecond);
  const std::uint64_t fraction = size % kNanosPerSecond;
  out = put(out, nanos < 0 ? "-PT" : "PT");
  if (seconds >= 3600) out = put(print(out, seconds / 3600), 'H', 1);
  if (seconds / 60 % 60 > 0) out = put(print(out, seconds / 60 % 60), 'M', 1);
  if (seconds % 60 == 0 && fraction == 0 && size > 0) return out;
  out = print(out, seconds % 60);
  if (fraction > 0) out = put_padded(put(out, '.', 1), fraction, 9);
  while (fraction > 0 && out[-1] == '0') --out;
  return put(out, 'S', 1);
}

char* print_hex(char* out, std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  for (const char byte : bytes) {
    *out++ = kDigits[static_cast<unsigned char>(byte) >> 4];
    *out++ = kDigits[byte & 0xF];
  }
  return out;
}

char* print_uuid(char* out, std::string_view bytes) {
  out = print_hex(out, bytes.substr(0, 4));
  for (const std::size_t first : {4, 6, 8})
    out = print_hex(put(out, '-', 1), bytes.substr(first, 2));
  return print_hex(put(out, '-', 1), bytes.substr(10));
}

std::string to_text(const Value& value) {
  if (const std::string* spelling = value.spelling()) return *spelling;
  std::array<char, kMaxScalarBytes> room;
  const auto printed = [&](auto scalar) {
    return std::string(room.data(), print(room.data(), scalar));
  };
  switch (value.kind()) {
    case Kind::Null: return {};
    case Kind::Bool: return printed(value.as<bool>());
    case Kind::Int: return printed(value.as<std::int64_t>());
    case Kind::Float: return printed(value.as<double>());
    case Kind::Decimal: return printed(value.as<Decimal>());
    case Kind::Date: return printed(value.as<Date>());
    case Kind::DateTime: return printed(value.as<DateTime>());
    case Kind::Time: return {room.data(), print_time(room.data(), value.as<std::int64_t>())};
    case Kind::Duration:
      return {room.data(), print_duration(room.data(), value.as<std::int64_t>())};
    case Kind::Uuid: return {room.data(), print_uuid(room.data(), value.as<std::string>())};
    case Kind::Binary: {
      std::string digits(2 * value.as<std::string>().size(), '\0');
      print_hex(digits.data(), value.as<std::string>());
      return digits;
    }
    case Kind::String: return value.as<std::string>();
    default: return to_json(value, {.has_non_finite = true});
  }
}

void append_csv_cell(std::string_view text, char delimiter, ByteWriter& out) {
  constexpr std::size_t kWidth = sizeof(SixteenBytes);
  // It is copied first, as the copy is padded.
  char* const copy = out.reserve(text.size());
  std::ranges::copy(text, copy);
  for (std::size_t at = 0; at < text.size(); at += kWidth) {
    const SixteenBytes bytes = load_sixteen(copy + at);
    const unsigned special = bits_of((bytes == static_cast<unsigned char>(delimiter)) |
                                     (bytes == '"') | (bytes == '\n') | (bytes == '\r'));
    if ((special & ((1U << std::min(text.size() - at, kWidth)) - 1)) != 0)
      return append_quoted_cell(text, out);
  }
  out.commit(copy + text.size());
}

void append_quoted_cell(std::string_view text, ByteWriter& out) {
  constexpr std::size_t kWidth = sizeof(SixteenBytes);
  out.append('"');
  // Each quote is doubled by copying the bytes from it on again, one place further.
  for (; text.size() >= 2 * kWidth; text.remove_prefix(kWidth)) {
    char* next = out.reserve(2 * kWidth);
    std::memcpy(next, text.data(), kWidth);
    for (unsigned quotes = bits_of(load_sixteen(text.data()) == '"'); quotes != 0;
         quotes &= quotes - 1) {
      const int at = std::countr_zero(quotes);
      std::memcpy(++next + at, text.data() + at, kWidth);
    }
    out.commit(next + kWidth);
  }
  char* next = out.reserve((2 * text.size()) + 1);
  for (const char byte : text) {
    next[0] = next[1] = byte;
    next += byte == '"' ? 2 : 1;
  }
  *next++ = '"';
  out.commit(next);
}

std::string take_csv_cell(std::string_view& line, char delimiter) {
  std::string text;
  std::size_t at = 0;
  for (bool quoted = false; at < line.size() && (quoted || line[at] != delimiter); ++at) {
    quoted ^= line[at] == '"';
    // Of two quotes in a row, the second opens again.
    if (line[at] != '"' || (quoted && at > 0)) text += line[at];
  }
  line.remove_prefix(std::min(at + 1, line.size()));
  return text;
}

char* print_json(char* out, double value) {
  const double magnitude = std::fabs(value);
  if (magnitude != 0 && (magnitude < 1e-5 || magnitude >= 1e16)) {
    // From "1e+20" and "1e-07" to "1e20" and "1e-7".
    char* end = std::to_chars(out, out + kMaxScalarBytes, value, std::chars_format::scientific).ptr;
    char* const sign = std::find(out, end, 'e') + 1;
    if (sign[1] == '0') end = std::copy(sign + 2, end, sign + 1);
    return *sign == '+' ? std::copy(sign + 1, end, sign) : end;
  }
  out = print(out, value);
  out[0] = '.';
  out[1] = '0';
  return out + (static_cast<double>(static_cast<std::int64_t>(value)) == value ? 2 : 0);
}

std::string_view non_finite_word(double value) {
  if (std::isnan(value)) return "NaN";
  return value < 0 ? "-Infinity" : "Infinity";
}

void append_json_escaped(std::string_view text, ByteWriter& out) {
  std::size_t done = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte >= ' ' && byte != '"' && byte != '\\') continue;
    out.append(text.substr(done, i - done));
    append_escape(byte, out);
    done = i + 1;
  }
  out.append(text.substr(done));
}

void append_json(const Value& value, JsonStyle style, int depth, ByteWriter& out) {
  if (value.kind() == Kind::Float && !std::isfinite(value.as<double>())) {
    return out.append(style.has_non_finite ? non_finite_word(value.as<double>()) : "null");
  }
  if (const std::string* spelling = value.spelling()) return out.append(*spelling);
  switch (value.kind()) {
    case Kind::Null: return out.append("null");
    case Kind::Bool: return out.append(value.as<bool>() ? "true" : "false");
    case Kind::Int:
      return out.commit(print(out.reserve(kMaxScalarBytes), value.as<std::int64_t>()));
    case Kind::Float:
      return out.commit(print_json(out.reserve(kMaxScalarBytes), value.as<double>()));
    case Kind::String: return json_text::append_string(value.as<std::string>(), out);
    case Kind::Array:
    case Kind::Map: return append_boxed(value, style, depth, out);
    default: return json_text::append_string(to_text(value), out);
  }
}

std::string to_json(const Value& value, JsonStyle style) {
  ByteWriter out;
  append_json(value, style, 0, out);
  return std::string(out.view());
}

}  // namespace headrace
