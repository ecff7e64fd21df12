// JSON values as text. A number keeps its digits until its column says what it is, so that a
// decimal never passes through a float.
#pragma once

#include <bit>
#include <cstdint>
#include <expected>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "column/parse.h"
#include "column/value.h"
#include "format/short_forms.h"

namespace headrace::json {

inline constexpr std::string_view kWhiteSpace = " \t\r\n";

inline bool is_blank(std::string_view text) {
  return text.empty() ||
         (text[0] <= ' ' && text.find_first_not_of(kWhiteSpace) == std::string_view::npos);
}

/// `Fraction` is a number with a point or an exponent, or one that is not finite. A value that is
/// absent is `Null`.
enum class Tag : std::uint8_t { Null, Bool, Integer, Fraction, String, Array, Object };

/// For sets of tags.
constexpr unsigned bit(Tag tag) { return 1U << static_cast<unsigned>(tag); }

/// A string without its quotes and escapes, or any other value as it was written. Always valid.
struct Token {
  Token() = default;
  Token(Tag kind, const char* begin, const char* end)
      : data(begin), size(static_cast<std::uint32_t>(end - begin)), tag(kind) {}
  Token(Tag kind, Text text) : Token(kind, text.data(), text.data() + text.size()) {}

  Text text() const { return {data, size}; }
  bool is_nested() const { return tag >= Tag::Array; }

  const char* data = kEmptyText.data();
  std::uint32_t size = 0;
  Tag tag = Tag::Null;
};

inline const char* skip_digits(const char* at) {
  using namespace short_form;
  for (;; at += sizeof(Word)) {
    const Word others = above(load(at) ^ kZeros, kDigitLimits);
    if (others != 0) return at + (std::countr_zero(others) / 8);
  }
}

/// The value of `NaN`, `Infinity` or `-Infinity`, which Python writes though JSON lacks them.
inline std::optional<double> non_finite(Text word) {
  using Limits = std::numeric_limits<double>;
  if (word == "NaN") return Limits::quiet_NaN();
  if (word == "Infinity") return Limits::infinity();
  return word == "-Infinity" ? std::optional(-Limits::infinity()) : std::nullopt;
}

/// Reads a number that a float can come near. Returns its end, or null if `begin` starts none.
inline const char* scan_number(const char* begin, Token& token) {
  constexpr std::ptrdiff_t kSurelyFinite = 300;
  const char* const digits = *begin == '-' ? begin + 1 : begin;
  const char* end = skip_digits(digits);
  if (end == digits || (*digits == '0' && end - digits > 1)) return nullptr;
  Tag tag = Tag::Integer;
  if (*end == '.') {
    const char* const fraction = end + 1;
    end = skip_digits(fraction);
    if (end == fraction) return nullptr;
    tag = Tag::Fraction;
  }
  const bool has_exponent = *end == 'e' || *end == 'E';
  if (has_exponent) {
    end = skip_digits(end[1] == '+' || end[1] == '-' ? end + 2 : end + 1);
    tag = Tag::Fraction;
  }
  if ((has_exponent || end - begin > kSurelyFinite) && !parse_float({begin, end})) return nullptr;
  token = {tag, begin, end};
  return end;
}

/// As `scan_number`, for `true`, `false` and `null` too. The text is padded.
inline const char* scan_unquoted(const char* begin, Token& token) {
  if (*begin <= '9') return scan_number(begin, token);
  const std::string_view word(begin, *begin == 'f' ? 5 : 4);
  if (word != "null" && word != "true" && word != "false") return nullptr;
  token = *begin == 'n' ? Token() : Token(Tag::Bool, word);
  return begin + word.size();
}

// Any JSON object or array, checked in full and laid out flat.

/// No record may have more levels of objects and arrays, its own included.
inline constexpr int kMaxDepth = 64;

/// One value. All that it holds follows it in memory.
struct Node {
  struct Iterator {
    const Node* node;
    const Node& operator*() const { return *node; }
    void operator++() { node += node->extent; }
    bool operator==(const Iterator&) const = default;
  };

  /// Its members or elements.
  Iterator begin() const { return {this + 1}; }
  Iterator end() const { return {this + extent}; }

  Token token;
  Text written = {};
  Text key = {};             ///< In its object.
  std::uint32_t extent = 1;  ///< Itself and all below it.
  /// Whether half of a surrogate pair became U+FFFD, in its text or in a key on the way to it.
  bool has_lone_surrogate = false;
};

/// An integer too large for an int becomes a decimal, if that keeps its digits. A number that would
/// be printed in another way keeps its spelling.
Value to_value(Token scalar);
/// Of keys that repeat, the last gives the value.
Value to_value(const Node& node);
/// A member, at any depth, whose object has its key earlier with another value. Null if none has.
const Node* find_repeated_key(const Node& node);

/// For one thread.
class TreeParser {
 public:
  /// Strings that had escapes are put in `arena`. The others point into the parsed text.
  explicit TreeParser(TextArena& arena);
  ~TreeParser();

  /// The root, valid until the next call, or what is wrong, to follow "the row ...". Takes text
  /// whose first byte after white space is a bracket.
  std::expected<const Node*, std::string> parse(Text text);

  /// What a string stands for, if it is valid and has no lone surrogate.
  /// `quoted` is padded, and includes both quotes.
  std::optional<Text> unescape(Text quoted);

 private:
  class Builder;
  std::unique_ptr<Builder> builder_;
};

}  // namespace headrace::json
