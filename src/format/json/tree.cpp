#include "format/json/tree.h"

#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <utility>
#include <vector>

#include "base/strings.h"

namespace headrace::json {

namespace ondemand = simdjson::ondemand;
using simdjson::error_code;

static_assert(kPadding >= simdjson::SIMDJSON_PADDING);

namespace {

/// `escaped` is valid JSON as it is written.
bool has_lone_surrogate(Text escaped) {
  bool awaits_low = false;
  for (std::size_t at = 0; at < escaped.size(); ++at) {
    unsigned unit = 0;
    const bool is_escape = escaped[at] == '\\';
    if (is_escape) ++at;
    if (is_escape && escaped.substr(at).starts_with('u')) {
      std::from_chars(escaped.data() + at + 1, escaped.data() + at + 5, unit, 16);
      at += 4;
    }
    if (((unit & 0xFC00) == 0xDC00) != awaits_low) return true;
    awaits_low = (unit & 0xFC00) == 0xD800;
  }
  return awaits_low;
}

}  // namespace

/// simdjson checks only the values that are visited, so this visits all.
class TreeParser::Builder {
 public:
  Builder(TextArena& arena, RowBudget* budget) : arena_(arena), budget_(budget) {}

  error_code parse(Text text) {
    constexpr std::size_t kMaxKeptIndex = std::size_t{256} << 10;
    const error_code error = visit(text);
    // Its index takes up to four times the text.
    if (text.size() > kMaxKeptIndex) parser_ = ondemand::parser();
    return error;
  }

  /// For text that has been checked.
  void lay_out(const Part& root, bool has_lone_surrogate) {
    nodes_.clear();
    add_checked(root);
    nodes_.front().has_lone_surrogate = has_lone_surrogate;
  }

  std::optional<Text> unescape(Text quoted) {
    ondemand::document document;
    Text text;
    if (parser_.iterate(quoted.data(), quoted.size(), quoted.size() + kPadding).get(document) !=
            simdjson::SUCCESS ||
        document.get_string().get(text) != simdjson::SUCCESS) {
      return std::nullopt;
    }
    return arena_.copy(text);
  }

  const Node& root() const { return nodes_.front(); }

 private:
  error_code visit(Text text) {
    nodes_.clear();
    end_ = text.data() + text.size();
    in_lone_key_ = in_array_ = false;
    ondemand::document document;
    ondemand::value root;
    SIMDJSON_TRY(parser_.iterate(text.data(), text.size(), text.size() + kPadding).get(document));
    SIMDJSON_TRY(document.get_value().get(root));
    SIMDJSON_TRY(add(root, {}, 1));
    return document.at_end() ? simdjson::SUCCESS : simdjson::TRAILING_CONTENT;
  }

  void push(const Node& node) {
    if (in_array_) {
      array_has_lone_surrogate_ |= node.has_lone_surrogate;
      return;
    }
    if (budget_ != nullptr && nodes_.size() == nodes_.capacity())
      budget_->spend(2 * nodes_.size() * sizeof(Node));
    nodes_.push_back(node);
  }

  void add_checked(const Part& part) {
    const std::size_t index = nodes_.size();
    push({part.token, part.written, part.key});
    if (part.token.tag != Tag::Object) return;
    PartReader reader(part.token, arena_);
    for (Part member; reader.next(member);) add_checked(member);
    nodes_[index].extent = static_cast<std::uint32_t>(nodes_.size() - index);
  }

  Text kept(Text text) { return in_array_ ? text : arena_.copy(text); }

  error_code add(ondemand::value value, Text key, int depth) {
    const Text first_token = value.raw_json_token();
    // In an open array, simdjson takes a comma in the padding as a sign of another element.
    if (first_token.data() >= end_) return simdjson::TAPE_ERROR;
    if (first_token[0] == '{' || first_token[0] == '[') {
      return add_container(value, first_token.data(), key, depth);
    }
    const Text written = first_token.substr(0, first_token.find_last_not_of(kWhiteSpace) + 1);
    Token token;
    bool is_lone = in_lone_key_;
    if (written.starts_with('"')) {
      Text text = written.substr(1, written.size() - 2);
      if (text.contains('\\')) {
        SIMDJSON_TRY(value.get_string(/*allow_replacement=*/true).get(text));
        is_lone = is_lone || has_lone_surrogate(written);
        text = kept(text);
      } else {
        // If it were left unread, a colon after it would make simdjson take it for a key.
        SIMDJSON_TRY(value.get_raw_json_string().error());
      }
      token = {Tag::String, text};
    } else if (scan_unquoted(written.data(), token) != written.data() + written.size()) {
      if (!non_finite(written)) return simdjson::TAPE_ERROR;
      token = {Tag::Fraction, written};
    }
    push({token, written, key, 1, is_lone});
    read_to_ = written.data() + written.size();
    return simdjson::SUCCESS;
  }

  error_code add_container(ondemand::value value, const char* begin, Text key, int depth) {
    if (depth > kMaxDepth) return simdjson::DEPTH_ERROR;
    const bool is_object = *begin == '{';
    const std::size_t index = nodes_.size();
    push({.has_lone_surrogate = in_lone_key_});
    const bool was_in_array = std::exchange(in_array_, in_array_ || !is_object);
    if (!was_in_array) array_has_lone_surrogate_ = false;
    read_to_ = begin + 1;
    SIMDJSON_TRY(is_object ? add_members(value, depth) : add_elements(value, depth));
    in_array_ = was_in_array;
    while (kWhiteSpace.contains(*read_to_)) ++read_to_;
    const Token token(is_object ? Tag::Object : Tag::Array, begin, ++read_to_);
    if (in_array_) return simdjson::SUCCESS;
    nodes_[index] = {token, token.text(), key, static_cast<std::uint32_t>(nodes_.size() - index),
                     in_lone_key_ || (!is_object && array_has_lone_surrogate_)};
    return simdjson::SUCCESS;
  }

  error_code add_members(ondemand::value value, int depth) {
    ondemand::object object;
    SIMDJSON_TRY(value.get_object().get(object));
    const bool was_in_lone_key = in_lone_key_;
    for (auto member : object) {
      ondemand::field field;
      SIMDJSON_TRY(std::move(member).get(field));
      const Text escaped = field.escaped_key();
      Text key = escaped;
      if (key.contains('\\')) {
        SIMDJSON_TRY(field.unescaped_key(/*allow_replacement=*/true).get(key));
        in_lone_key_ = in_lone_key_ || has_lone_surrogate(escaped);
        key = kept(key);
      }
      SIMDJSON_TRY(add(field.value(), key, depth + 1));
      in_lone_key_ = was_in_lone_key;
    }
    return simdjson::SUCCESS;
  }

  error_code add_elements(ondemand::value value, int depth) {
    ondemand::array array;
    SIMDJSON_TRY(value.get_array().get(array));
    for (auto element : array) {
      ondemand::value item;
      SIMDJSON_TRY(element.get(item));
      SIMDJSON_TRY(add(item, {}, depth + 1));
    }
    return simdjson::SUCCESS;
  }

  TextArena& arena_;
  RowBudget* budget_;
  ondemand::parser parser_;
  std::vector<Node> nodes_;
  const char* end_ = nullptr;
  const char* read_to_ = nullptr;
  bool in_lone_key_ = false;
  bool in_array_ = false;
  bool array_has_lone_surrogate_ = false;
};

TreeParser::TreeParser(TextArena& arena, RowBudget* budget)
    : builder_(std::make_unique<Builder>(arena, budget)) {}
TreeParser::~TreeParser() = default;

std::expected<const Node*, std::string> TreeParser::parse(Text text) {
  switch (builder_->parse(text)) {
    case simdjson::SUCCESS: return &builder_->root();
    case simdjson::MEMALLOC: throw std::bad_alloc();
    case simdjson::UTF8_ERROR: return std::unexpected("is not UTF-8");
    case simdjson::DEPTH_ERROR:
      return std::unexpected(formatted("is nested more than {} levels deep", kMaxDepth));
    default: return std::unexpected("is not valid JSON");
  }
}

const Node& TreeParser::parse_element(const Part& element) {
  const bool is_lone = element.written.contains('\\') && has_lone_surrogate(element.written);
  // Only the parser finds the members that have one.
  if (is_lone && element.token.tag == Tag::Object) return **parse(element.written);
  builder_->lay_out(element, is_lone);
  return builder_->root();
}

std::optional<Text> TreeParser::unescape(Text quoted) { return builder_->unescape(quoted); }

std::optional<std::string> find_repeated_key(Token nested) {
  if (!nested.is_nested() || !nested.text().contains('{')) return std::nullopt;
  TextArena arena;
  PartReader reader(nested, arena);
  std::optional<std::string> inner;
  std::vector<std::pair<Text, Text>> members;
  for (Part part; reader.next(part);) {
    if (!inner) inner = find_repeated_key(part.token);
    if (nested.tag != Tag::Object) continue;
    constexpr std::size_t kUsualMembers = 8;
    members.reserve(kUsualMembers);
    members.emplace_back(part.key, part.written);
  }
  std::ranges::sort(members);
  const auto twice = std::ranges::adjacent_find(
      members, [](const auto& a, const auto& b) { return a.first == b.first && a != b; });
  return twice != members.end() ? std::string(twice->first) : inner;
}

}  // namespace headrace::json
