// Functions that take a string as a sequence of code points.

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <new>
#include <numeric>
#include <unordered_map>

#include "cxl/functions/overload.h"
#include "cxl/functions/utf8.h"

namespace headrace::cxl {
namespace {

std::int64_t code_point(Text text) { return text.empty() ? 0 : utf8::decode(utf8::first(text)); }

Checked<Text> to_char(TextArena& arena, std::int64_t code) {
  if (code != static_cast<std::int32_t>(code) ||
      !utf8proc_codepoint_valid(static_cast<std::int32_t>(code)))
    return failure("{} is not the code point of a character", code);
  std::string character;
  utf8::append(character, static_cast<std::int32_t>(code));
  return arena.copy(character);
}

Text strip_accents(TextArena& arena, Text text) {
  if (utf8::is_ascii(text)) return text;
  utf8proc_uint8_t* stripped = nullptr;
  const utf8proc_ssize_t size = utf8proc_map(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &stripped,
      static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_STRIPMARK));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(stripped, std::free);
  if (size == UTF8PROC_ERROR_NOMEM) throw std::bad_alloc();
  return size < 0 ? text
                  : arena.copy(
                        {reinterpret_cast<const char*>(stripped), static_cast<std::size_t>(size)});
}

/// Makes its table again only when the arguments change.
class Translate {
 public:
  Text operator()(TextArena& arena, Text text, Text from, Text to) {
    if (from != from_ || to != to_) prepare(from, to);
    result_.clear();
    while (!text.empty()) {
      const Text character = utf8::first(text);
      text.remove_prefix(character.size());
      const auto found = may_change_[static_cast<std::uint8_t>(character[0])]
                             ? changes_.find(utf8::decode(character))
                             : changes_.end();
      result_ += found != changes_.end() ? found->second : character;
    }
    return arena.copy(result_);
  }

 private:
  void prepare(Text from, Text to) {
    from_ = from;
    to_ = to;
    changes_.clear();
    may_change_ = {};
    for (; !from.empty(); from.remove_prefix(utf8::first(from).size())) {
      const Text replacement = to.empty() ? to : utf8::first(to);
      to.remove_prefix(replacement.size());
      changes_.try_emplace(utf8::decode(utf8::first(from)), replacement);
      may_change_[static_cast<std::uint8_t>(from[0])] = true;
    }
  }

  // These point into the arguments of the batch.
  Text from_;
  Text to_;
  std::unordered_map<std::int32_t, Text> changes_;

  std::array<bool, 256> may_change_{};  // By a character's first byte.
  std::string result_;
};

class Levenshtein {
 public:
  Checked<std::int64_t> operator()(Text text, Text other) {
    constexpr std::size_t kMostPairs = 100'000'000;
    decode_all(text, first_);
    decode_all(other, second_);
    std::u32string_view a = first_;
    std::u32string_view b = second_;
    for (; !a.empty() && !b.empty() && a.front() == b.front(); b.remove_prefix(1))
      a.remove_prefix(1);
    for (; !a.empty() && !b.empty() && a.back() == b.back(); b.remove_suffix(1)) a.remove_suffix(1);
    if (a.size() < b.size()) std::swap(a, b);
    if (a.size() * b.size() > kMostPairs) {
      return failure("`levenshtein` compares at most {} of characters, and these strings have {}",
                     counted(kMostPairs, "pair"), counted(a.size() * b.size(), "pair"));
    }
    // From what has been seen of `a` to each prefix of `b`.
    distances_.resize(b.size() + 1);
    std::ranges::iota(distances_, 0U);
    for (const char32_t letter : a) {
      std::uint32_t diagonal = distances_[0]++;
      for (std::size_t i = 0; i < b.size(); ++i) {
        const std::uint32_t replaced = diagonal + (letter == b[i] ? 0 : 1);
        diagonal = distances_[i + 1];
        distances_[i + 1] = std::min(replaced, std::min(diagonal, distances_[i]) + 1);
      }
    }
    return distances_.back();
  }

 private:
  static void decode_all(Text text, std::u32string& codes) {
    codes.clear();
    for (; !text.empty(); text.remove_prefix(utf8::first(text).size()))
      codes += static_cast<char32_t>(utf8::decode(utf8::first(text)));
  }

  std::u32string first_;
  std::u32string second_;
  std::vector<std::uint32_t> distances_;
};

constexpr std::string_view kCharacterTopic = "Strings";

constexpr auto kCharacterFunctions = std::to_array<Function>({
    {"code_point", kCharacterTopic, "string.code_point() -> int",
     "That of its first character, or 0 if it is empty.", R"("é".code_point())", "233",
     forms<code_point>},
    {"to_char", kCharacterTopic, "int.to_char() -> string", "The character with this code point.",
     "233.to_char()", R"("é")", forms<to_char>},
    {"strip_accents", kCharacterTopic, "string.strip_accents() -> string",
     "Without accents and other combining marks.", R"("Crème brûlée".strip_accents())",
     R"("Creme brulee")", forms<strip_accents>},
    {"translate", kCharacterTopic, "string.translate(from: string, to: string) -> string",
     "With each character of `from` changed to the one at its place in `to`, or dropped if there "
     "is none.",
     R"("1.250,5".translate(",.", "."))", R"("1250.5")",
     [](const CallSite& call) { return choose(call, {each_row(Translate())}); }},
    {"levenshtein", kCharacterTopic, "string.levenshtein(other: string) -> int",
     "The fewest code points to add, drop or change to make it `other`. It fails the row if the "
     "lengths of the "
     "parts that differ multiply to over 100 million.",
     R"("kitten".levenshtein("sitting"))", "3",
     [](const CallSite& call) { return choose(call, {each_row(Levenshtein())}); }},
});

}  // namespace

std::span<const Function> character_functions() { return kCharacterFunctions; }

}  // namespace headrace::cxl
