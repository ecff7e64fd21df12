#include "cxl/functions/unicode_patterns.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <span>

#include "cxl/functions/overload.h"
#include "cxl/functions/utf8.h"
#include "storage/regex.h"

namespace headrace::cxl {
namespace {

struct Range {
  std::int32_t first;
  std::int32_t last;
};

constexpr std::int32_t kLastCodePoint = 0x10FFFF;
constexpr Range kSpaces[] = {{0x9, 0xD},       {0x20, 0x20},     {0x85, 0x85},     {0xA0, 0xA0},
                             {0x1680, 0x1680}, {0x2000, 0x200A}, {0x2028, 0x2029}, {0x202F, 0x202F},
                             {0x205F, 0x205F}, {0x3000, 0x3000}};

/// By Unicode Technical Standard 18.
bool is_word_character(std::int32_t code) {
  // The two joiners, and the letters in circles and squares, which are symbols by category.
  constexpr Range kOthers[] = {{0x200C, 0x200D},
                               {0x24B6, 0x24E9},
                               {0x1F130, 0x1F149},
                               {0x1F150, 0x1F169},
                               {0x1F170, 0x1F189}};
  const utf8proc_category_t category = utf8proc_category(code);
  // From Lu to Nl are the letters, the marks, the digits and the numbers that are letters.
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL) ||
         category == UTF8PROC_CATEGORY_PC ||
         (category != UTF8PROC_CATEGORY_CN && std::ranges::any_of(kOthers, [&](Range range) {
            return range.first <= code && code <= range.last;
          }));
}

std::span<const Range> word_characters() {
  static const std::vector<Range> ranges = [] {
    std::vector<Range> found;
    for (std::int32_t code = 0; code <= kLastCodePoint; ++code) {
      if (!is_word_character(code)) continue;
      if (found.empty() || found.back().last != code - 1) found.emplace_back(code, code);
      found.back().last = code;
    }
    return found;
  }();
  return ranges;
}

/// As they stand between brackets. RE2 cannot negate a part of a class, so the gaps are listed.
std::string listed(std::span<const Range> ranges, bool negated) {
  std::string text;
  const auto add = [&](std::int32_t first, std::int32_t last) {
    text += formatted("\\x{{{:X}}}-\\x{{{:X}}}", first, last);
  };
  std::int32_t next = 0;
  for (const auto [first, last] : ranges) {
    add(negated ? next : first, negated ? first - 1 : last);
    next = last + 1;
  }
  if (negated) add(next, kLastCodePoint);
  return text;
}

/// `escape` is a backslash and what follows it.
std::string escape_for(std::string_view escape, bool in_class) {
  const char letter = escape.back();
  if (letter == 'd') return "\\p{Nd}";
  if (letter == 'D') return "\\P{Nd}";
  if (!Text("wWsS").contains(letter)) return std::string(escape);
  const std::string members = listed(letter == 'w' || letter == 'W' ? word_characters() : kSpaces,
                                     letter == 'W' || letter == 'S');
  return in_class ? members : "[" + members + "]";
}

/// The sign at the start of `rest` that RE2 would take for plain text or match wrongly, if any.
std::string_view foreign_sign(std::string_view rest, bool in_class) {
  constexpr std::array<std::string_view, 4> kInside = {"&&", "--", "~~", "["};
  constexpr std::array<std::string_view, 4> kOutside = {"\\<", "\\>", "\\b{", "\\B"};
  for (const std::string_view sign : in_class ? kInside : kOutside) {
    if (rest.starts_with(sign)) return sign;
  }
  return {};
}

}  // namespace

std::expected<Re2Pattern, std::string> in_re2_syntax(std::string_view pattern) {
  if (!pattern.starts_with(kUnicodeFlag)) return Re2Pattern{std::string(pattern)};
  constexpr std::string_view kAsciiBoundary = "(?-u:\\b)";
  Re2Pattern result;
  bool in_class = false;
  for (std::string_view rest = pattern.substr(kUnicodeFlag.size()); !rest.empty();) {
    std::string_view token = rest.substr(0, rest[0] == '\\' ? 2 : 1);
    if (in_class && rest.starts_with("[:") && rest.contains(":]")) {
      token = rest.substr(0, rest.find(":]") + 2);
    } else if (const std::string_view sign = foreign_sign(rest, in_class); !sign.empty()) {
      return failure("`{}` is not supported {}", sign,
                     in_class ? "inside brackets: if it is meant as text, escape it"
                              : "here: `\\b` is the only word boundary");
    } else if (!in_class && rest.starts_with(kAsciiBoundary)) {
      result.text += "\\b";
      rest.remove_prefix(kAsciiBoundary.size());
      continue;
    } else if (token == "[") {
      // A bracket directly after the opening one is a member.
      const std::size_t opening = rest.starts_with("[^") ? 2 : 1;
      token = rest.substr(0, rest.substr(opening).starts_with(']') ? opening + 1 : opening);
      in_class = true;
    } else if (token == "]") {
      in_class = false;
    }
    result.needs_ascii_words |= token == "\\b";
    result.text += token[0] == '\\' ? escape_for(token, in_class) : token;
    rest.remove_prefix(token.size());
  }
  return result;
}

bool has_wide_word_character(std::string_view text) {
  for (; !text.empty(); text.remove_prefix(utf8::first(text).size())) {
    const Text character = utf8::first(text);
    if (character.size() > 1 && is_word_character(utf8::decode(character))) return true;
  }
  return false;
}

std::vector<std::string> group_names(std::string_view pattern) {
  const std::expected<Re2Pattern, std::string> source = in_re2_syntax(pattern);
  if (!source) return {};
  const auto compiled = compile_regex(source->text);
  if (!compiled->error().empty()) return {};
  return compiled->group_names();
}

}  // namespace headrace::cxl
