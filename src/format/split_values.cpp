#include "format/split_values.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "base/strings.h"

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

/// Collects the elements of a flat array. Numbers keep their digits, so that decimals stay exact.
class ElementCollector {
 public:
  bool start_array(std::size_t /*size*/) { return !std::exchange(in_array_, true); }
  bool end_array() const { return in_array_; }
  bool null() { return add(std::nullopt); }
  bool boolean(bool value) { return add(value ? "true" : "false"); }
  bool number_integer(std::int64_t value) { return add(formatted("{}", value)); }
  bool number_unsigned(std::uint64_t value) { return add(formatted("{}", value)); }
  bool number_float(double /*value*/, const std::string& text) { return add(text); }
  bool string(const std::string& text) { return add(text); }

  static bool start_object(std::size_t /*size*/) { return false; }
  static bool key(const std::string& /*name*/) { return false; }
  static bool end_object() { return false; }
  static bool binary(const nlohmann::json::binary_t& /*bytes*/) { return false; }
  static bool parse_error(std::size_t /*offset*/, const std::string& /*token*/,
                          const std::exception& /*error*/) {
    return false;
  }

  CellParts parts;

 private:
  bool add(std::optional<std::string> part) {
    parts.push_back(std::move(part));
    return in_array_;
  }

  bool in_array_ = false;
};

}  // namespace

std::optional<CellParts> split_cell(std::string_view text, const SplitValues& split) {
  if (text.empty()) return CellParts();
  if (!split.json) return split_delimited(text, split);
  ElementCollector collector;
  if (!nlohmann::json::sax_parse(text, &collector)) return std::nullopt;
  return std::move(collector.parts);
}

}  // namespace headrace
