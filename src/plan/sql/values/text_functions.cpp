// Functions of text, hashes and JSON. SQL counts characters from 1, and CXL from 0.

#include <algorithm>

#include "base/strings.h"
#include "cxl/checker/typing.h"
#include "plan/sql/values/values.h"
#include "sql/parse.h"

namespace headrace::sql {
namespace {

ExprPtr at_least_zero(const ExprPtr& count) { return function("max", {count, integer(0)}); }
ExprPtr length_of(const ExprPtr& value) { return function("length", {value}); }
ExprPtr is_negative(const ExprPtr& count) { return operation(cxl::Op::Less, {count, integer(0)}); }

/// `otherwise` where `found` is null although no argument is.
ExprPtr or_else(const FunctionCall& x, const ExprPtr& found, const ExprPtr& otherwise) {
  std::vector<ExprPtr> present;
  for (const ExprPtr& arg : x.args) {
    if (cxl::may_be_null(arg->type)) present.push_back(negated(is_null(arg)));
  }
  const ExprPtr rest = present.empty()
                           ? otherwise
                           : operation(cxl::Op::If, {chain(cxl::Op::And, present), otherwise});
  return operation(cxl::Op::Coalesce, {found, rest}, x.span);
}

/// `if_negative` where the count is, without the test if it is a literal.
ExprPtr by_sign(const ExprPtr& count, const auto& if_negative, const auto& otherwise) {
  if (const Value* number = written(count, Kind::Int))
    return number->as<std::int64_t>() < 0 ? if_negative() : otherwise();
  return operation(cxl::Op::If, {is_negative(count), if_negative(), otherwise()});
}

/// A negative count leaves out so many characters.
template <bool kLeft>
ExprPtr end_of_text(FunctionCall& x) {
  const ExprPtr count = by_sign(
      x[1], [&] { return at_least_zero(arithmetic("+", length_of(x[0]), x[1], x.span)); },
      [&] { return x[1]; });
  return function(kLeft ? "left" : "right", {x[0], count}, x.span);
}

/// A text that is too long is cut.
template <bool kLeft>
ExprPtr padded(FunctionCall& x) {
  const ExprPtr width = at_least_zero(x[1]);
  const ExprPtr missing = at_least_zero(arithmetic("-", width, length_of(x[0]), x.span));
  const ExprPtr fill = function(
      "left", {function("repeat", {x.size() > 2 ? x[2] : text(" "), missing}, x.span), missing},
      x.span);
  const ExprPtr cut = function("left", {x[0], width}, x.span);
  return operation(cxl::Op::Add, kLeft ? std::vector{fill, cut} : std::vector{cut, fill}, x.span);
}

ExprPtr joined(FunctionCall& x) {
  if (x[0]->type.kind == Kind::Array || x[1]->type.kind == Kind::Array)
    return function("append_all", x.args, x.span);
  if (x[0]->type.kind == Kind::Binary && x[1]->type.kind == Kind::Binary) {
    const ExprPtr digits = operation(
        cxl::Op::Add, {function("to_string", {x[0]}), function("to_string", {x[1]})}, x.span);
    return function("to_binary", {digits}, x.span);
  }
  return operation(cxl::Op::Add,
                   {cast(x[0], Kind::String, x.span), cast(x[1], Kind::String, x.span)}, x.span);
}

ExprPtr concat(FunctionCall& x) {
  if (x.size() == 2 && x[0]->type.kind == Kind::Array)
    return find_scalar_function("list_concat")->bind(x);
  for (ExprPtr& arg : x.args)
    arg = operation(cxl::Op::Coalesce, {cast(arg, Kind::String, x.span), text("")});
  return x.size() == 1 ? x[0] : function("concat", x.args, x.span);
}

ExprPtr concat_with_separator(FunctionCall& x) {
  std::vector<ExprPtr> parts;
  for (const ExprPtr& arg : std::span(x.args).subspan(1))
    parts.push_back(cast(arg, Kind::String, x.span));
  return function("join",
                  {function("drop_nulls", {cxl::array_of(std::move(parts), x.span)}, x.span), x[0]},
                  x.span);
}

ExprPtr trimmed(std::string_view name, const FunctionCall& x) {
  // Unicode's spaces, among which are no tab and no line break.
  constexpr std::string_view kSpaces =
      " \u00A0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200A\u202F\u205F"
      "\u3000";
  return function(name, {x[0], x.size() > 1 ? x[1] : text(kSpaces)}, x.span);
}

/// One value of `printf`, by a specifier such as `%05d`.
ExprPtr printed(const ExprPtr& value, std::string_view specifier, const Span& span) {
  const char letter = specifier.back();
  const Kind kind = value->type.kind;
  const bool fits =
      letter == 'd' ? kind == Kind::Int : (letter == 's' ? !is_numeric(kind) : is_numeric(kind));
  if (!fits && kind != Kind::Null)
    Diagnostic::error("E200",
                      formatted("`{}` cannot print {}", printable(specifier), type_word(kind)))
        .at(span)
        .help("convert the value with CAST")
        .raise();
  return function(
      "format",
      {letter == 'd' ? value : cast(value, letter == 's' ? Kind::String : Kind::Float, span),
       text(specifier)},
      span);
}

ExprPtr print_by_pattern(FunctionCall& x) {
  std::string_view rest = x.word(0);
  std::vector<ExprPtr> parts;
  std::size_t next = 1;
  for (std::size_t start = rest.find('%'); start != std::string_view::npos;
       start = rest.find('%')) {
    parts.push_back(text(rest.substr(0, start)));
    rest.remove_prefix(start);
    const std::string_view specifier =
        rest.substr(0, std::min(rest.find_first_not_of("+-.0123456789", 1), rest.size()) + 1);
    rest.remove_prefix(specifier.size());
    if (specifier != "%%" && !std::string_view("sdfe").contains(specifier.back()))
      refuse(x.span, formatted("`{}` in `printf`", printable(specifier)), "use %s, %d, %f or %e");
    if (specifier != "%%" && next == x.size())
      Diagnostic::error("E200", "the pattern has more places than there are values")
          .at(x.span)
          .raise();
    parts.push_back(specifier == "%%" ? text("%") : printed(x[next++], specifier, x.span));
  }
  parts.push_back(text(rest));
  return chain(cxl::Op::Add, parts);
}

ExprPtr split_part(FunctionCall& x) {
  const ExprPtr index = by_sign(
      x[2], [&] { return x[2]; }, [&] { return arithmetic("-", x[2], integer(1), x.span); });
  const ExprPtr part = function("split_part", {x[0], x[1], index}, x.span);
  return or_else(x,
                 choice({compare("<>", x[2], integer(0), x.span), part, cxl::literal({})}, x.span),
                 text(""));
}

/// Puts the options, at `place` if there are any, into the pattern. Returns whether `g` is one.
bool take_options(FunctionCall& x, std::size_t place) {
  if (x.size() <= place) return false;
  const std::string options = x.word(place);
  x.args.pop_back();
  if (options.find_first_not_of("gisc") != std::string::npos)
    refuse(x.span, "an option other than g, i, s and c");
  for (const char flag : {'i', 's'}) {
    if (options.contains(flag))
      x.args[1] = operation(cxl::Op::Add, {text(formatted("(?{})", flag)), x[1]});
  }
  return options.contains('g');
}

template <bool kWhole>
ExprPtr matching(FunctionCall& x) {
  take_options(x, 2);
  return function(kWhole ? "matches" : "find", x.args, x.span);
}

template <bool kAll>
ExprPtr extracted(FunctionCall& x) {
  take_options(x, 3);
  const ExprPtr found = function(kAll ? "capture_all" : "capture",
                                 {x[0], x[1], x.size() > 2 ? x[2] : integer(0)}, x.span);
  return kAll ? found : or_else(x, found, text(""));
}

ExprPtr bytes_of(const FunctionCall& x) {
  return x[0]->type.kind == Kind::String ? function("encode", {x[0]}, x.span) : x[0];
}

template <bool kAsText>
ExprPtr json_part(FunctionCall& x) {
  ExprPtr path = x[1];
  if (path->type.kind == Kind::Int)
    path = function("concat", {text("$["), path, text("]")}, x.span);
  const ExprPtr json = x[0]->type.kind == Kind::String ? x[0] : function("to_json", {x[0]}, x.span);
  return function(kAsText ? "json_path_text" : "json_path", {json, path}, x.span);
}

constexpr auto kTextFunctions = std::to_array<ScalarFunction>({
    {"||", 2, 2, joined},
    {"concat", 1, ScalarFunction::kAny, concat},
    {"concat_ws", 2, ScalarFunction::kAny, concat_with_separator},
    {"printf", 1, ScalarFunction::kAny, print_by_pattern},
    {"upper,ucase", 1, 1, nullptr, "upper"},
    {"lower,lcase", 1, 1, nullptr, "lower"},
    {"initcap", 1, 1, nullptr, "title"},
    {"length,len,char_length,character_length", 1, 1, nullptr, "length"},
    {"strlen,octet_length", 1, 1,
     [](FunctionCall& x) {
       return function(x[0]->type.kind == Kind::Binary ? "length" : "byte_length", x.args, x.span);
     }},
    {"substring,substr", 2, 3, substring},
    {"left", 2, 2, end_of_text<true>},
    {"right", 2, 2, end_of_text<false>},
    {"lpad", 2, 3, padded<true>},
    {"rpad", 2, 3, padded<false>},
    {"trim", 1, 2, [](FunctionCall& x) { return trimmed("trim", x); }},
    {"ltrim", 1, 2, [](FunctionCall& x) { return trimmed("trim_start", x); }},
    {"rtrim", 1, 2, [](FunctionCall& x) { return trimmed("trim_end", x); }},
    {"replace", 3, 3,
     [](FunctionCall& x) {
       if (const Value* old = written(x[1], Kind::String);
           old != nullptr && !old->as<std::string>().empty())
         return function("replace", x.args, x.span);
       const ExprPtr keeps = operation(cxl::Op::And, {operation(cxl::Op::Equal, {x[1], text("")}), negated(is_null(x[2]))});
       return choice({keeps, x[0], function("replace", x.args, x.span)}, x.span);
     }},
    {"translate", 3, 3, nullptr, "translate"},
    {"reverse", 1, 1, nullptr, "reverse_graphemes"},
    {"repeat", 2, 2,
     [](FunctionCall& x) { return function("repeat", {x[0], at_least_zero(x[1])}, x.span); }},
    {"strpos,instr", 2, 2,
     [](FunctionCall& x) {
       return or_else(x, arithmetic("+", function("index_of", x.args, x.span), integer(1), x.span),
                      integer(0));
     }},
    {"starts_with,prefix", 2, 2, nullptr, "starts_with"},
    {"ends_with,suffix", 2, 2, nullptr, "ends_with"},
    {"split_part", 3, 3, split_part},
    {"string_split,str_split,split,string_to_array", 2, 2, nullptr, "split"},
    {"ascii", 1, 1, nullptr, "code_point"},
    {"unicode", 1, 1, [](FunctionCall& x) { return choice({compare("=", x[0], text(""), x.span), integer(-1), function("code_point", x.args, x.span)}, x.span); }},
    {"chr", 1, 1, nullptr, "to_char"},
    {"strip_accents", 1, 1, nullptr, "strip_accents"},
    {"levenshtein", 2, 2, nullptr, "levenshtein"},
    {"like", 2, 3, nullptr, "like"},
    {"ilike", 2, 3, nullptr, "ilike"},
    {"~,regexp_full_match", 2, 3, matching<true>},
    {"!~", 2, 2, [](FunctionCall& x) { return negated(matching<true>(x)); }},
    {"regexp_matches,regexp_like", 2, 3, matching<false>},
    {"regexp_replace", 3, 4,
     [](FunctionCall& x) {
       const bool for_all = take_options(x, 3);
       return function(for_all ? "replace_matches" : "replace_match", x.args, x.span);
     }},
    {"regexp_extract", 2, 4, extracted<false>},
    {"regexp_extract_all", 2, 4, extracted<true>},
    {"regexp_split_to_array,string_split_regex", 2, 2, nullptr, "split_pattern"},

    {"md5", 1, 1, nullptr, "md5"},
    {"sha1", 1, 1, nullptr, "sha1"},
    {"sha256", 1, 1, nullptr, "sha256"},
    {"hmac_sha256", 2, 2, nullptr, "hmac_sha256"},
    {"xxhash64", 1, 2, nullptr, "xxhash64"},
    {"encode", 1, 1, nullptr, "encode"},
    {"decode", 1, 1, nullptr, "decode"},
    {"to_base64,base64", 1, 1, nullptr, "to_base64"},
    {"from_base64", 1, 1, nullptr, "from_base64"},
    {"hex,to_hex", 1, 1,
     [](FunctionCall& x) {
       if (x[0]->type.kind == Kind::Int) return function("format", {x[0], text("%X")}, x.span);
       return function("upper", {function("to_string", {bytes_of(x)}, x.span)}, x.span);
     }},
    {"unhex,from_hex", 1, 1, nullptr, "to_binary"},

    {"->,json_extract", 2, 2, json_part<false>},
    {"->>,json_extract_string", 2, 2, json_part<true>},
    {"to_json", 1, 1, [](FunctionCall& x) { return as_json(x[0], x.span); }},
    {"json_array_length", 1, 1, [](FunctionCall& x) {
       const ExprPtr count = function("length", {as_list(function("parse_json", x.args, x.span), x.span)}, x.span);
       return choice({negated(function("find", {x[0], text(R"(^\s*\[)")}, x.span)), integer(0), count}, x.span);
     }},
    {"parse_json", 1, 1, nullptr, "parse_json"},
    {"json_valid", 1, 1, nullptr, "is_json"},
});

}  // namespace

/// A start below 0 counts from the end, and 0 lies before the first character.
ExprPtr substring(FunctionCall& x) {
  const ExprPtr first = by_sign(
      x[1], [&] { return arithmetic("+", length_of(x[0]), x[1], x.span); },
      [&] { return arithmetic("-", x[1], integer(1), x.span); });
  if (x.size() == 2) return function("substring", {x[0], at_least_zero(first)}, x.span);
  const ExprPtr last = arithmetic("+", first, x[2], x.span);
  const ExprPtr from = at_least_zero(function("min", {first, last}));
  const ExprPtr to = at_least_zero(function("max", {first, last}));
  return function("substring", {x[0], from, arithmetic("-", to, from, x.span)}, x.span);
}

std::span<const ScalarFunction> text_functions() { return kTextFunctions; }

}  // namespace headrace::sql
