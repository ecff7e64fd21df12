#include "format/json/infer/start.h"

#include <algorithm>

#include "base/strings.h"
#include "format/json/format.h"
#include "format/json/options.h"
#include "format/json/token.h"

namespace headrace::infer {
namespace {

/// Walks through the first object, which may be cut short, and checks nothing.
class Outline {
 public:
  explicit Outline(std::string_view text) : text_(text) { walk_object(); }

  /// The keys that lead to the longest array of objects.
  const std::vector<std::string>& longest_array() const { return longest_; }
  std::size_t end() const { return at_; }

 private:
  /// The next byte that is not white space, or 0.
  char look() {
    at_ = std::min(text_.find_first_not_of(json::kWhiteSpace, at_), text_.size());
    return at_ < text_.size() ? text_[at_] : '\0';
  }

  std::string_view take_string() {
    const std::size_t begin = ++at_;
    while (at_ < text_.size() && text_[at_] != '"') at_ += text_[at_] == '\\' ? 2 : 1;
    const std::string_view inside = text_.substr(begin, at_ - begin);
    at_ = std::min(at_ + 1, text_.size());
    return inside;
  }

  /// Stops at the comma or bracket that follows it.
  void skip_value() {
    for (std::size_t depth = 0; look() != '\0';) {
      const char byte = text_[at_];
      const bool closes = byte == '}' || byte == ']';
      if (depth == 0 && (closes || byte == ',')) return;
      if (byte == '{' || byte == '[') ++depth;
      if (closes) --depth;
      if (byte == '"') {
        take_string();
      } else {
        ++at_;
      }
    }
  }

  void walk_member() {
    constexpr std::size_t kDeepest = 8;
    const std::string& key = path_.back();
    const bool can_be_named = !key.empty() && key.find_first_of(".\\/") == std::string::npos;
    const char first = look();
    if (first == '{' && can_be_named && path_.size() < kDeepest) return walk_object();
    const std::size_t begin = at_;
    skip_value();
    if (first != '[' || !can_be_named || at_ - begin <= longest_size_) return;
    const std::size_t element = text_.find_first_not_of(json::kWhiteSpace, begin + 1);
    if (element == std::string_view::npos || text_[element] != '{') return;
    longest_ = path_;
    longest_size_ = at_ - begin;
  }

  void walk_object() {
    for (char before = look(); before == '{' || before == ','; before = look()) {
      ++at_;
      if (look() != '"') break;
      path_.emplace_back(take_string());
      if (look() == ':') ++at_;
      walk_member();
      path_.pop_back();
    }
    if (look() == '}') ++at_;
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::vector<std::string> path_;
  std::vector<std::string> longest_;
  std::size_t longest_size_ = 0;
};

}  // namespace

Inference read_json_start(std::string_view start, bool may_wrap) {
  start.remove_prefix(std::min(start.find_first_not_of(json::kWhiteSpace), start.size()));
  Inference found{.options = {.format = json::format()}};
  json::SourceOptions& options = json::own(found.options);
  if (start.starts_with('[')) {
    options.shape = json::JsonShape::Array;
    return found;
  }

  const Outline outline(start);
  const std::string_view rest = start.substr(outline.end());
  if (may_wrap && json::is_blank(rest) && !outline.longest_array().empty()) {
    options.record_path = outline.longest_array();
    found.notes.push_back(
        formatted("The rows are taken from the array `{}`. What stands beside it is not read.",
                  printable(join(outline.longest_array(), "."))));
    return found;
  }
  const bool fills_a_line = !start.substr(0, outline.end()).contains('\n') &&
                            json::is_blank(rest.substr(0, rest.find('\n')));
  options.shape =
      fills_a_line || !start.starts_with('{') ? json::JsonShape::Lines : json::JsonShape::Object;
  return found;
}

}  // namespace headrace::infer
