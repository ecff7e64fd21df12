#include "cxl/functions/letter_case.h"

#include <utf8proc.h>

#include <algorithm>

#include "base/sixteen_bytes.h"
#include "cxl/functions/utf8.h"

namespace headrace::cxl {
namespace {

void write_upper(Text text, std::string& out) {
  while (!text.empty()) {
    const Text character = utf8::first(text);
    text.remove_prefix(character.size());
    const std::int32_t code = utf8::decode(character);
    // The letters whose capital is several letters, such as ß, are those that fold to several.
    std::array<std::int32_t, 4> folded{};
    const auto count =
        utf8proc_decompose_char(code, folded.data(), folded.size(), UTF8PROC_CASEFOLD, nullptr);
    if (count > 1 && utf8proc_category(code) != UTF8PROC_CATEGORY_LU) {
      for (const std::int32_t part : std::span(folded).first(count)) {
        utf8::append(out, utf8proc_toupper(part));
      }
    } else {
      utf8::append(out, utf8proc_toupper(code));
    }
  }
}

/// Whether the nearest letter at one end of `text` has a case, looking past marks and apostrophes.
bool has_cased_letter(Text text, bool at_end) {
  while (!text.empty()) {
    const Text character = at_end ? utf8::last(text) : utf8::first(text);
    const std::int32_t code = utf8::decode(character);
    const bool ignorable = utf8proc_category(code) == UTF8PROC_CATEGORY_MN || character == "'" ||
                           character == "’" || character == "." || character == ":";
    if (!ignorable) return utf8proc_toupper(code) != utf8proc_tolower(code);
    text = text.substr(at_end ? 0 : character.size(), text.size() - character.size());
  }
  return false;
}

void write_lower(Text text, std::string& out) {
  for (std::size_t at = 0; at < text.size();) {
    const Text before = text.substr(0, at);
    const Text character = utf8::first(text.substr(at));
    at += character.size();
    if (character == "İ") {
      out += "i\u0307";
    } else if (character == "Σ" && has_cased_letter(before, true) &&
               !has_cased_letter(text.substr(at), false)) {
      out += "ς";
    } else {
      utf8::append(out, utf8proc_tolower(utf8::decode(character)));
    }
  }
}

/// Near to Unicode's Alphabetic property, which has the vowel signs of many scripts but no accents.
bool is_alphabetic(std::int32_t code) {
  constexpr std::int32_t kLastAccent = 0x36F;
  const utf8proc_category_t category = utf8proc_category(code);
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) ||
         category == UTF8PROC_CATEGORY_NL || category == UTF8PROC_CATEGORY_MC ||
         (category == UTF8PROC_CATEGORY_MN && code > kLastAccent);
}

class TitleCase {
 public:
  Text operator()(TextArena& arena, Text text) {
    lowered_.clear();
    result_.clear();
    write_lower(text, lowered_);
    bool starts_word = true;
    for (Text rest = lowered_; !rest.empty();) {
      const Text character = utf8::first(rest);
      rest.remove_prefix(character.size());
      if (starts_word) {
        write_upper(character, result_);
      } else {
        result_ += character;
      }
      starts_word = !is_alphabetic(utf8::decode(character));
    }
    return arena.copy(result_);
  }

 private:
  std::string lowered_;
  std::string result_;
};

/// Flips the case of the 26 letters from `first_letter`. Returns whether all bytes are ASCII.
bool flip_ascii(char* text, std::size_t size, std::uint8_t first_letter) {
  std::memset(text + size, 0, sizeof(SixteenBytes));
  SixteenBytes seen{};
  for (std::size_t at = 0; at < size; at += sizeof(SixteenBytes)) {
    SixteenBytes bytes = load_sixteen(text + at);
    seen |= bytes;
    bytes ^= std::bit_cast<SixteenBytes>(bytes - first_letter < 26) & 0x20;
    std::memcpy(text + at, &bytes, sizeof bytes);
  }
  return bits_of(seen >= 0x80) == 0;
}

/// Packs the batch's text and converts it as one ASCII string, then does the other rows again.
Overload change_case(std::uint8_t first_letter, void (*write)(Text, std::string&)) {
  const auto kernel = [=](std::span<const Column> args, RowFailures&) {
    const std::span<const Text> texts = args[0].values<Text>();
    Column result = Column::allocate(Kind::String, texts.size());
    result.add_nulls_of(args[0]);
    const std::span<Text> changed = result.mutable_values<Text>();

    std::size_t total = 0;
    for (const Text text : texts) total += text.size();
    char* const packed = result.arena().allocate(total);
    char* next = packed;
    for (std::size_t row = 0; row < texts.size(); ++row) {
      const Text text = texts[row];
      std::memcpy(next, text.data(), sizeof(SixteenBytes));
      if (text.size() > sizeof(SixteenBytes)) std::memcpy(next, text.data(), text.size());
      changed[row] = {next, text.size()};
      next += text.size();
    }
    if (flip_ascii(packed, total, first_letter)) return result;

    std::string scratch;
    for (std::size_t row = 0; row < texts.size(); ++row) {
      if (utf8::is_ascii(texts[row])) continue;
      scratch.clear();
      write(texts[row], scratch);
      changed[row] = result.arena().copy(scratch);
    }
    return result;
  };
  return {{Kind::String}, {Kind::String}, false, kernel};
}

}  // namespace

BoundFunction bind_upper(const CallSite& call) {
  return choose(call, {change_case('a', write_upper)});
}

BoundFunction bind_lower(const CallSite& call) {
  return choose(call, {change_case('A', write_lower)});
}

BoundFunction bind_title(const CallSite& call) { return choose(call, {each_row(TitleCase())}); }

}  // namespace headrace::cxl
