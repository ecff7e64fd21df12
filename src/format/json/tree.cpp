#include "format/json/tree.h"

#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/strings.h"

namespace headrace::json {

namespace ondemand = simdjson::ondemand;
using simdjson::error_code;

static_assert(kPadding >= simdjson::SIMDJSON_PADDING);

namespace {

/// `escaped` is a valid string as it is written.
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

/// Whether the nearest float is printed with just this text, in CSV and in JSON.
bool prints_as_written(Text fraction) {
  // With the point, these are the 15 digits that any float keeps.
  constexpr std::size_t kLongest = 16;
  if (fraction.starts_with('-')) fraction.remove_prefix(1);
  return fraction.size() <= kLongest && fraction.contains('.') && !fraction.ends_with('0') &&
         !fraction.starts_with("0.0000") && fraction.find_first_of("eE") == Text::npos;
}

}  // namespace

/// simdjson checks only the values that are visited, so this visits all.
class TreeParser::Builder {
 public:
  explicit Builder(TextArena& arena) : arena_(arena) {}

  error_code parse(Text text) {
    nodes_.clear();
    in_lone_key_ = false;
    ondemand::document document;
    ondemand::value root;
    SIMDJSON_TRY(parser_.iterate(text.data(), text.size(), text.size() + kPadding).get(document));
    SIMDJSON_TRY(document.get_value().get(root));
    SIMDJSON_TRY(add(root, {}, 1));
    return document.at_end() ? simdjson::SUCCESS : simdjson::TRAILING_CONTENT;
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
  error_code add(ondemand::value value, Text key, int depth) {
    const Text first_token = value.raw_json_token();
    if (first_token.empty()) return simdjson::TAPE_ERROR;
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
        text = arena_.copy(text);
      } else {
        // If it were left unread, a colon after it would make simdjson take it for a key.
        SIMDJSON_TRY(value.get_raw_json_string().error());
      }
      token = {Tag::String, text};
    } else if (scan_unquoted(written.data(), token) != written.data() + written.size()) {
      if (!non_finite(written)) return simdjson::TAPE_ERROR;
      token = {Tag::Fraction, written};
    }
    nodes_.push_back({token, written, key, 1, is_lone});
    read_to_ = written.data() + written.size();
    return simdjson::SUCCESS;
  }

  error_code add_container(ondemand::value value, const char* begin, Text key, int depth) {
    if (depth > kMaxDepth) return simdjson::DEPTH_ERROR;
    const bool is_object = *begin == '{';
    const std::size_t index = nodes_.size();
    nodes_.emplace_back();
    read_to_ = begin + 1;
    SIMDJSON_TRY(is_object ? add_members(value, depth) : add_elements(value, depth));
    while (kWhiteSpace.contains(*read_to_)) ++read_to_;
    const Token token(is_object ? Tag::Object : Tag::Array, begin, ++read_to_);
    nodes_[index] = {token, token.text(), key, static_cast<std::uint32_t>(nodes_.size() - index),
                     in_lone_key_};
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
        key = arena_.copy(key);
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
  ondemand::parser parser_;
  std::vector<Node> nodes_;
  const char* read_to_ = nullptr;
  bool in_lone_key_ = false;
};

TreeParser::TreeParser(TextArena& arena) : builder_(std::make_unique<Builder>(arena)) {}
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

std::optional<Text> TreeParser::unescape(Text quoted) { return builder_->unescape(quoted); }

Value to_value(Token scalar) {
  const Text text = scalar.text();
  if (scalar.tag == Tag::Null) return {};
  if (scalar.tag == Tag::Bool) return Value(text == "true");
  if (scalar.tag == Tag::String) return Value(text);
  if (scalar.tag == Tag::Integer) {
    if (text == "-0") return {-0.0, text};
    if (const auto narrow = parse_int(text)) return Value(*narrow);
    if (const auto wide = parse_decimal(text)) return {*wide, text};
  }
  if (prints_as_written(text)) return Value(*parse_float(text));
  return {*non_finite(text).or_else([&] { return parse_float(text); }), text};
}

Value to_value(const Node& node) {
  if (!node.token.is_nested()) return to_value(node.token);
  if (node.token.tag == Tag::Array) {
    Value::Array items;
    for (const Node& element : node) items.push_back(to_value(element));
    return Value(std::move(items));
  }
  Value::Map entries;
  std::unordered_map<Text, std::size_t> places;
  for (const Node& member : node) {
    const auto [place, is_new] = places.try_emplace(member.key, entries.size());
    if (is_new) entries.emplace_back(member.key, Value());
    entries[place->second].second = to_value(member);
  }
  return Value(std::move(entries));
}

const Node* find_repeated_key(const Node& node) {
  std::vector<const Node*> members;
  for (const Node& part : std::span(&node, node.extent)) {
    if (part.token.tag != Tag::Object) continue;
    members.clear();
    for (const Node& member : part) members.push_back(&member);
    std::ranges::sort(members, {}, [](const Node* each) { return std::pair(each->key, each); });
    const auto first = std::ranges::adjacent_find(members, [](const Node* a, const Node* b) {
      return a->key == b->key && a->written != b->written;
    });
    if (first != members.end()) return first[1];
  }
  return nullptr;
}

}  // namespace headrace::json
