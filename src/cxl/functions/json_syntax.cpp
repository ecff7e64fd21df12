#include "cxl/functions/json_syntax.h"

#include <algorithm>
#include <cctype>

#include "column/json_text.h"
#include "column/parse.h"
#include "cxl/functions/utf8.h"

namespace headrace::cxl {
namespace {

/// Each `take` moves past what it names, or returns false at the fault.
class JsonChecker {
 public:
  explicit JsonChecker(Text text) : text_(text) {}

  Checked<CheckedJson> check() {
    skip_space();
    const std::size_t begin = at_;
    const bool is_whole = take_value(0);
    const std::size_t end = at_;
    if (is_whole) skip_space();
    if (is_whole && at_ == text_.size())
      return CheckedJson{text_.substr(begin, end - begin), values_};
    if (is_too_deep_) return failure("the JSON nests more than {} levels", json_text::kMaxDepth);
    if (at_ == text_.size()) return failure("the text is not JSON: it ends too soon");
    return failure("the text is not JSON from position {}", utf8::length(text_.substr(0, at_)));
  }

 private:
  char peek() const { return at_ < text_.size() ? text_[at_] : '\0'; }

  void skip_space() {
    while (peek() == ' ' || peek() == '\n' || peek() == '\t' || peek() == '\r') ++at_;
  }

  bool take(char wanted) {
    if (peek() != wanted) return false;
    ++at_;
    return true;
  }

  bool take(std::string_view word) {
    if (!text_.substr(at_).starts_with(word)) return false;
    at_ += word.size();
    return true;
  }

  bool take_digits() {
    const std::size_t begin = at_;
    while (peek() >= '0' && peek() <= '9') ++at_;
    return at_ > begin;
  }

  bool take_number() {
    constexpr std::size_t kSurelyInRange = 300;
    const std::size_t begin = at_;
    take('-');
    if (take("Infinity")) return true;
    if (!take('0') && !take_digits()) return false;
    if (take('.') && !take_digits()) return false;
    if (take('e') || take('E')) {
      if (!take('+')) take('-');
      if (!take_digits()) return false;
    } else if (at_ - begin <= kSurelyInRange) {
      return true;
    }
    if (parse_float(text_.substr(begin, at_ - begin))) return true;
    at_ = begin;
    return false;
  }

  bool take_escape() {
    if (!take('u')) return std::ranges::any_of(Text("\"\\/bfnrt"), [&](char c) { return take(c); });
    for (int digit = 0; digit < 4; ++digit, ++at_) {
      if (std::isxdigit(static_cast<unsigned char>(peek())) == 0) return false;
    }
    return true;
  }

  bool take_string() {
    if (!take('"')) return false;
    while (!take('"')) {
      if (static_cast<unsigned char>(peek()) < ' ') return false;
      if (text_[at_++] == '\\' && !take_escape()) return false;
    }
    return true;
  }

  bool take_key() {
    if (!take_string()) return false;
    skip_space();
    if (!take(':')) return false;
    skip_space();
    return true;
  }

  bool take_parts(char closing, int depth) {
    is_too_deep_ = depth == json_text::kMaxDepth;
    if (is_too_deep_) return false;
    ++at_;
    skip_space();
    if (take(closing)) return true;
    do {
      skip_space();
      if ((closing == '}' && !take_key()) || !take_value(depth + 1)) return false;
      skip_space();
    } while (take(','));
    return take(closing);
  }

  bool take_value(int depth) {
    ++values_;
    switch (peek()) {
      case '"': return take_string();
      case '[': return take_parts(']', depth);
      case '{': return take_parts('}', depth);
      case 't': return take("true");
      case 'f': return take("false");
      case 'n': return take("null");
      case 'N': return take("NaN");
      default: return take_number();
    }
  }

  Text text_;
  std::size_t at_ = 0;
  std::size_t values_ = 0;
  bool is_too_deep_ = false;
};

}  // namespace

Checked<CheckedJson> check_json(Text text) { return JsonChecker(text).check(); }

}  // namespace headrace::cxl
