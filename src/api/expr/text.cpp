// Functions of strings.
#include <cctype>

#include "api/expr/lowering.h"

namespace headrace::api {
namespace {

using cxl::Op;

/// A pattern that matches this text.
std::string pattern_for(std::string_view text) {
  std::string pattern;
  for (const char letter : text) {
    if (std::ispunct(static_cast<unsigned char>(letter)) != 0 && letter != '_') pattern += '\\';
    pattern += letter;
  }
  return pattern;
}

/// From `$1`, `${1}` and `$$` to RE2's spelling.
std::string rewrite_for(std::string_view value, bool has_groups) {
  const auto is_digit = [&](std::size_t at) {
    return at < value.size() && std::isdigit(static_cast<unsigned char>(value[at])) != 0;
  };
  std::string rewrite;
  while (!value.empty()) {
    std::size_t size = 1;
    if (!has_groups || value[0] != '$') {
      rewrite.append(value[0] == '\\' ? 2 : 1, value[0]);
    } else if (is_digit(1) ||
               (value.starts_with("${") && is_digit(2) && value.substr(3).starts_with('}'))) {
      size = is_digit(1) ? 2 : 4;
      rewrite += {'\\', value[size / 2]};
    } else {
      size = value.starts_with("$$") ? 2 : 1;
      rewrite += '$';
    }
    value.remove_prefix(size);
  }
  return rewrite;
}

/// The text, a pattern, the new value, whether the pattern is plain text, and whether for all.
Cxl replace(Lowering& to, Arguments x) {
  const std::string& pattern = setting<std::string>(x[1]);
  const bool is_literal = setting<bool>(x[3]);
  const bool for_all = setting<bool>(x[4]);
  const std::string* const value = x[2].written<std::string>();
  const bool is_plain = is_literal || (pattern_for(pattern) == pattern && !x[2].text.contains('$'));
  if (for_all && is_plain && !pattern.empty()) return to.method(x[0], "replace", {x[1], x[2]});
  const Cxl rewrite = value != nullptr
                          ? to.literal(rewrite_for(*value, !is_literal))
                          : to.method(x[2], "replace", {to.literal("\\"), to.literal("\\\\")});
  return to.method(x[0], for_all ? "replace_matches" : "replace_match",
                   {to.literal(is_literal ? pattern_for(pattern) : pattern), rewrite});
}

Cxl without(Lowering& to, const Cxl& text, const std::string& pattern) {
  return to.method(text, "replace_match", {to.literal(pattern), to.literal("")});
}

/// The text, the characters or null for white space, and whether at its start and at its end.
Cxl strip_chars(Lowering& to, Arguments x) {
  const bool start = setting<bool>(x[2]);
  const bool end = setting<bool>(x[3]);
  if (x[1].is_null_literal()) {
    return to.method(x[0], start && end ? "trim" : (start ? "trim_start" : "trim_end"));
  }
  const std::string letters = pattern_for(setting<std::string>(x[1]));
  Cxl result = x[0];
  if (start && !letters.empty()) result = without(to, result, formatted("^[{}]+", letters));
  if (end && !letters.empty()) result = without(to, result, formatted("[{}]+$", letters));
  return result;
}

Cxl slice(Lowering& to, Arguments x) {
  const std::int64_t* const offset = x[1].written<std::int64_t>();
  Cxl start = x[1];
  if (offset == nullptr || *offset < 0) {
    const Cxl from_end = to.infix(to.method(x[0], "length"), Op::Add, x[1]);
    start = offset != nullptr ? from_end
                              : to.choice(to.infix(x[1], Op::Less, to.literal(0)), from_end, x[1]);
  }
  if (x[2].is_null_literal()) return to.method(x[0], "substring", {start});
  if (offset != nullptr && *offset >= 0) return to.method(x[0], "substring", {start, x[2]});
  // What would lie before the text's start counts towards the length.
  return to.method(x[0], "substring",
                   {start, to.infix(x[2], Op::Add, to.method(start, "min", {to.literal(0)}))});
}

/// The zeros go after a sign.
Cxl zfill(Lowering& to, Arguments x) {
  const Cxl zero = to.literal("0");
  const Cxl minus = to.literal("-");
  const Cxl digits = to.method(to.method(x[0], "substring", {to.literal(1)}), "pad_left",
                               {to.infix(x[1], Op::Subtract, to.literal(1)), zero});
  return to.choice(to.method(x[0], "starts_with", {minus}), to.infix(minus, Op::Add, digits),
                   to.method(x[0], "pad_left", {x[1], zero}));
}

/// The text, a format or null, and whether a misfit fails its row.
Cxl parse_as(Lowering& to, Arguments x, std::string_view type) {
  const std::string name = formatted("{}_{}", setting<bool>(x[2]) ? "to" : "try", type);
  return x[1].is_null_literal() ? to.method(x[0], name) : to.method(x[0], name, {x[1]});
}

constexpr unsigned kText = bit(Kind::String);

constexpr Rule kRules[] = {
    {"to_uppercase", 1, same<"upper">, kText},
    {"to_lowercase", 1, same<"lower">, kText},
    {"len_chars", 1, same<"length">, kText},
    {"reverse", 1, same<"reverse">, kText},
    {"starts_with", 2, same<"starts_with">, kText},
    {"ends_with", 2, same<"ends_with">, kText},
    {"contains", 2, same<"find">, kText},
    {"contains_literal", 2, same<"contains">, kText},
    {"extract", 3, same<"capture">, kText},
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

std::span<const Rule> text_rules() { return kRules; }

}  // namespace headrace::api
