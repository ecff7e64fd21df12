#include "format/json/tree.h"

#include <simdjson.h>

#include <unordered_map>
#include <vector>

#include "base/strings.h"

namespace headrace::json {

namespace ondemand = simdjson::ondemand;
using simdjson::error_code;

static_assert(kPadding >= simdjson::SIMDJSON_PADDING);

/// simdjson checks only the values that are visited, so this visits all.
class TreeParser::Builder {
 public:
  explicit Builder(TextArena& arena) : arena_(arena) {}

  error_code parse(Text text) {
    nodes_.clear();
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
    if (written.starts_with('"')) {
      Text text = written.substr(1, written.size() - 2);
      if (text.contains('\\')) {
        SIMDJSON_TRY(value.get_string().get(text));
        text = arena_.copy(text);
      } else {
        // If it were left unread, a colon after it would make simdjson take it for a key.
        SIMDJSON_TRY(value.get_raw_json_string().error());
      }
      token = {Tag::String, text};
    } else if (scan_unquoted(written.data(), token) != written.data() + written.size()) {
      return simdjson::TAPE_ERROR;
    }
    nodes_.push_back({token, written, key});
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
    nodes_[index] = {token, token.text(), key, static_cast<std::uint32_t>(nodes_.size() - index)};
    return simdjson::SUCCESS;
  }

  error_code add_members(ondemand::value value, int depth) {
    ondemand::object object;
    SIMDJSON_TRY(value.get_object().get(object));
    for (auto member : object) {
      ondemand::field field;
      SIMDJSON_TRY(std::move(member).get(field));
      Text key = field.escaped_key();
      if (key.contains('\\')) {
        SIMDJSON_TRY(field.unescaped_key(false).get(key));
        key = arena_.copy(key);
      }
      SIMDJSON_TRY(add(field.value(), key, depth + 1));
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
    if (const auto narrow = parse_int(text)) return Value(*narrow);
    if (const auto wide = parse_decimal(text)) return Value(*wide);
  }
  return Value(*parse_float(text));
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

}  // namespace headrace::json
