// JSON that is held in strings.

#include "column/json_text.h"
#include "column/nested.h"
#include "column/print.h"
#include "cxl/functions/json_path.h"
#include "cxl/functions/json_syntax.h"
#include "cxl/functions/overload.h"
#include "cxl/limits.h"

namespace headrace::cxl {
namespace {

json_text::Token root_token(const CheckedJson& checked, TextArena& arena) {
  if (checked.text.starts_with('{')) return {json_text::Tag::Object, checked.text};
  if (checked.text.starts_with('[')) return {json_text::Tag::Array, checked.text};
  // A scalar is read as the one element of an array.
  const Text array = arena.copy(formatted("[{}]", checked.text));
  json_text::Part only;
  json_text::PartReader({json_text::Tag::Array, array}, arena).next(only);
  return only.token;
}

Checked<Value> parse_json(Text text) {
  const Checked<CheckedJson> checked = check_json(text);
  if (!checked) return std::unexpected(checked.error());
  if (text.size() + (checked->values * sizeof(Value)) > kMaxBuiltBytes) {
    return failure(
        "the value is larger than {}; `json_path` takes a part without building the rest",
        byte_size(kMaxBuiltBytes));
  }
  TextArena arena;
  return json_text::to_value(root_token(*checked, arena));
}

Value try_parse_json(Text text) { return parse_json(text).value_or(Value()); }

bool is_json(Text text) { return check_json(text).has_value(); }

template <bool kUnquotes>
BoundFunction bind_json_path(const CallSite& call) {
  const auto extract =
      [paths = Prepared<JsonPath>(call, 1, parse_json_path), out = std::shared_ptr<ByteWriter>()](
          TextArena& arena, Text text, Text written) mutable -> Checked<std::optional<Text>> {
    const Checked<JsonPath>& path = paths.of(written);
    if (!path) return std::unexpected(path.error());
    const Checked<CheckedJson> checked = check_json(text);
    if (!checked) return std::unexpected(checked.error());
    const std::optional<json_text::Token> found =
        find_at_path(root_token(*checked, arena), *path, arena);
    if (!found || (kUnquotes && found->tag == json_text::Tag::Null)) return std::nullopt;
    if (kUnquotes && !found->is_nested()) return found->text();
    if (!out) out = std::make_shared<ByteWriter>();
    out->clear();
    json_text::append_token(*found, {.has_non_finite = true}, 0, *out);
    return arena.copy(out->view());
  };
  return choose(call, {each_row(extract)});
}

BoundFunction bind_to_json(const CallSite& call) {
  expect_arguments(call, 0, 0);
  const Type type = call.args[0]->type;
  const auto kernel = [type](std::span<const Column> args, RowFailures&) {
    Column result = Column::allocate(Kind::String, args[0].size());
    result.add_nulls_of(args[0]);
    ByteWriter out;
    for (std::size_t row = 0; Text& text : result.mutable_values<Text>()) {
      out.clear();
      append_json(shown_value(args[0], row++, type), {}, 0, out);
      text = result.arena().copy(out.view());
    }
    return result;
  };
  return {call.name, {Kind::String, may_be_null(type)}, false, kernel};
}

constexpr std::string_view kJsonTopic = "JSON";

constexpr auto kJsonFunctions = std::to_array<Function>({
    {"parse_json", kJsonTopic, "string.parse_json() -> any",
     "The value that it spells. Other text fails the row.", R"("[1, true]".parse_json())",
     "[1,true]", forms<parse_json>},
    {"try_parse_json", kJsonTopic, "string.try_parse_json() -> any",
     "The same, but null where that would fail the row.", R"("[1,".try_parse_json())", "null",
     forms<try_parse_json>},
    {"is_json", kJsonTopic, "string.is_json() -> bool", "Whether it is JSON.", R"("[1,".is_json())",
     "false", forms<is_json>},
    {"to_json", kJsonTopic, "any.to_json() -> string",
     "As a JSON Sink writes it, without spaces: dates and decimals are strings, and NaN is `null`.",
     "[1, null].to_json()", R"("[1,null]")", bind_to_json},
    {"json_path", kJsonTopic, "string.json_path(path: string) -> string",
     "The JSON at a [path](#json-paths), without spaces, or null if there is none. Text that is "
     "not JSON fails the row.",
     R"("[[4, 9], 2]".json_path("$[0]"))", R"("[4,9]")", bind_json_path<false>},
    {"json_path_text", kJsonTopic, "string.json_path_text(path: string) -> string",
     "The same, but a string loses its quotes, and JSON's `null` is null.",
     R"({sku: "A7"}.to_json().json_path_text("sku"))", R"("A7")", bind_json_path<true>},
});

}  // namespace

std::span<const Function> json_functions() { return kJsonFunctions; }

}  // namespace headrace::cxl
