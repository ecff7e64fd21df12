// `upper` and `lower`, by Unicode's full mappings: one letter may become several.
#include <utf8proc.h>

#include "cxl/functions/overload.h"
#include "cxl/functions/topics.h"
#include "cxl/functions/utf8.h"

namespace headrace::cxl {
namespace {

void append(std::string& out, std::int32_t code) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  out.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data()));
}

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
        append(out, utf8proc_toupper(part));
      }
    } else {
      append(out, utf8proc_toupper(code));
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
      append(out, utf8proc_tolower(utf8::decode(character)));
    }
  }
}

using Bytes = std::uint8_t __attribute__((vector_size(16)));

/// Flips the case of the 26 letters from `first_letter`. Returns whether all bytes are ASCII.
bool flip_ascii(char* text, std::size_t size, std::uint8_t first_letter) {
  std::memset(text + size, 0, sizeof(Bytes));
  Bytes seen{};
  for (std::size_t at = 0; at < size; at += sizeof(Bytes)) {
    Bytes bytes;
    std::memcpy(&bytes, text + at, sizeof bytes);
    seen |= bytes;
    bytes ^= reinterpret_cast<Bytes>(bytes - first_letter < 26) & 0x20;
    std::memcpy(text + at, &bytes, sizeof bytes);
  }
  std::array<std::uint64_t, 2> words{};
  std::memcpy(words.data(), &seen, sizeof seen);
  return ((words[0] | words[1]) & 0x8080'8080'8080'8080) == 0;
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
      std::memcpy(next, text.data(), sizeof(Bytes));
      if (text.size() > sizeof(Bytes)) std::memcpy(next, text.data(), text.size());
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

constexpr auto kLetterCaseFunctions = std::to_array<Function>({
    {"upper", "Strings", "string.upper() -> string", "In capitals, by Unicode's rules.",
     R"("Straße".upper())", R"("STRASSE")",
     [](const CallSite& call) { return choose(call, {change_case('a', write_upper)}); }},
    {"lower", "Strings", "string.lower() -> string", "In small letters, by Unicode's rules.",
     R"("CAFÉ".lower())", R"("café")",
     [](const CallSite& call) { return choose(call, {change_case('A', write_lower)}); }},
});

}  // namespace

std::span<const Function> letter_case_functions() { return kLetterCaseFunctions; }

}  // namespace headrace::cxl
