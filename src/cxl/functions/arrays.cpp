// Functions on arrays. One that takes a closure gets the closure's result for each element.
#include <algorithm>

#include "cxl/functions/overload.h"
#include "cxl/functions/topics.h"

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

constexpr std::string_view kArrayTopic = "Arrays";
using enum Function::Closure;

constexpr auto kArrayFunctions = std::to_array<Function>({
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
});

}  // namespace

std::span<const Function> array_functions() { return kArrayFunctions; }

}  // namespace headrace::cxl
