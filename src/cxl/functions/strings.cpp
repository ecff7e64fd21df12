// Functions on strings. Positions and lengths count code points.

#include <utf8proc.h>

#include <algorithm>

#include "cxl/functions/arrays.h"
#include "cxl/functions/letter_case.h"
#include "cxl/functions/overload.h"
#include "cxl/functions/text_search.h"
#include "cxl/functions/utf8.h"
#include "cxl/kernels/nested.h"

namespace headrace::cxl {
namespace {

/// No function grows a string past this.
constexpr std::int64_t kMaxBytes = 10 << 20;

std::unexpected<std::string> too_long(std::string_view function) {
  return failure("`{}` would make a string longer than {}", function, byte_size(kMaxBytes));
}

char* write(char* out, Text text) { return std::ranges::copy(text, out).out; }

/// Unicode's White_Space property.
bool is_space(Text character) {
  const std::int32_t code = utf8::decode(character);
  if (code < 0x80) return code == ' ' || (code >= '\t' && code <= '\r');
  return code == 0x85 || code == 0xA0 || code == 0x1680 || (code >= 0x2000 && code <= 0x200A) ||
         code == 0x2028 || code == 0x2029 || code == 0x202F || code == 0x205F || code == 0x3000;
}

template <bool kStart, bool kEnd, class IsStripped>
Text stripped(Text text, IsStripped is_stripped) {
  while (kStart && !text.empty() && is_stripped(utf8::first(text)))
    text.remove_prefix(utf8::first(text).size());
  while (kEnd && !text.empty() && is_stripped(utf8::last(text)))
    text.remove_suffix(utf8::last(text).size());
  return text;
}

template <bool kStart, bool kEnd>
BoundFunction bind_trim(const CallSite& call) {
  const auto of_characters = [](Text text, Text characters) {
    return stripped<kStart, kEnd>(text,
                                  [&](Text character) { return characters.contains(character); });
  };
  const auto of_spaces = [](Text text) {
    return stripped<kStart, kEnd>(text, [](Text character) { return is_space(character); });
  };
  return choose(call, {each_row(of_spaces), each_row(of_characters)});
}

bool starts_with(Text text, Text part) { return text.starts_with(part); }
bool ends_with(Text text, Text part) { return text.ends_with(part); }
bool contains(Text text, Text part) { return holds_part(text, part); }

BoundFunction bind_contains(const CallSite& call) {
  return choose_whole(call, {each_row<contains>(), array_contains(call)});
}

std::optional<std::int64_t> index_of(Text text, Text part) {
  const std::size_t place = find_part(text, part);
  if (place == Text::npos) return std::nullopt;
  return utf8::length(text.substr(0, place));
}

BoundFunction bind_index_of(const CallSite& call) {
  return choose_whole(call, {each_row<index_of>(), array_index_of(call)});
}

std::int64_t binary_length(Binary bytes) { return std::ssize(bytes.held); }

BoundFunction bind_length(const CallSite& call) {
  return choose(call, {each_row<utf8::length>(), array_length(), each_row<binary_length>()});
}

Text rest_from(Text text, std::int64_t start) {
  return text.substr(utf8::prefix(text, start).size());
}

Text substring(Text text, std::int64_t start, std::int64_t length) {
  return utf8::prefix(rest_from(text, start), length);
}

Text right(Text text, std::int64_t count) {
  return rest_from(text, utf8::length(text) - std::max<std::int64_t>(count, 0));
}

/// Calls `on_piece` with the text before, between and after the occurrences of `separator`. An
/// empty one occurs at both ends and between all code points.
template <class OnPiece>
void for_each_piece(Text text, Text separator, OnPiece on_piece) {
  if (separator.empty()) {
    on_piece(text.substr(0, 0));
    for (; !text.empty(); text.remove_prefix(utf8::first(text).size())) on_piece(utf8::first(text));
  } else {
    for (std::size_t at = text.find(separator); at != Text::npos; at = text.find(separator)) {
      on_piece(text.substr(0, at));
      text.remove_prefix(at + separator.size());
    }
  }
  on_piece(text);
}

Checked<Text> replace(TextArena& arena, Text text, Text old_part, Text new_part) {
  std::size_t pieces = 0;
  for_each_piece(text, old_part, [&](Text) { ++pieces; });
  if (pieces == 1) return text;
  const std::size_t size =
      text.size() - ((pieces - 1) * old_part.size()) + ((pieces - 1) * new_part.size());
  if (size > std::max<std::size_t>(text.size(), kMaxBytes)) return too_long("replace");
  char* const begin = arena.allocate(size);
  char* out = begin;
  for_each_piece(text, old_part, [&](Text piece) {
    out = write(out, piece);
    if (--pieces > 0) out = write(out, new_part);
  });
  return Text(begin, size);
}

BoundFunction bind_replace(const CallSite& call) {
  const Value* const old_part = literal_argument(call, 1, Kind::String);
  const Value* const new_part = literal_argument(call, 2, Kind::String);
  const bool never_grows = old_part != nullptr && new_part != nullptr &&
                           new_part->as<std::string>().size() <= old_part->as<std::string>().size();
  return choose(call, {each_row<replace>().safe_if(never_grows)});
}

BoundFunction bind_split(const CallSite& call) {
  const Type type = list_of({Kind::String}).with_nulls(false);
  const auto kernel = [type](std::span<const Column> args, RowFailures&) {
    const auto pieces = std::make_shared<std::vector<Text>>();
    std::vector<Row> sizes(args[0].size());
    for (std::size_t row = 0; row < sizes.size(); ++row) {
      if (args[0].is_null(row) || args[1].is_null(row)) continue;
      const Text separator = args[1].values<Text>()[row];
      for_each_piece(args[0].values<Text>()[row], separator, [&](Text piece) {
        if (piece.empty() && separator.empty()) return;
        pieces->push_back(piece);
        ++sizes[row];
      });
    }
    Column elements = Column::borrow(Kind::String, pieces->data(), pieces->size(), pieces);
    elements.keep_alive(args[0]);
    Column lists = arrays_from(type, elements, sizes, args[0]);
    lists.add_nulls_of(args[1]);
    return lists;
  };
  return choose(call, {{{Kind::String, Kind::String}, type, false, kernel}});
}

std::optional<Text> split_part(Text text, Text separator, std::int64_t index) {
  if (separator.empty()) {
    if (index < 0) index += utf8::length(text);
    const Text character = substring(text, index, 1);
    return index >= 0 && !character.empty() ? std::optional(character) : std::nullopt;
  }
  if (index < 0) for_each_piece(text, separator, [&](Text) { ++index; });
  if (index < 0) return std::nullopt;
  for (; index > 0; --index) {
    const std::size_t place = find_part(text, separator);
    if (place == Text::npos) return std::nullopt;
    text.remove_prefix(place + separator.size());
  }
  return text.substr(0, find_part(text, separator));
}

bool is_one_code_point(Text text) {
  return !text.empty() && utf8::first(text).size() == text.size();
}

std::unexpected<std::string> bad_fill(Text fill) {
  return failure("the fill must be one character, not `{}`", printable(fill));
}

enum class Side : std::uint8_t { Left, Right };

template <Side Where>
Checked<Text> pad(TextArena& arena, Text text, std::int64_t width, Text fill) {
  if (!is_one_code_point(fill)) return bad_fill(fill);
  const std::int64_t length = utf8::length(text);
  if (width <= length) return text;
  if (width - length > kMaxBytes / std::ssize(fill)) {
    return too_long(Where == Side::Left ? "pad_left" : "pad_right");
  }
  char* const begin = arena.allocate(text.size() + ((width - length) * fill.size()));
  char* out = Where == Side::Right ? write(begin, text) : begin;
  for (std::int64_t count = length; count < width; ++count) out = write(out, fill);
  return Text(begin, Where == Side::Left ? write(out, text) : out);
}

template <Side Where>
BoundFunction bind_pad(const CallSite& call) {
  constexpr int kLongestCodePoint = 4;
  const Value* const width = literal_argument(call, 1, Kind::Int);
  const bool safe = width != nullptr && width->as<std::int64_t>() <= kMaxBytes / kLongestCodePoint;
  const Value* const fill = literal_argument(call, 2, Kind::String);
  if (fill != nullptr && !is_one_code_point(fill->as<std::string>())) {
    reject_useless(call, 2, bad_fill(fill->as<std::string>()).error(),
                   "give one character, or leave it out for spaces");
  }
  const auto with_spaces = [](TextArena& arena, Text text, std::int64_t count) {
    return pad<Where>(arena, text, count, " ");
  };
  return choose(call, {each_row(with_spaces).safe_if(safe),
                       each_row<pad<Where>>().safe_if(safe && fill != nullptr)});
}

Checked<Text> repeat(TextArena& arena, Text text, std::int64_t count) {
  if (count <= 0 || text.empty()) return kEmptyText;
  if (count > kMaxBytes / std::ssize(text)) return too_long("repeat");
  char* const begin = arena.allocate(count * text.size());
  char* out = begin;
  for (; count > 0; --count) out = write(out, text);
  return Text(begin, out);
}

Text reverse(TextArena& arena, Text text) {
  char* const begin = arena.allocate(text.size());
  char* out = begin;
  for (; !text.empty(); text.remove_suffix(utf8::last(text).size())) {
    out = write(out, utf8::last(text));
  }
  return {begin, out};
}

Text reverse_graphemes(TextArena& arena, Text text) {
  char* const begin = arena.allocate(text.size());
  utf8proc_int32_t state = 0;
  for (Text rest = text; !rest.empty();) {
    Text last = utf8::first(rest);
    std::size_t size = last.size();
    for (; size < rest.size(); size += last.size()) {
      const Text next = utf8::first(rest.substr(size));
      if (utf8proc_grapheme_break_stateful(utf8::decode(last), utf8::decode(next), &state)) break;
      last = next;
    }
    std::ranges::copy(rest.substr(0, size), begin + (rest.size() - size));
    rest.remove_prefix(size);
  }
  return {begin, text.size()};
}

std::int64_t byte_length(Text text) { return static_cast<std::int64_t>(text.size()); }

Column concatenate(std::span<const Column> args, std::span<const Type> types) {
  std::vector<Column> parts(args.size());
  std::ranges::transform(args, types, parts.begin(), strings_of);
  std::size_t max_bytes = 0;
  for (const Column& part : parts) {
    for (const Text text : part.values<Text>()) max_bytes += text.size();
  }
  Column result = Column::allocate(Kind::String, args[0].size());
  result.add_nulls_of(args[0]);
  char* out = result.arena().allocate(max_bytes);
  for (std::size_t row = 0; row < result.size(); ++row) {
    char* const begin = out;
    for (const Column& part : parts) {
      if (!part.is_null(row)) out = write(out, part.values<Text>()[row]);
    }
    result.mutable_values<Text>()[row] = {begin, out};
  }
  return result;
}

BoundFunction bind_concat(const CallSite& call) {
  std::vector<Type> types(call.args.size());
  std::ranges::transform(call.args, types.begin(), &Expr::type);
  return {call.name,
          {Kind::String, may_be_null(call.args[0]->type)},
          false,
          [types](std::span<const Column> args, RowFailures&) { return concatenate(args, types); }};
}

constexpr std::string_view kStringTopic = "Strings";

constexpr auto kStringFunctions = std::to_array<Function>({
    {"upper", kStringTopic, "string.upper() -> string", "In capitals, by Unicode's rules.",
     R"("Straße".upper())", R"("STRASSE")", bind_upper},
    {"lower", kStringTopic, "string.lower() -> string", "In small letters, by Unicode's rules.",
     R"("CAFÉ".lower())", R"("café")", bind_lower},
    {"title", kStringTopic, "string.title() -> string",
     "With a capital at the start of each run of letters, and nowhere else.",
     R"("o'NEIL-smith".title())", R"("O'Neil-Smith")", bind_title},
    {"trim", kStringTopic, "string.trim(characters?: string) -> string",
     "Without white space, or any of `characters`, at either end.", R"("  tea ".trim())",
     R"("tea")", bind_trim<true, true>},
    {"trim_start", kStringTopic, "string.trim_start(characters?: string) -> string",
     "The same, only at the start.", R"("00730".trim_start("0"))", R"("730")",
     bind_trim<true, false>},
    {"trim_end", kStringTopic, "string.trim_end(characters?: string) -> string",
     "The same, only at the end.", R"(" tea ".trim_end())", R"(" tea")", bind_trim<false, true>},
    {"starts_with", kStringTopic, "string.starts_with(part: string) -> bool",
     "Whether it starts with `part`.", R"("INV-17".starts_with("INV"))", "true",
     forms<starts_with>},
    {"ends_with", kStringTopic, "string.ends_with(part: string) -> bool",
     "Whether it ends with `part`.", R"("INV-17".ends_with("7"))", "true", forms<ends_with>},
    {"contains", kStringTopic,
     "string.contains(part: string) -> bool, or array.contains(value: any) -> bool",
     "Whether `part` occurs in it, or whether an element equals `value`, which may be null.",
     R"("INV-17".contains("v"))", "false", bind_contains},
    {"index_of", kStringTopic,
     "string.index_of(part: string) -> int, or array.index_of(value: any) -> int",
     "Where `contains` first finds it, counted from 0, or null.", R"("Zürich".index_of("r"))", "2",
     bind_index_of},
    {"length", kStringTopic, "(string, array or binary).length() -> int",
     "The number of code points, of elements or of bytes.", R"("naïve".length())", "5",
     bind_length},
    {"substring", kStringTopic, "string.substring(start: int, length?: int) -> string",
     "From position `start`, counted from 0, to the end or for `length` code points.",
     R"("2024-Q3".substring(5, 2))", R"("Q3")", counting_forms<rest_from, substring>},
    {"left", kStringTopic, "string.left(count: int) -> string", "The first `count` code points.",
     R"("Zürich".left(3))", R"("Zür")", counting_forms<utf8::prefix>},
    {"right", kStringTopic, "string.right(count: int) -> string", "The last `count` code points.",
     R"("Zürich".right(4))", R"("rich")", counting_forms<right>},
    {"replace", kStringTopic, "string.replace(old: string, new: string) -> string",
     "With every `old` changed to `new`.", R"("1,250,000".replace(",", ""))", R"("1250000")",
     bind_replace},
    {"split", kStringTopic, "string.split(separator: string) -> array",
     "The pieces between separators. An empty separator gives each code point.",
     R"("a;;b".split(";"))", R"(["a","","b"])", bind_split},
    {"split_part", kStringTopic, "string.split_part(separator: string, index: int) -> string",
     "One of those pieces, counted from 0, or if `index` is negative from the end. Null if there "
     "is none.",
     R"("a;b;c".split_part(";", -1))", R"("c")", forms<split_part>},
    {"pad_left", kStringTopic, "string.pad_left(width: int, fill?: string) -> string",
     "Filled on the left to `width`, with spaces or `fill`, which is one code point. Never cut.",
     R"("731".pad_left(6, "0"))", R"("000731")", bind_pad<Side::Left>},
    {"pad_right", kStringTopic, "string.pad_right(width: int, fill?: string) -> string",
     "The same, on the right.", R"("Total".pad_right(8, "."))", R"("Total...")",
     bind_pad<Side::Right>},
    {"repeat", kStringTopic, "string.repeat(count: int) -> string", "`count` copies in a row.",
     R"("-=".repeat(2))", R"("-=-=")", forms<repeat>},
    {"reverse", kStringTopic, "(string or array).reverse() -> string or array",
     "Its code points or elements, last first.", R"("stock".reverse())", R"("kcots")",
     [](const CallSite& call) { return choose(call, {each_row<reverse>(), array_reverse(call)}); }},
    {"reverse_graphemes", kStringTopic, "string.reverse_graphemes() -> string",
     "The same, but a letter keeps its accents, and a flag or an emoji its parts.",
     R"("to 🇳🇱".reverse_graphemes())", R"("🇳🇱 ot")", forms<reverse_graphemes>},
    {"byte_length", kStringTopic, "string.byte_length() -> int", "The number of bytes in UTF-8.",
     R"("naïve".byte_length())", "6", forms<byte_length, binary_length>},
    {"concat", kStringTopic, "any.concat(parts: any...) -> string",
     "All in a row, each as by `to_string`. A null part counts as empty.",
     R"("bay ".concat(4, null, "b"))", R"("bay 4b")", bind_concat},
});

}  // namespace

std::span<const Function> string_functions() { return kStringFunctions; }

}  // namespace headrace::cxl
