// Regular expressions. RE2 runs in time linear in the text, whatever the pattern. It brings some
// forty libraries with it, so it is in a module.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace headrace {

/// Threads may share one, but then wait for each other.
class Regex {
 public:
  enum class Anchor : std::uint8_t { None, Start, Both };

  virtual ~Regex() = default;

  /// Why the pattern is not valid. Empty if it is.
  virtual const std::string& error() const = 0;
  /// Without group 0, which is the whole match.
  virtual int group_count() const = 0;
  /// From group 0 on. A group without a name has an empty one.
  virtual std::vector<std::string> group_names() const = 0;

  /// Finds the first match at or after `from`. A group that took no part is given no data.
  virtual bool match(std::string_view text, std::size_t from, Anchor anchor,
                     std::span<std::string_view> groups) const = 0;
  bool is_in(std::string_view text) const { return match(text, 0, Anchor::None, {}); }
  bool is_all_of(std::string_view text) const { return match(text, 0, Anchor::Both, {}); }

  /// Why `rewrite`, in which `\1` stands for a group, cannot replace a match. Empty if it can.
  virtual std::string rewrite_error(std::string_view rewrite) const = 0;
  /// Whether there was a match.
  virtual bool replace(std::string& text, std::string_view rewrite, bool every_match) const = 0;
};

/// Raises if the module cannot be loaded.
std::unique_ptr<const Regex> compile_regex(std::string_view pattern);

inline constexpr int kRegexModuleVersion = 1;
struct RegexModuleTable {
  int version;
  decltype(&compile_regex) compile;
};

}  // namespace headrace
