// Several values in one cell.
#include "format/column_parser.h"

#include <simdjson.h>

namespace headrace {
namespace {

CellParts split_delimited(std::string_view text, const SplitValues& split) {
  const auto consume = [&text](std::string_view mark) {
    if (mark.empty() || !text.starts_with(mark)) return false;
    text.remove_prefix(mark.size());
    return true;
  };
  CellParts parts{std::string()};
  while (!text.empty()) {
    if (consume(split.escape)) {
      // Before anything else, the escape stands for itself.
      const bool delimiter = consume(split.delimiter);
      if (!delimiter) consume(split.escape);
      *parts.back() += delimiter ? split.delimiter : split.escape;
    } else if (consume(split.delimiter)) {
      parts.emplace_back(std::string());
    } else {
      *parts.back() += text.front();
      text.remove_prefix(1);
    }
  }
  return parts;
}

/// The elements of a flat array. Numbers keep their digits, so that decimals stay exact.
std::optional<CellParts> split_json(std::string_view text) {
  using simdjson::ondemand::json_type;
  thread_local simdjson::ondemand::parser parser;
  const simdjson::padded_string padded(text);
  simdjson::ondemand::document document;
  simdjson::ondemand::array array;
  if (parser.iterate(padded).get(document) || document.get_array().get(array)) return std::nullopt;
  CellParts parts;
  for (auto element : array) {
    json_type type{};
    std::string_view part;
    if (element.type().get(type) || element.raw_json_token().get(part)) return std::nullopt;
    part = part.substr(0, part.find_first_of(" \t\r\n"));
    const bool is_valid = type == json_type::string ? !element.get_string().get(part)
                          : type == json_type::number
                              ? !element.get_double().error()
                              : part == "true" || part == "false" || part == "null";
    if (!is_valid) return std::nullopt;
    if (type == json_type::number && part == "-0") part = "0";
    parts.push_back(type == json_type::null ? std::nullopt : std::optional<std::string>(part));
  }
  return document.at_end() ? std::optional(std::move(parts)) : std::nullopt;
}

}  // namespace

std::optional<CellParts> split_cell(std::string_view text, const SplitValues& split) {
  if (text.empty()) return CellParts();
  return split.json ? split_json(text) : split_delimited(text, split);
}

}  // namespace headrace
