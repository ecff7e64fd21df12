#include "format/encoding.h"

#include <iconv.h>
#include <simdutf.h>
#include <uchardet/uchardet.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cstdint>
#include <optional>
#include <utility>

#include "base/strings.h"
#include "base/utf8.h"
#include "format/adaptation.h"

namespace headrace {
namespace {

constexpr char kNeverInUtf8 = '\xFF';

/// The commonest encodings of one byte, which all threads convert. iconv converts the others.
enum class Encoding : std::uint8_t { Latin1, Windows1252 };

/// Where Windows-1252 differs from ISO-8859-1, from 0x80 on. Its five gaps stay as they are there.
constexpr std::array<char16_t, 32> kWindowsBlock = {
    0x20AC, 0x0081, 0x201A, 0x0192, 0x201E, 0x2026, 0x2020, 0x2021, 0x02C6, 0x2030, 0x0160,
    0x2039, 0x0152, 0x008D, 0x017D, 0x008F, 0x0090, 0x2018, 0x2019, 0x201C, 0x201D, 0x2022,
    0x2013, 0x2014, 0x02DC, 0x2122, 0x0161, 0x203A, 0x0153, 0x009D, 0x017E, 0x0178};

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

class Iconv {
 public:
  Iconv(const char* to, const char* from) : state_(iconv_open(to, from)) {}
  Iconv(const Iconv&) = delete;
  Iconv& operator=(const Iconv&) = delete;
  ~Iconv() {
    if (is_open()) iconv_close(state_);
  }

  bool is_open() const { return reinterpret_cast<std::intptr_t>(state_) != -1; }

  /// Moves what it can from `input` to `output`, and returns iconv's `errno`, or 0. Without input
  /// it gives out a character that it has held back.
  int convert(std::string_view& input, ByteWriter& output) {
    constexpr std::size_t kRoom = std::size_t{64} << 10;
    char* in = const_cast<char*>(input.data());
    std::size_t in_left = input.size();
    char* out = output.reserve(kRoom);
    std::size_t out_left = kRoom;
    const std::size_t done =
        iconv(state_, input.empty() ? nullptr : &in, &in_left, &out, &out_left);
    const int fault = done == static_cast<std::size_t>(-1) ? errno : 0;
    input.remove_prefix(input.size() - in_left);
    output.commit(out);
    has_replaced_ |= fault == 0 && done > 0;
    return fault;
  }

  /// Whether a character has been given as a similar one since the last call.
  bool has_replaced() { return std::exchange(has_replaced_, false); }

 private:
  iconv_t state_;
  bool has_replaced_ = false;
};

class ToUtf8 final : public Converter {
 public:
  explicit ToUtf8(const std::string& encoding)
      : iconv_("UTF-8", encoding.c_str()), unit_(unit_bytes(encoding)) {
    HEADRACE_CHECK(iconv_.is_open());
  }

  void convert(std::string_view& input, std::span<char>& output) override {
    if (ready_.empty()) decode(std::exchange(input, {}));
    const std::size_t size = ready_.copy(output.data(), output.size());
    ready_.remove_prefix(size);
    output = output.subspan(size);
  }

 private:
  /// Keeps back a character that `input` does not finish, unless that is empty.
  void decode(std::string_view input) {
    unfinished_ += input;
    std::string_view left = unfinished_;
    text_.clear();
    while (!left.empty()) {
      const int fault = iconv_.convert(left, text_);
      if (fault == EINVAL && !input.empty()) break;
      if (fault == 0 || fault == E2BIG) continue;
      text_.append(kNeverInUtf8);
      left.remove_prefix(std::min(unit_, left.size()));
    }
    if (input.empty()) iconv_.convert(left, text_);
    unfinished_.erase(0, unfinished_.size() - left.size());
    ready_ = text_.view();
  }

  Iconv iconv_;
  std::size_t unit_;  // Reading goes on by this much after a bad unit.
  std::string unfinished_;
  ByteWriter text_;
  std::string_view ready_;
};

/// In lower case and without dashes, so that `latin-1` is `LATIN1`.
std::string bare_name(std::string_view encoding) {
  std::string name = lower_case(encoding);
  std::erase_if(name, [](char letter) { return letter == '-' || letter == '_'; });
  return name;
}

std::optional<Encoding> single_byte_encoding(std::string_view bare) {
  if (bare == "iso88591" || bare == "latin1") return Encoding::Latin1;
  if (bare == "windows1252" || bare == "cp1252") return Encoding::Windows1252;
  return std::nullopt;
}

/// Without a mark, these leave the order of bytes open.
bool needs_mark(std::string_view bare) {
  return bare == "utf16" || bare == "utf32" || bare == "ucs2" || bare == "ucs4";
}

/// Text in units of two bytes or more passes for UTF-8, with a zero byte beside each letter.
void check_needs_no_mark(std::string_view start, std::string_view bare, std::string_view file) {
  const bool has_zero = bare.empty() && start.substr(0, 2).contains('\0');
  if (!has_zero && (start.empty() || !needs_mark(bare))) return;
  file_error(file,
             formatted("has no byte order mark, and {}",
                       has_zero ? "is not text in UTF-8: it starts with a zero byte"
                                : "its `encoding` leaves the order of bytes open"),
             "E522")
      .help("set the Source's `encoding` to a name with the order, such as `utf-16le`")
      .raise();
}

constexpr std::size_t kGuessBytes = std::size_t{1} << 20;

/// Up to a window of text, from the start of the first line beyond ASCII. Empty if there is none.
std::string_view first_beyond_ascii(ByteSource& bytes, std::uint64_t max_bytes) {
  for (std::uint64_t read = 0; read < max_bytes; read += kGuessBytes) {
    const std::string_view text = bytes.peek(kGuessBytes);
    if (text.empty()) break;
    const std::size_t ascii = simdutf::validate_ascii_with_errors(text.data(), text.size()).count;
    if (ascii == text.size()) {
      bytes.skip(ascii);
      continue;
    }
    bytes.skip(text.find_last_of("\r\n", ascii) + 1);
    return bytes.peek(kGuessBytes);
  }
  return {};
}

std::string ask_uchardet(std::string_view text) {
  const std::unique_ptr<uchardet, decltype(&uchardet_delete)> detector(uchardet_new(),
                                                                       uchardet_delete);
  if (uchardet_handle_data(detector.get(), text.data(), text.size()) != 0) return {};
  uchardet_data_end(detector.get());
  return uchardet_get_charset(detector.get());
}

}  // namespace

bool is_utf8(std::string_view bytes) { return simdutf::validate_utf8(bytes.data(), bytes.size()); }

bool is_ascii(std::string_view bytes) {
  return simdutf::validate_ascii(bytes.data(), bytes.size());
}

std::string_view without_partial_character(std::string_view text) {
  return text.substr(0, simdutf::trim_partial_utf8(text.data(), text.size()));
}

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

bool is_known_encoding(const std::string& name) {
  const std::string bare = bare_name(name);
  if (bare == "utf8" || needs_mark(bare) || single_byte_encoding(bare)) return true;
  // These depend on the locale, and a suffix such as `//IGNORE` would drop characters.
  if (bare.empty() || bare == "char" || bare == "wchart" || name.contains('/')) return false;
  return Iconv("UTF-8", name.c_str()).is_open();
}

std::string iconv_name(const std::string& encoding) {
  const std::string bare = bare_name(encoding);
  if (bare.empty() || bare == "utf8") return {};
  if (const std::optional<Encoding> single = single_byte_encoding(bare))
    return *single == Encoding::Latin1 ? "ISO-8859-1" : "windows-1252";
  return needs_mark(bare.substr(0, bare.size() - 2)) && bare.ends_with("le")
             ? formatted("{}-{}LE", bare.starts_with("utf") ? "UTF" : "UCS",
                         bare.substr(3, bare.size() - 5))
             : encoding;
}

bool leaves_byte_order_open(const std::string& encoding) { return needs_mark(bare_name(encoding)); }

std::size_t unit_bytes(const std::string& encoding) {
  Iconv encoder(encoding.c_str(), "UTF-8");
  ByteWriter bytes;
  // Only the first letter may come with a mark or a shift.
  for (std::string_view letter : {"a", "a"}) {
    bytes.clear();
    if (encoder.is_open()) encoder.convert(letter, bytes);
  }
  return std::max<std::size_t>(bytes.size(), 1);
}

struct Transcoder::State : Iconv {
  using Iconv::Iconv;
};

Transcoder::Transcoder(const std::string& to, const std::string& from)
    : state_(std::make_unique<State>(to.c_str(), from.c_str())) {
  HEADRACE_CHECK(state_->is_open());
}
Transcoder::Transcoder(Transcoder&& other) noexcept = default;
Transcoder::~Transcoder() = default;

bool Transcoder::convert(std::string_view text, ByteWriter& out) {
  int fault = 0;
  while (!text.empty() && (fault == 0 || fault == E2BIG)) fault = state_->convert(text, out);
  // This also returns to the first shift state.
  std::string_view end;
  state_->convert(end, out);
  return !state_->has_replaced() && fault == 0;
}

std::string_view marked_encoding(std::string_view start) {
  using namespace std::string_view_literals;
  // The mark of UTF-32LE starts with that of UTF-16LE.
  constexpr std::pair<std::string_view, std::string_view> kMarks[] = {
      {"\xEF\xBB\xBF", "UTF-8"},
      {"\xFF\xFE\0\0"sv, "UTF-32LE"},
      {"\0\0\xFE\xFF"sv, "UTF-32BE"},
      {"\xFF\xFE", "UTF-16LE"},
      {"\xFE\xFF", "UTF-16BE"}};
  for (const auto& [mark, name] : kMarks) {
    if (start.starts_with(mark)) return name;
  }
  return {};
}

std::unique_ptr<ByteSource> decoded(std::unique_ptr<ByteSource> bytes, const std::string& encoding,
                                    std::string_view file_name) {
  constexpr std::string_view kMarkInUtf8 = "\xEF\xBB\xBF";
  const std::string_view start = bytes->peek(kFirstLook);
  const std::string marked(marked_encoding(start));
  const std::string& name = marked.empty() ? encoding : marked;
  const std::string bare = bare_name(name);
  check_needs_no_mark(start, bare, file_name);
  if (const std::optional<Encoding> single = single_byte_encoding(bare)) {
    return std::make_unique<SingleByteText>(std::move(bytes), *single);
  }
  if (!start.empty() && !bare.empty() && bare != "utf8") {
    bytes = converted(std::move(bytes), std::make_unique<ToUtf8>(name));
  }
  if (bytes->peek(kFirstLook).starts_with(kMarkInUtf8)) bytes->skip(kMarkInUtf8.size());
  return bytes;
}

std::unique_ptr<ByteSource> in_utf8(std::unique_ptr<ByteSource> bytes,
                                    const std::string& encoding) {
  if (encoding.empty()) return bytes;
  return converted(std::move(bytes), std::make_unique<ToUtf8>(encoding));
}

std::string decoded_text(std::string_view bytes, const std::string& encoding,
                         std::string_view file_name) {
  const auto stream = [&bytes](char* into, std::size_t most) {
    const std::size_t size = bytes.copy(into, most);
    bytes.remove_prefix(size);
    return size;
  };
  const std::unique_ptr<ByteSource> source = decoded(sequential_bytes(stream), encoding, file_name);
  std::string text;
  for (std::string_view part; !(part = source->peek(kFirstLook)).empty();) {
    text += part;
    source->skip(part.size());
  }
  return text;
}

EncodingGuess guess_encoding(const InputFile& file, std::uint64_t max_bytes) {
  const std::unique_ptr<ByteSource> bytes = open_bytes(file);
  if (!marked_encoding(bytes->peek(kFirstLook)).empty()) return {};
  const std::string_view text = first_beyond_ascii(*bytes, max_bytes);
  std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  if (line.size() == kGuessBytes) line = without_partial_character(line);
  if (is_utf8(line)) return {};
  const std::string name = ask_uchardet(text);
  if (!is_known_encoding(name) || name == "UTF-8" || name == "ASCII") return {};
  return {name, printable(decoded_text(line, name, file.name))};
}

}  // namespace headrace
