// Functions on arrays and maps. One that takes a closure gets the closure's result for each
// element. One that edits a map gives a new map, which shares the parts that did not change.

#include <algorithm>
#include <charconv>
#include <ranges>

#include "cxl/functions/overload.h"

namespace headrace::cxl {
namespace {

using Array = Value::Array;

bool is_true(const Value& value) { return value.kind() == Kind::Bool && value.as<bool>(); }

Array filter(const Array& items, const Array& results) {
  Array kept;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (is_true(results[i])) kept.push_back(items[i]);
  }
  return kept;
}

Array map(const Array& /*items*/, const Array& results) { return results; }

Array flat_map(const Array& /*items*/, const Array& results) {
  Array flat;
  for (const Value& result : results) {
    if (result.kind() == Kind::Array) {
      flat.insert(flat.end(), result.array().begin(), result.array().end());
    } else if (!result.is_null()) {
      flat.push_back(result);
    }
  }
  return flat;
}

Value find(const Array& items, const Array& results) {
  const auto found = std::ranges::find_if(results, is_true);
  return found == results.end() ? Value() : items[found - results.begin()];
}

bool any(const Array& /*items*/, const Array& results) {
  return std::ranges::any_of(results, is_true);
}

Array without(const Array& items, std::int64_t index) {
  Array rest = items;
  if (index >= 0 && index < std::ssize(rest)) rest.erase(rest.begin() + index);
  return rest;
}

Text join_items(TextArena& arena, const Array& items, Text separator) {
  std::vector<std::string> parts(items.size());
  std::ranges::transform(items, parts.begin(), string_of);
  return arena.copy(join(parts, separator));
}

template <auto Body>
BoundFunction with_closure(const CallSite& call) {
  expect_arguments(call, 1, 1);
  if (call.args[1]->op != Op::Closure) {
    reject(call, call.args[1]->span,
           formatted("`{}` takes a closure, written `it => ...`", call.name));
  }
  return forms<Body>(call);
}

template <auto Body>
BoundFunction with_condition(const CallSite& call) {
  BoundFunction bound = with_closure<Body>(call);
  Expr closure = *call.args[1];
  ExprPtr& body = closure.args[0];
  const Kind kind = body->type.kind;
  if (kind != Kind::Bool && kind != Kind::Any && kind != Kind::Null) {
    reject(call, body->span,
           formatted("the closure of `{}` must give a bool, not {}", call.name, kind_name(kind)));
  }
  body = convert(body, Kind::Bool);
  call.args[1] = std::make_shared<const Expr>(std::move(closure));
  return bound;
}

BoundFunction bind_find(const CallSite& call) {
  const bool on_array =
      call.args[0]->type.kind == Kind::Array || call.args.back()->op == Op::Closure;
  return on_array ? with_condition<find>(call) : bind_find_pattern(call);
}

using enum Function::Closure;

using Map = Value::Map;

/// One step of a path such as `items[0].sku`.
struct PathStep {
  std::string_view key;
  std::optional<std::size_t> index;
};
using Path = std::span<const PathStep>;

constexpr std::size_t kMaxPathSteps = 64;

/// No steps if the path is malformed or too long.
std::vector<PathStep> parse_path(std::string_view text) {
  std::vector<PathStep> steps;
  for (;; text.remove_prefix(1)) {
    steps.push_back({text.substr(0, text.find_first_of(".[")), {}});
    text.remove_prefix(steps.back().key.size());
    while (text.starts_with('[')) {
      std::size_t index = 0;
      const auto [end, error] = std::from_chars(text.data() + 1, text.data() + text.size(), index);
      text.remove_prefix(end - text.data());
      if (error != std::errc() || !text.starts_with(']')) return {};
      text.remove_prefix(1);
      steps.push_back({{}, index});
    }
    if (steps.size() > kMaxPathSteps) return {};
    if (text.empty()) return steps;
    if (!text.starts_with('.')) return {};
  }
}

Map::iterator find_entry(Map& map, std::string_view key) {
  return std::ranges::find(map, key, &Map::value_type::first);
}

std::optional<Value> edited(const Value& container, Path path, const Value* replacement);

/// `map` with `replacement` at `path`, or with nothing there if that is null. Absent if the path
/// leads nowhere.
std::optional<Map> edited(Map map, Path path, const Value* replacement) {
  if (path.empty() || path[0].index) return std::nullopt;
  auto entry = find_entry(map, path[0].key);
  if (entry == map.end()) {
    if (replacement == nullptr) return std::nullopt;
    entry = map.emplace(entry, path[0].key, Value(Map()));
  }
  if (path.size() == 1 && replacement == nullptr) {
    map.erase(entry);
    return map;
  }
  std::optional<Value> inner = edited(entry->second, path.subspan(1), replacement);
  if (!inner) return std::nullopt;
  entry->second = *std::move(inner);
  return map;
}

std::optional<Array> edited(Array items, Path path, const Value* replacement) {
  if (!path[0].index || *path[0].index >= items.size()) return std::nullopt;
  const auto item = items.begin() + static_cast<std::ptrdiff_t>(*path[0].index);
  if (path.size() == 1 && replacement == nullptr) {
    items.erase(item);
    return items;
  }
  std::optional<Value> inner = edited(*item, path.subspan(1), replacement);
  if (!inner) return std::nullopt;
  *item = *std::move(inner);
  return items;
}

std::optional<Value> edited(const Value& container, Path path, const Value* replacement) {
  const auto box = [](auto&& contents) {
    return Value(std::forward<decltype(contents)>(contents));
  };
  if (path.empty()) return *replacement;
  if (container.kind() == Kind::Map) {
    return edited(container.map(), path, replacement).transform(box);
  }
  if (container.kind() != Kind::Array) return std::nullopt;
  return edited(container.array(), path, replacement).transform(box);
}

std::unexpected<std::string> bad_path(Text path) {
  return failure("`{}` is not a path of at most {} steps", printable(path), kMaxPathSteps);
}

Checked<std::optional<Map>> set(const Map& map, Text path, const Value& value) {
  const std::vector<PathStep> steps = parse_path(path);
  if (steps.empty()) return bad_path(path);
  return edited(map, steps, &value);
}

Checked<Map> unset(const Map& map, Text path) {
  const std::vector<PathStep> steps = parse_path(path);
  if (steps.empty()) return bad_path(path);
  return edited(map, steps, nullptr).value_or(map);
}

template <auto Edit>
BoundFunction bind_edit(const CallSite& call) {
  const Value* const path = literal_argument(call, 1, Kind::String);
  if (path != nullptr && parse_path(path->as<std::string>()).empty()) {
    reject_useless(call, 1, bad_path(path->as<std::string>()).error(), "write it as `a.b[0].c`");
  }
  return choose(call, {each_row<Edit>().safe_if(path != nullptr)});
}

Map remove_field(const Map& map, Text key) {
  Map rest = map;
  if (const auto entry = find_entry(rest, key); entry != rest.end()) rest.erase(entry);
  return rest;
}

Map merge(const Map& map, const Map& other) {
  Map merged = map;
  for (const auto& [key, value] : other) {
    if (const auto entry = find_entry(merged, key); entry != merged.end()) {
      entry->second = value;
    } else {
      merged.emplace_back(key, value);
    }
  }
  return merged;
}

template <auto Part>
Array parts(const Map& map) {
  return std::ranges::to<Array>(std::views::transform(map, Part));
}

constexpr std::string_view kArrayTopic = "Arrays";
constexpr std::string_view kMapTopic = "Maps";

constexpr auto kCollectionFunctions = std::to_array<Function>({
    {"filter", kArrayTopic, "array.filter(it => bool) -> array",
     "The elements for which the closure is true.", "[4, 9, 2].filter(it => it > 3)", "[4,9]",
     with_condition<filter>, EveryElement},
    {"map", kArrayTopic, "array.map(it => any) -> array", "The closure's result for each element.",
     "[4, 9].map(it => it * 10)", "[40,90]", with_closure<map>, EveryElement},
    {"flat_map", kArrayTopic, "array.flat_map(it => array) -> array",
     "The elements of all the results. Null adds nothing, and any other value adds itself.",
     R"(["a b", "c"].flat_map(it => it.split(" ")))", R"(["a","b","c"])", with_closure<flat_map>,
     EveryElement},
    {"find", kArrayTopic, "array.find(it => bool) -> any, or string.find(pattern: string) -> bool",
     "The first element for which the closure is true, or null. On a string, whether a regular "
     "expression matches any part of it.",
     "[4, 9, 12].find(it => it > 5)", "9", bind_find, UntilTrue},
    {"any", kArrayTopic, "array.any(it => bool) -> bool",
     "Whether the closure is true for some element.", "[4, 9].any(it => it < 0)", "false",
     with_condition<any>, UntilTrue},
    {"remove", kArrayTopic, "array.remove(index: int) -> array",
     "Without the element at `index`, counted from 0, if there is one.", "[4, 9, 2].remove(0)",
     "[9,2]", counting_forms<without>},
    {"join", kArrayTopic, "array.join(separator: string) -> string",
     "The elements, each as by `to_string`, with `separator` between them. Null counts as empty.",
     R"([2025, "Q4"].join("/"))", R"("2025/Q4")", forms<join_items>},
    {"keys", kMapTopic, "map.keys() -> array", "The keys, in the map's order.",
     "{w: 3, h: 2}.keys()", R"(["w","h"])", forms<parts<&Map::value_type::first>>},
    {"values", kMapTopic, "map.values() -> array", "The values, in the map's order.",
     "{w: 3, h: 2}.values()", "[3,2]", forms<parts<&Map::value_type::second>>},
    {"merge", kMapTopic, "map.merge(other: map) -> map",
     "The entries of both. Where both have a key, `other` gives the value.",
     "{w: 3, h: 2}.merge({w: 5, d: 1})", R"({"w":5,"h":2,"d":1})", forms<merge>},
    {"set", kMapTopic, "map.set(path: string, value: any) -> map",
     "With `value` at a path such as `a.b[0].c`, of at most 64 steps. Missing maps are made. Null "
     "if the path runs into another type or past an array's end.",
     R"({id: 1}.set("size.w", 3))", R"({"id":1,"size":{"w":3}})", bind_edit<set>},
    {"unset", kMapTopic, "map.unset(path: string) -> map",
     "Without what the path leads to, if anything. Later elements of an array move up.",
     R"({bins: [7, 8]}.unset("bins[0]"))", R"({"bins":[8]})", bind_edit<unset>},
    {"remove_field", kMapTopic, "map.remove_field(key: string) -> map",
     "Without exactly that key, which is not read as a path.", R"({w: 3, h: 2}.remove_field("w"))",
     R"({"h":2})", forms<remove_field>},
});

}  // namespace

std::span<const Function> collection_functions() { return kCollectionFunctions; }

}  // namespace headrace::cxl
