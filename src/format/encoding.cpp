#include "format/encoding.h"

#include <simdutf.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/strings.h"

namespace headrace {
namespace {

constexpr char kNeverInUtf8 = '\xFF';

/// Where Windows-1252 differs from ISO-8859-1, from 0x80 on. Its five gaps stay as they are there.
constexpr std::array<char16_t, 32> kWindowsBlock = {
    0x20AC, 0x0081, 0x201A, 0x0192, 0x201E, 0x2026, 0x2020, 0x2021, 0x02C6, 0x2030, 0x0160,
    0x2039, 0x0152, 0x008D, 0x017D, 0x008F, 0x0090, 0x2018, 0x2019, 0x201C, 0x201D, 0x2022,
    0x2013, 0x2014, 0x02DC, 0x2122, 0x0161, 0x203A, 0x0153, 0x009D, 0x017E, 0x0178};

bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

/// Writes at most three bytes for each, and returns their end.
char* widen(std::string_view bytes, Encoding encoding, char* out) {
  const auto differs = [](char byte) { return (byte & 0xE0) == 0x80; };
  while (true) {
    const std::size_t alike = encoding == Encoding::Latin1
                                  ? bytes.size()
                                  : std::ranges::find_if(bytes, differs) - bytes.begin();
    out += simdutf::convert_latin1_to_utf8(bytes.data(), alike, out);
    if (alike == bytes.size()) return out;
    out += simdutf::convert_valid_utf16_to_utf8(&kWindowsBlock[bytes[alike] & 0x1F], 1, out);
    bytes.remove_prefix(alike + 1);
  }
}

Chunk widen(Chunk chunk, Encoding encoding) {
  const std::string_view bytes = chunk.text();
  const std::size_t high =
      simdutf::utf8_length_from_latin1(bytes.data(), bytes.size()) - bytes.size();
  if (high == 0) return chunk;
  Chunk wide(chunk.begin, bytes.size() + (2 * high));
  wide.end = widen(bytes, encoding, wide.buffer.data() + wide.begin) - wide.buffer.data();
  return wide;
}

/// With one byte for each character, text can be converted in any parts, and so on all threads.
class SingleByteText final : public ByteSource {
 public:
  SingleByteText(std::unique_ptr<ByteSource> bytes, Encoding encoding)
      : bytes_(std::move(bytes)), encoding_(encoding) {}

  std::string_view peek(std::size_t bytes) override {
    const std::string_view written = bytes_->peek(bytes + 1);
    buffer_ = Buffer((3 * written.size()) + 1);
    peeked_ = {buffer_.data(), widen(written, encoding_, buffer_.data())};
    return peeked_.substr(within_, bytes);
  }

  void skip(std::size_t bytes) override {
    std::size_t whole = within_ + bytes;
    for (within_ = 0; whole < peeked_.size() && continues_character(peeked_[whole]); --whole) {
      ++within_;
    }
    bytes_->skip(whole - std::ranges::count_if(peeked_.substr(0, whole), continues_character));
    peeked_.remove_prefix(whole);
  }

  PendingChunk next_chunk(std::size_t bytes, std::size_t headroom) override {
    PendingChunk pending = bytes_->next_chunk(bytes, headroom);
    pending.load = [load = std::move(pending.load), encoding = encoding_,
                    skipped = std::exchange(within_, 0)]() mutable {
      Chunk chunk = widen(load(), encoding);
      chunk.begin += skipped;
      return chunk;
    };
    return pending;
  }

  std::uint64_t position() const override { return bytes_->position(); }

 private:
  std::unique_ptr<ByteSource> bytes_;
  Encoding encoding_;
  Buffer buffer_;
  std::string_view peeked_;
  std::size_t within_ = 0;  // How much of its first character has been skipped.
};

class FromUtf16 final : public Converter {
 public:
  explicit FromUtf16(bool big_endian) : big_endian_(big_endian) {}

  void convert(std::string_view& input, std::span<char>& output) override {
    if (ready_.empty()) decode(std::exchange(input, {}));
    const std::size_t size = ready_.copy(output.data(), output.size());
    ready_.remove_prefix(size);
    output = output.subspan(size);
  }

 private:
  /// Keeps back a character that `input` does not finish, unless that is empty.
  void decode(std::string_view input) {
    units_.append(input);
    const std::span<char16_t> units(reinterpret_cast<char16_t*>(units_.reserve(0) - units_.size()),
                                    units_.size() / 2);
    std::size_t count = units.size();
    const auto opens_pair = [&](char16_t unit) {
      return ((big_endian_ ? std::byteswap(unit) : unit) & 0xFC00) == 0xD800;
    };
    if (!input.empty() && count > 0 && opens_pair(units.back())) --count;
    if (big_endian_) simdutf::change_endianness_utf16(units.data(), count, units.data());

    text_.clear();
    char* out = text_.reserve((3 * count) + 1);
    for (std::size_t at = 0; at < count; ++at) {
      const std::size_t valid = simdutf::validate_utf16_with_errors(&units[at], count - at).count;
      out += simdutf::convert_valid_utf16_to_utf8(&units[at], valid, out);
      at += valid;
      if (at < count) *out++ = kNeverInUtf8;
    }
    const std::string rest(units_.view().substr(2 * count));
    units_.clear();
    if (!input.empty()) units_.append(rest);
    if (input.empty() && !rest.empty()) *out++ = kNeverInUtf8;
    text_.commit(out);
    ready_ = text_.view();
  }

  bool big_endian_;
  ByteWriter units_;
  ByteWriter text_;
  std::string_view ready_;
};

/// Without a mark, its first two characters must have the zero byte that no other text has.
bool starts_utf16(std::string_view start, bool big_endian) {
  if (start.starts_with(big_endian ? "\xFE\xFF" : "\xFF\xFE")) return true;
  const auto is_narrow = [&](std::size_t at) {
    return (start[at] == '\0') == big_endian && (start[at + 1] == '\0') != big_endian;
  };
  return start.size() >= 4 && is_narrow(0) && is_narrow(2);
}

}  // namespace

bool is_utf8(std::string_view bytes) { return simdutf::validate_utf8(bytes.data(), bytes.size()); }

std::string with_bad_bytes_escaped(std::string_view bytes) {
  std::string text;
  while (true) {
    const simdutf::result valid = simdutf::validate_utf8_with_errors(bytes.data(), bytes.size());
    text += bytes.substr(0, valid.count);
    if (valid.error == simdutf::SUCCESS) return text;
    text += formatted("\\x{:02x}", static_cast<unsigned char>(bytes[valid.count]));
    bytes.remove_prefix(valid.count + 1);
  }
}

DecodedText decoded(std::unique_ptr<ByteSource> bytes, std::optional<Encoding> encoding) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const std::string_view start = bytes->peek(kFirstLook);
  const bool big_endian = starts_utf16(start, true);
  const Encoding found = encoding.value_or(
      big_endian || starts_utf16(start, false) ? Encoding::Utf16 : Encoding::Utf8);
  if (found == Encoding::Utf16) {
    bytes = converted(std::move(bytes), std::make_unique<FromUtf16>(big_endian));
  }
  if (bytes->peek(kFirstLook).starts_with(kByteOrderMark)) bytes->skip(kByteOrderMark.size());
  if (found == Encoding::Latin1 || found == Encoding::Windows1252) {
    bytes = std::make_unique<SingleByteText>(std::move(bytes), found);
  }
  return {std::move(bytes), found};
}

}  // namespace headrace
