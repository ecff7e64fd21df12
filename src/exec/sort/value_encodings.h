// The encodings of values in a packed row.
//
// An encoding writes a value that is not null, in at most `kMaxBytes` (text aside), and reads it
// back. Its first byte is never `kNullFirst` or `kNullLast`. An ordered encoding's bytes compare as
// the values do, or in reverse where `flip` is all ones, and none is the front of another. Any
// encoding may read and write a little past its end.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "base/buffer.h"
#include "column/column.h"
#include "exec/sort/packed_row.h"

namespace headrace::packing {

inline constexpr char kNullFirst = '\x00';
inline constexpr char kNullLast = '\xFF';
inline constexpr char kPresent = '\x80';

/// What the first byte of an Int says.
struct alignas(32) IntForm {
  std::uint64_t kept;
  std::uint64_t sign;
  std::size_t bytes;
  int shift;
};

/// By that byte's low five bits.
inline constexpr std::array<IntForm, 32> kIntForms = [] {
  std::array<IntForm, 32> forms{};
  for (int length = 0; length <= 8; ++length) {
    const int shift = (64 - (8 * length)) % 64;
    const std::uint64_t kept = length == 0 ? 0 : ~std::uint64_t{0} >> shift;
    forms[length] = {kept, 0, 1U + length, shift};
    forms[31 - length] = {kept, ~kept, 1U + length, shift};
  }
  return forms;
}();

/// Ordered: a byte for sign and length, then only the bytes that the number needs.
struct Int {
  using Type = std::int64_t;
  static constexpr std::size_t kMaxBytes = 9;

  [[gnu::always_inline]] static char* write(char* out, Type value, std::uint64_t flip) {
    const std::uint64_t bits = static_cast<std::uint64_t>(value) ^ flip;
    const auto sign = static_cast<std::uint64_t>(static_cast<Type>(bits) >> 63);
    // The width in bits comes from a float's exponent, as x86's `bsr` would make each value wait
    // for the one before. Rounding may add a byte, but never to a smaller number before a larger.
    const auto magnitude = static_cast<double>(static_cast<Type>(bits ^ sign)) + 0.5;
    const int length =
        static_cast<int>((std::bit_cast<std::uint64_t>(magnitude) >> 52) - 1015) >> 3;
    *out = static_cast<char>((0x80 + length) ^ sign);
    store_bytes(out + 1, std::byteswap(std::rotr(bits, 8 * length)));
    return out + 1 + length;
  }
  static const char* read(const char* in, Type& value, std::uint64_t flip) {
    const IntForm& form = kIntForms[static_cast<std::uint8_t>(*in) % kIntForms.size()];
    const std::uint64_t word = std::byteswap(load_bytes<std::uint64_t>(in + 1));
    value = static_cast<Type>((((word >> form.shift) & form.kept) | form.sign) ^ flip);
    return in + form.bytes;
  }
};

/// Ordered: a bool or a date, as an Int.
template <class T, class Bits>
struct Small {
  using Type = T;
  static constexpr std::size_t kMaxBytes = 1 + sizeof(T);

  static char* write(char* out, T value, std::uint64_t flip) {
    return Int::write(out, std::bit_cast<Bits>(value), flip);
  }
  static const char* read(const char* in, T& value, std::uint64_t flip) {
    std::int64_t number = 0;
    in = Int::read(in, number, flip);
    value = std::bit_cast<T>(static_cast<Bits>(number));
    return in;
  }
};
using Bool = Small<bool, std::uint8_t>;
using Day = Small<Date, std::int32_t>;

/// Ordered. It drops the zone, which `InstantZone` then brings back.
struct InstantKey {
  using Type = DateTime;
  static constexpr std::size_t kMaxBytes = 2 * Int::kMaxBytes;

  static char* write(char* out, Type value, std::uint64_t flip) {
    return Int::write(Int::write(out, value.seconds, flip), value.nanos, flip);
  }
  static const char* read(const char* in, Type& value, std::uint64_t flip) {
    std::int64_t seconds = 0;
    std::int64_t nanos = 0;
    in = Int::read(Int::read(in, seconds, flip), nanos, flip);
    value = {seconds, nanos};
    return in;
  }
};

struct InstantZone {
  using Type = DateTime;
  static constexpr std::size_t kMaxBytes = 1 + sizeof(Zone);

  static char* write(char* out, Type value, std::uint64_t /*flip*/) {
    if (value.zone == Zone::None) return store_bytes(out, '-');
    return store_bytes(store_bytes(out, 'Z'), value.zone);
  }
  static const char* read(const char* in, Type& value, std::uint64_t /*flip*/) {
    if (*in == '-') return in + 1;
    value.zone = load_bytes<Zone>(in + 1);
    return in + kMaxBytes;
  }
};

/// The zone stands above the nanoseconds, so that a time without one takes no more room.
struct Instant {
  using Type = DateTime;
  static constexpr std::size_t kMaxBytes = 2 * Int::kMaxBytes;

  static char* write(char* out, Type value, std::uint64_t /*flip*/) {
    const std::uint64_t rest = (static_cast<std::uint64_t>(value.zone) << 32) | value.nanos;
    return Int::write(Int::write(out, value.seconds, 0), static_cast<std::int64_t>(rest), 0);
  }
  static const char* read(const char* in, Type& value, std::uint64_t /*flip*/) {
    std::int64_t seconds = 0;
    std::int64_t rest = 0;
    in = Int::read(Int::read(in, seconds, 0), rest, 0);
    value = {seconds, rest & 0xFFFF'FFFF,
             static_cast<Zone>(static_cast<std::uint64_t>(rest) >> 32)};
    return in;
  }
};

/// Ordered. It makes all NaNs one and drops the sign of zero, which `FloatSign` then brings back.
struct FloatKey {
  using Type = double;
  static constexpr std::size_t kMaxBytes = 9;
  static constexpr std::uint64_t kSign = std::uint64_t{1} << 63;

  static char* write(char* out, Type value, std::uint64_t flip) {
    const double plain = std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value + 0.0;
    const auto bits = std::bit_cast<std::uint64_t>(plain);
    *out = kPresent;
    return store_bytes(out + 1, std::byteswap((bits < kSign ? bits | kSign : ~bits) ^ flip));
  }
  static const char* read(const char* in, Type& value, std::uint64_t flip) {
    const std::uint64_t bits = std::byteswap(load_bytes<std::uint64_t>(in + 1)) ^ flip;
    value = std::bit_cast<double>(bits < kSign ? ~bits : bits ^ kSign);
    return in + kMaxBytes;
  }
};

struct FloatSign {
  using Type = double;
  static constexpr std::size_t kMaxBytes = 1;

  static char* write(char* out, Type value, std::uint64_t /*flip*/) {
    *out = std::signbit(value) ? '-' : '+';
    return out + 1;
  }
  static const char* read(const char* in, Type& value, std::uint64_t /*flip*/) {
    value = std::copysign(value, *in == '-' ? -1.0 : 1.0);
    return in + 1;
  }
};

struct Float {
  using Type = double;
  static constexpr std::size_t kMaxBytes = 9;

  static char* write(char* out, Type value, std::uint64_t /*flip*/) {
    return store_bytes(store_bytes(out, kPresent), value);
  }
  static const char* read(const char* in, Type& value, std::uint64_t /*flip*/) {
    value = load_bytes<double>(in + 1);
    return in + kMaxBytes;
  }
};

/// Ordered: sign and magnitude, then the digits, padded to 38. The scale is lost, so reading only
/// skips it.
struct DecimalKey {
  using Type = Decimal;
  static constexpr std::size_t kMaxBytes = 17;

  static char* write(char* out, Type value, std::uint64_t flip);
  static const char* read(const char* in, Type& /*value*/, std::uint64_t /*flip*/) {
    return in + kMaxBytes;
  }
};

struct ScaledDecimal {
  using Type = Decimal;
  static constexpr std::size_t kMaxBytes = 3 * Int::kMaxBytes;

  static char* write(char* out, Type value, std::uint64_t /*flip*/) {
    out = Int::write(out, value.scale(), 0);
    out = Int::write(out, static_cast<std::int64_t>(value.coefficient() >> 64), 0);
    return Int::write(out, static_cast<std::int64_t>(value.coefficient()), 0);
  }
  static const char* read(const char* in, Type& value, std::uint64_t /*flip*/) {
    std::int64_t scale = 0;
    std::int64_t high = 0;
    std::int64_t low = 0;
    in = Int::read(Int::read(Int::read(in, scale, 0), high, 0), low, 0);
    value =
        Decimal((Int128{high} << 64) | static_cast<std::uint64_t>(low), static_cast<int>(scale));
    return in;
  }
};

/// Ordered: the bytes and a closing 0. Bytes 0 and 1 are escaped as 1 1 and 1 2.
struct TextKey {
  using Type = Text;
  static constexpr std::size_t kMaxBytes = 2;
  static constexpr std::size_t kBytesPerTextByte = 2;

  static char* write(char* out, Text text, std::uint64_t flip) {
    *out++ = kPresent;
    for (std::size_t done = 0; done < text.size(); done += 8) {
      const auto word = load_bytes<std::uint64_t>(text.data() + done);
      const std::size_t plain = plain_bytes(word);
      if (plain < 8 && done + plain < text.size()) return write_escaped(out, text, flip);
      store_bytes(out + done, word ^ flip);
    }
    return store_bytes(out + text.size(), static_cast<char>(flip));
  }
  /// Text that stands in the row as it is stays there. Other text goes to `arena`.
  static const char* read(const char* in, Text& text, std::uint64_t flip, TextArena& arena) {
    ++in;
    if (flip != 0) return read_escaped(in, text, flip, arena);
    std::size_t size = 0;
    for (std::size_t plain = 8; plain == 8; size += plain) {
      plain = plain_bytes(load_bytes<std::uint64_t>(in + size));
    }
    if (in[size] != 0) return read_escaped(in, text, flip, arena);
    text = {in, size};
    return in + size + 1;
  }

  /// The bytes after the first, one by one. `text` needs no padding.
  static char* write_escaped(char* out, std::string_view text, std::uint64_t flip);

 private:
  /// How many of a word's bytes come before the first 0 or 1.
  static std::size_t plain_bytes(std::uint64_t word) {
    return std::countr_zero((word - 0x0202'0202'0202'0202) & ~word & 0x8080'8080'8080'8080) / 8;
  }
  static const char* read_escaped(const char* in, Text& text, std::uint64_t flip, TextArena& arena);
};

/// The length, then the bytes.
struct SizedText {
  using Type = Text;
  static constexpr std::size_t kMaxBytes = 5;
  static constexpr std::size_t kBytesPerTextByte = 1;
  static constexpr std::uint8_t kLong = 0xFE;

  static char* write(char* out, Text text, std::uint64_t /*flip*/) {
    if (text.size() + 1 < kLong) {
      *out++ = static_cast<char>(text.size() + 1);
    } else {
      out = store_bytes(store_bytes(out, kLong), static_cast<std::uint32_t>(text.size()));
    }
    return copy_padded(out, text.data(), text.size());
  }
  static const char* read(const char* in, Text& text, std::uint64_t /*flip*/,
                          TextArena& /*arena*/) {
    const auto first = static_cast<std::uint8_t>(*in);
    text = first < kLong ? Text(in + 1, first - 1U)
                         : Text(in + kMaxBytes, load_bytes<std::uint32_t>(in + 1));
    return text.data() + text.size();
  }
};

/// For boxed or nested values: a Binary column with the same nulls, whose bytes are ordered as
/// `compare` orders the values. So they are the same for equal values, and only for those.
Column ordered_bytes(const Column& column);

}  // namespace headrace::packing
