// SQL's LIKE. A pattern is cut at each `%` into segments of fixed length. Each of those may then
// take its first place in the text, so nothing is ever tried again.

#include <utf8proc.h>

#include <algorithm>
#include <utility>

#include "column/fit.h"
#include "cxl/functions/overload.h"
#include "cxl/functions/text_search.h"
#include "cxl/functions/utf8.h"

namespace headrace::cxl {
namespace {

/// Letter by letter, so that `_` counts the same characters. The result is padded.
Text in_small_letters(Text text, std::string& room) {
  const bool is_ascii = utf8::is_ascii(text);
  room.resize(std::max(room.size(), (is_ascii ? 1 : 2) * text.size() + kPadding));
  char* out = room.data();
  if (is_ascii) {
    for (const char byte : text)
      *out++ = static_cast<char>(byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte);
  } else {
    for (; !text.empty(); text.remove_prefix(utf8::first(text).size())) {
      out += utf8proc_encode_char(utf8proc_tolower(utf8::decode(utf8::first(text))),
                                  reinterpret_cast<utf8proc_uint8_t*>(out));
    }
  }
  return {room.data(), out};
}

/// Stands for `_` in a segment. It is never a byte of UTF-8.
constexpr char kAnyCharacter = '\xFF';

struct LikeSegment {
  std::string bytes;
  bool is_plain = true;

  // Each removes its match from `text`, and all that it passed on the way.

  bool take_start(Text& text) const {
    if (is_plain) {
      if (!text.starts_with(bytes)) return false;
      text.remove_prefix(bytes.size());
      return true;
    }
    for (const char byte : bytes) {
      if (text.empty() || (byte != kAnyCharacter && byte != text.front())) return false;
      text.remove_prefix(byte == kAnyCharacter ? utf8::first(text).size() : 1);
    }
    return true;
  }

  bool take_end(Text& text) const {
    if (is_plain) {
      if (!text.ends_with(bytes)) return false;
      text.remove_suffix(bytes.size());
      return true;
    }
    for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte) {
      if (text.empty() || (*byte != kAnyCharacter && *byte != text.back())) return false;
      text.remove_suffix(*byte == kAnyCharacter ? utf8::last(text).size() : 1);
    }
    return true;
  }

  bool take_first(Text& text) const {
    if (is_plain) {
      const std::size_t place = find_part(text, bytes);
      if (place == Text::npos) return false;
      text.remove_prefix(place + bytes.size());
      return true;
    }
    for (; text.size() >= bytes.size(); text.remove_prefix(utf8::first(text).size())) {
      if (Text rest = text; take_start(rest)) {
        text = rest;
        return true;
      }
    }
    return false;
  }
};

class LikePattern {
 public:
  /// An empty `escape` is none.
  static Checked<LikePattern> of(std::string_view written, std::string_view escape, bool folds) {
    if (!escape.empty() && utf8::first(escape).size() != escape.size())
      return failure("the escape must be one character, not `{}`", printable(escape));
    LikePattern pattern;
    for (std::string_view rest = written; !rest.empty();) {
      const bool is_escaped = !escape.empty() && rest.starts_with(escape);
      if (is_escaped) rest.remove_prefix(escape.size());
      if (rest.empty()) return failure("the pattern `{}` ends with its escape", printable(written));
      const std::string_view character = utf8::first(rest);
      rest.remove_prefix(character.size());
      pattern.add(character, is_escaped, folds);
    }
    return pattern;
  }

  bool matches(Text text) const {
    if (!segments_.front().take_start(text)) return false;
    if (segments_.size() == 1) return text.empty();
    if (!segments_.back().take_end(text)) return false;
    for (std::size_t i = 1; i + 1 < segments_.size(); ++i) {
      if (!segments_[i].take_first(text)) return false;
    }
    return true;
  }

  /// The usual patterns get loops of their own.
  Column match_each(const Column& texts) const {
    const auto each = [&](auto test) { return convert_each<Text, bool>(texts, Kind::Bool, test); };
    const auto is_one_part = [&](std::size_t place, std::size_t count) {
      const auto is_empty = [](const LikeSegment& segment) { return segment.bytes.empty(); };
      return segments_.size() == count && segments_[place].is_plain &&
             !is_empty(segments_[place]) &&
             std::cmp_equal(std::ranges::count_if(segments_, is_empty), count - 1);
    };
    if (is_one_part(0, 2))
      return each([part = Text(segments_[0].bytes)](Text text) { return text.starts_with(part); });
    if (is_one_part(1, 2))
      return each([part = Text(segments_[1].bytes)](Text text) { return text.ends_with(part); });
    if (is_one_part(1, 3))
      return each([part = Text(segments_[1].bytes)](Text text) { return holds_part(text, part); });
    return each([this](Text text) { return matches(text); });
  }

 private:
  void add(std::string_view character, bool is_escaped, bool folds) {
    LikeSegment& last = segments_.back();
    if (!is_escaped && character == "%") {
      if (segments_.size() == 1 || !last.bytes.empty()) segments_.emplace_back();
    } else if (!is_escaped && character == "_") {
      last.bytes += kAnyCharacter;
      last.is_plain = false;
    } else if (folds) {
      utf8::append(last.bytes, utf8proc_tolower(utf8::decode(character)));
    } else {
      last.bytes += character;
    }
  }

  std::vector<LikeSegment> segments_{1};
};

/// Compiles the pattern that rows give only when it changes.
template <bool kFolds>
class LikeTest {
 public:
  Checked<bool> operator()(Text text, Text written, Text escape) {
    if (written != written_ || escape != escape_) {
      written_ = written;
      escape_ = escape;
      pattern_ = LikePattern::of(written, escape, kFolds);
    }
    if (!pattern_) return std::unexpected(pattern_.error());
    return pattern_->matches(kFolds ? in_small_letters(text, room_) : text);
  }

 private:
  std::string written_;
  std::string escape_;
  Checked<LikePattern> pattern_ = LikePattern();
  std::string room_;
};

template <bool kFolds>
BoundFunction bind_like(const CallSite& call) {
  expect_arguments(call, 1, 2);
  const Value* const written = literal_argument(call, 1, Kind::String);
  const Value* const escape = literal_argument(call, 2, Kind::String);
  if (written == nullptr || (escape == nullptr && call.args.size() == 3)) {
    const auto without_escape = [test = LikeTest<kFolds>()](Text text, Text pattern) mutable {
      return *test(text, pattern, {});
    };
    return choose(call, {each_row(without_escape), each_row(LikeTest<kFolds>())});
  }
  const Checked<LikePattern> compiled = LikePattern::of(
      written->as<std::string>(), escape != nullptr ? escape->as<std::string>() : "", kFolds);
  if (!compiled) reject(call, call.args.back()->span, compiled.error());
  const auto kernel = [pattern = *compiled](std::span<const Column> args, RowFailures&) {
    if (!kFolds) return pattern.match_each(args[0]);
    std::string room;
    return convert_each<Text, bool>(args[0], Kind::Bool, [&](Text text) {
      return pattern.matches(in_small_letters(text, room));
    });
  };
  return choose(call, {{std::vector(call.args.size(), Kind::String), {Kind::Bool}, false, kernel}});
}

constexpr auto kLikeFunctions = std::to_array<Function>({
    {"like", "Strings", "string.like(pattern: string, escape?: string) -> bool",
     "SQL's `LIKE`: whether all of it fits the pattern, where `%` is any text and `_` any one "
     "character. "
     "After `escape`, if that is given, a character is only itself.",
     R"("INV-17".like("INV-_%"))", "true", bind_like<false>},
    {"ilike", "Strings", "string.ilike(pattern: string, escape?: string) -> bool",
     "The same, in any case.", R"("Café".ilike("%FÉ"))", "true", bind_like<true>},
});

}  // namespace

std::span<const Function> like_functions() { return kLikeFunctions; }

}  // namespace headrace::cxl
