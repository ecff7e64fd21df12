#include "cli/record.h"

#include <simdjson.h>

#include <algorithm>

#include "base/diagnostic.h"
#include "column/parse.h"

namespace headrace::cli {
namespace {

void put(Value::Map& map, std::string_view key, Value value) {
  const auto found = std::ranges::find(map, key, &Value::Map::value_type::first);
  if (found == map.end()) {
    map.emplace_back(key, std::move(value));
  } else {
    found->second = std::move(value);
  }
}

Value from_json(simdjson::dom::element element) {
  using simdjson::dom::element_type;
  switch (element.type()) {
    case element_type::NULL_VALUE: return {};
    case element_type::BOOL: return Value(element.get_bool().value_unsafe());
    case element_type::INT64: return Value(element.get_int64().value_unsafe());
    case element_type::STRING: return Value(element.get_string().value_unsafe());
    case element_type::ARRAY: {
      Value::Array items;
      for (const auto item : simdjson::dom::array(element)) items.push_back(from_json(item));
      return Value(std::move(items));
    }
    case element_type::OBJECT: {
      Value::Map entries;
      for (const auto [key, item] : simdjson::dom::object(element)) {
        put(entries, key, from_json(item));
      }
      return Value(std::move(entries));
    }
    default: return Value(element.get_double().value_unsafe());
  }
}

Value::Map parse_record(const std::string& text) {
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  const simdjson::error_code fault = parser.parse(text).get(root);
  if (fault == simdjson::SUCCESS && root.is_object()) return from_json(root).map();
  Diagnostic error = Diagnostic::error(
      "E450", formatted("`--record` takes a JSON object, not `{}`", printable(text)));
  if (fault != simdjson::SUCCESS) error.note(simdjson::error_message(fault));
  error.help(R"(as in `--record '{"price": 10.5}'`)").raise();
}

Value guess_value(std::string_view text) {
  if (text == "null") return {};
  if (text == "true" || text == "false") return Value(text == "true");
  if (const auto whole = parse_int(text)) return Value(*whole);
  if (const auto number = parse_float(text)) return Value(*number);
  if (simdjson::validate_utf8(text)) return Value(text);
  Diagnostic::error("E450", formatted("`--field` takes UTF-8, not `{}`", printable(text))).raise();
}

}  // namespace

Value::Map read_record(const EvalArguments& arguments) {
  Value::Map record = arguments.record ? parse_record(*arguments.record) : Value::Map{};
  for (const auto& [name, text] : arguments.fields) put(record, name, guess_value(text));
  return record;
}

}  // namespace headrace::cli
