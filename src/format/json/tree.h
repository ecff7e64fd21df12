// Any JSON object or array, checked in full and laid out flat.
#pragma once

#include <expected>
#include <memory>
#include <optional>
#include <string>

#include "base/buffer.h"
#include "column/value.h"
#include "format/json/token.h"

namespace headrace::json {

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
