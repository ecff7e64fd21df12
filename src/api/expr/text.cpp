// Functions of strings.
#include <cctype>
#include <charconv>

#include "api/expr/lowering.h"
#include "cxl/functions/unicode_patterns.h"

namespace headrace::api {
namespace {

using cxl::Op;

bool is_punctuation(char letter) { return std::ispunct(static_cast<unsigned char>(letter)) != 0; }

/// A pattern that matches this text.
std::string pattern_for(std::string_view text) {
  std::string pattern;
  for (const char letter : text) {
    if (is_punctuation(letter) && letter != '_') pattern += '\\';
    pattern += letter;
  }
  return pattern;
}

/// Adds the flag that gives the pattern Polars' meaning, unless it has that meaning anyway.
std::string unicode_pattern(const std::string& pattern) {
  std::string flagged = std::string(cxl::kUnicodeFlag) + pattern;
  const auto read = cxl::in_re2_syntax(flagged);
  return read && read->text == pattern && !read->needs_ascii_words ? pattern : flagged;
}

Lowered unicode_pattern(Lowering& to, const Lowered& pattern) {
  if (const auto* text = pattern.written<std::string>()) return to.literal(unicode_pattern(*text));
  return to.infix(to.literal(cxl::kUnicodeFlag), Op::Add, pattern);
}

/// Takes `$name` or `${name}` off the start of `value`, if it is there. A number is a name too.
std::optional<std::string_view> take_reference(std::string_view& value) {
  if (!value.starts_with('$')) return std::nullopt;
  const bool has_braces = value.starts_with("${");
  const auto is_in_name = [&](char letter) {
    return has_braces ? letter != '}'
                      : std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
  };
  const auto* const begin = value.begin() + (has_braces ? 2 : 1);
  const auto* const end = std::find_if_not(begin, value.end(), is_in_name);
  if (end == (has_braces ? value.end() : begin)) return std::nullopt;
  value = {end + (has_braces ? 1 : 0), value.end()};
  return std::string_view(begin, end);
}

/// RE2's spelling of a group. One that the pattern lacks stands for no text.
std::string rewrite_for_group(std::string_view name, std::span<const std::string> groups) {
  if (name.empty()) return "";
  std::size_t group = groups.size();
  if (std::from_chars(name.begin(), name.end(), group).ptr != name.end()) {
    group = std::ranges::find(groups, name) - groups.begin();
  }
  if (group >= groups.size()) return "";
  if (group <= 9) return formatted("\\{}", group);
  Diagnostic::error("E620", formatted("a replacement can use only the first 9 groups, and not `{}`",
                                      printable(name)))
      .help("write the groups that it does not use as `(?:...)`")
      .raise();
}

/// In RE2's spelling. Without `groups`, a `$` is only itself.
std::string rewrite_for(std::string_view value, std::span<const std::string> groups) {
  std::string rewrite;
  while (!value.empty()) {
    if (const auto name = groups.empty() ? std::nullopt : take_reference(value)) {
      rewrite += rewrite_for_group(*name, groups);
      continue;
    }
    rewrite.append(value[0] == '\\' ? 2 : 1, value[0]);
    value.remove_prefix(!groups.empty() && value.starts_with("$$") ? 2 : 1);
  }
  return rewrite;
}

/// The text, a pattern, the new value, whether the pattern is plain text, and whether for all.
Lowered replaced(Lowering& to, Arguments x) {
  const std::string& written = setting<std::string>(x[1]);
  // Polars takes a pattern without punctuation for plain text, and so leaves `$` alone.
  const bool is_plain = setting<bool>(x[3]) || std::ranges::none_of(written, is_punctuation);
  const bool for_all = setting<bool>(x[4]);
  if (for_all && is_plain && !written.empty()) return to.method(x[0], "replace", {x[1], x[2]});
  const std::string pattern = is_plain ? pattern_for(written) : unicode_pattern(written);
  const std::vector<std::string> groups =
      is_plain ? std::vector<std::string>() : cxl::group_names(pattern);
  const std::string* const value = x[2].written<std::string>();
  const Lowered rewrite = value != nullptr
                              ? to.literal(rewrite_for(*value, groups))
                              : to.method(x[2], "replace", {to.literal("\\"), to.literal("\\\\")});
  return to.method(x[0], for_all ? "replace_matches" : "replace_match",
                   {to.literal(pattern), rewrite});
}

/// Where the new value is null, the text stays.
Lowered replace(Lowering& to, Arguments x) {
  const Lowered result = replaced(to, x);
  return x[2].may_be_null() ? to.infix(result, Op::Coalesce, x[0]) : result;
}

Lowered without(Lowering& to, const Lowered& text, const std::string& pattern) {
  return to.method(text, "replace_match", {to.literal(pattern), to.literal("")});
}

/// The text, the characters or null for white space, and whether at its start and at its end.
Lowered strip_chars(Lowering& to, Arguments x) {
  const bool start = setting<bool>(x[2]);
  const bool end = setting<bool>(x[3]);
  const char* const name = start && end ? "trim" : (start ? "trim_start" : "trim_end");
  if (x[1].is_null_literal()) return to.method(x[0], name);
  return to.method(x[0], name, {to.literal(setting<std::string>(x[1]))});
}

/// The text, a pattern, and whether that is plain text. As in Polars, the place is in bytes.
Lowered find_place(Lowering& to, Arguments x) {
  if (setting<bool>(x[2])) {
    return to.method(to.method(x[0], "left", {to.method(x[0], "index_of", {x[1]})}), "byte_length");
  }
  constexpr std::string_view kBefore = "^((?s:.*?))(?:";
  // This raises for a wrong pattern in the author's own words.
  to.method(x[0], "find", {unicode_pattern(to, x[1])});
  const std::string* const written = x[1].written<std::string>();
  const Lowered pattern =
      written != nullptr
          ? to.literal(formatted("{}{})", kBefore, *written))
          : to.infix(to.infix(to.literal(kBefore), Op::Add, x[1]), Op::Add, to.literal(")"));
  return to.method(to.method(x[0], "capture", {unicode_pattern(to, pattern), to.literal(1)}),
                   "byte_length");
}

/// Its arguments are as those of `find_place`.
Lowered count_matches(Lowering& to, Arguments x) {
  if (!setting<bool>(x[2])) return to.method(x[0], "count_matches", {unicode_pattern(to, x[1])});
  const std::string* const written = x[1].written<std::string>();
  const Lowered pattern =
      written != nullptr
          ? to.literal(pattern_for(*written))
          : to.method(x[1], "replace_matches", {to.literal("[[:punct:]]"), to.literal(R"(\\\0)")});
  return to.method(x[0], "count_matches", {pattern});
}

/// `left` or `right`. A negative count is that of the characters to leave out.
template <MethodName kName>
Lowered text_end(Lowering& to, Arguments x) {
  const std::int64_t* const count = x[1].written<std::int64_t>();
  if (count != nullptr && *count >= 0) return to.method(x[0], kName.text, {x[1]});
  const Lowered rest = to.infix(to.method(x[0], "length"), Op::Add, x[1]);
  return to.method(
      x[0], kName.text,
      {count != nullptr ? rest : to.choice(to.infix(x[1], Op::Less, to.literal(0)), rest, x[1])});
}

/// Whether it is hex, and not Base64.
bool is_hex(const Lowered& encoding) {
  const std::string& name = setting<std::string>(encoding);
  if (name == "hex" || name == "base64") return name == "hex";
  Diagnostic::error("E200",
                    formatted("the encoding must be `hex` or `base64`, not `{}`", printable(name)))
      .raise();
}

Lowered encoded_as(Lowering& to, Arguments x) {
  return is_hex(x[1]) ? to.method(to.method(x[0], "encode"), "to_string")
                      : to.method(x[0], "to_base64");
}

/// The text, the encoding, and whether a misfit fails its row.
Lowered decoded_from(Lowering& to, Arguments x) {
  const bool strict = setting<bool>(x[2]);
  if (is_hex(x[1])) return to.method(x[0], strict ? "to_binary" : "try_binary");
  return to.method(x[0], strict ? "from_base64" : "try_from_base64");
}

/// Text that is not JSON gives null.
Lowered json_path_match(Lowering& to, Arguments x) {
  return to.choice(to.method(x[0], "is_json"), to.method(x[0], "json_path_text", {x[1]}),
                   to.literal({}));
}

/// A length that is null takes the rest.
Lowered slice(Lowering& to, Arguments x) {
  const std::int64_t* const offset = x[1].written<std::int64_t>();
  const bool is_from_start = offset != nullptr && *offset >= 0;
  const Lowered zero = to.literal(0);
  Lowered start = x[1];
  if (!is_from_start) {
    const Lowered from_end = to.infix(to.method(x[0], "length"), Op::Add, x[1]);
    start =
        offset != nullptr ? from_end : to.choice(to.infix(x[1], Op::Less, zero), from_end, x[1]);
  }
  const Lowered first = is_from_start ? start : to.method(start, "max", {zero});
  Lowered rest = to.method(x[0], "substring", {first});
  if (x[2].is_null_literal()) return rest;
  // What would lie before the text's start counts towards the length.
  const Lowered length =
      is_from_start
          ? x[2]
          : to.method(to.infix(x[2], Op::Add, to.method(start, "min", {zero})), "max", {zero});
  const Lowered part = to.method(x[0], "substring", {first, length});
  return x[2].may_be_null() ? to.infix(part, Op::Coalesce, rest) : part;
}

/// The zeros go after a sign. As in Polars, the width is in bytes.
Lowered zfill(Lowering& to, Arguments x) {
  const Lowered one = to.literal(1);
  const Lowered sign = to.method(x[0], "left", {one});
  const Lowered missing = to.infix(x[1], Op::Subtract, to.method(x[0], "byte_length"));
  const Lowered zeros =
      to.method(to.literal("0"), "repeat", {to.method(missing, "max", {to.literal(0)})});
  return to.choice(
      to.method(sign, "is_in", {to.literal(List{"-", "+"})}),
      to.infix(to.infix(sign, Op::Add, zeros), Op::Add, to.method(x[0], "substring", {one})),
      to.infix(zeros, Op::Add, x[0]));
}

/// The text, a format or null, and whether a misfit fails its row.
Lowered parse_as(Lowering& to, Arguments x, std::string_view type) {
  const std::string name = formatted("{}_{}", setting<bool>(x[2]) ? "to" : "try", type);
  return x[1].is_null_literal() ? to.method(x[0], name) : to.method(x[0], name, {x[1]});
}

constexpr unsigned kText = bit(Kind::String);
constexpr unsigned kBytes = kText | bit(Kind::Binary);

constexpr Rule kTextRules[] = {
    {"to_uppercase", 1, same<"upper">, kText},
    {"to_lowercase", 1, same<"lower">, kText},
    {"len_chars", 1, same<"length">, kText},
    {"len_bytes", 1, same<"byte_length">, kText},
    {"to_titlecase", 1, same<"title">, kText},
    {"find", 3, find_place, kText},
    {"count_matches", 3, count_matches, kText},
    {"extract_all", 2,
     [](Lowering& to, Arguments x) {
       return to.method(x[0], "capture_all", {unicode_pattern(to, x[1])});
     },
     kText},
    {"str.head", 2, text_end<"left">, kText},
    {"str.tail", 2, text_end<"right">, kText},
    {"encode", 2, encoded_as, kText},
    {"decode", 3, decoded_from, kText},
    {"json_path_match", 2, json_path_match, kText},
    {"sha256", 1, same<"sha256">, kBytes},
    {"sha1", 1, same<"sha1">, kBytes},
    {"md5", 1, same<"md5">, kBytes},
    {"hmac_sha256", 2, same<"hmac_sha256">, kBytes},
    {"xxhash64", 2, same<"xxhash64">, kBytes},
    {"reverse", 1, same<"reverse_graphemes">, kText},
    {"starts_with", 2, same<"starts_with">, kText},
    {"ends_with", 2, same<"ends_with">, kText},
    {"contains", 2,
     [](Lowering& to, Arguments x) { return to.method(x[0], "find", {unicode_pattern(to, x[1])}); },
     kText},
    {"contains_literal", 2, same<"contains">, kText},
    {"extract", 3,
     [](Lowering& to, Arguments x) {
       return to.method(x[0], "capture", {unicode_pattern(to, x[1]), x[2]});
     },
     kText},
    {"split", 2, same<"split">, kText},
    {"pad_start", 3, same<"pad_left">, kText},
    {"pad_end", 3, same<"pad_right">, kText},
    {"zfill", 2, zfill, kText},
    {"slice", 3, slice, kText},
    {"replace", 5, replace, kText},
    {"strip_chars", 4, strip_chars, kText},
    {"strip_prefix", 2,
     [](Lowering& to, Arguments x) {
       return without(to, x[0], "^" + pattern_for(setting<std::string>(x[1])));
     },
     kText},
    {"strip_suffix", 2,
     [](Lowering& to, Arguments x) {
       return without(to, x[0], pattern_for(setting<std::string>(x[1])) + "$");
     },
     kText},
    {"to_date", 3, [](Lowering& to, Arguments x) { return parse_as(to, x, "date"); }, kText},
    {"to_datetime", 3, [](Lowering& to, Arguments x) { return parse_as(to, x, "datetime"); },
     kText},
};

}  // namespace

std::span<const Rule> text_rules() { return kTextRules; }

}  // namespace headrace::api
