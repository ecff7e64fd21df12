// Functions on arrays. One that takes a closure gets the closure's result for each element.

#include "cxl/functions/arrays.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "column/fit.h"
#include "column/nested.h"
#include "cxl/checker/constants.h"
#include "cxl/checker/typing.h"
#include "cxl/elements.h"
#include "cxl/kernels/nested.h"
#include "cxl/types.h"

namespace headrace::cxl {
namespace {

using Arguments = std::span<const Column>;

void expect_closure(const CallSite& call) {
  expect_arguments(call, 1, 1);
  if (call.args[1]->op != Op::Closure) {
    reject(call, call.args[1]->span,
           formatted("`{}` takes a closure, written `it => ...`", call.name));
  }
}

/// The results of a condition, by row and by the element's place in it.
class Verdicts {
 public:
  Verdicts(const Column& results, Type type)
      : lists_(held_as(results, type)), truth_(rows_where(lists_.children().front(), true)) {}

  std::span<const std::uint8_t> of(std::size_t row) const {
    return {bytes_of(truth_) + lists_.ranges()[row].first, length_at(lists_, row)};
  }

 private:
  Column lists_;
  Column truth_;
};

/// `kernel` takes the arrays and their `Verdicts`.
template <class Kernel>
BoundFunction with_condition(const CallSite& call, Type result, Kernel kernel) {
  expect_closure(call);
  const Type verdicts = list_of({Kind::Bool});
  BoundFunction bound =
      choose(call, {{{Kind::Array, Kind::Array}, result, false, [=](Arguments args, RowFailures&) {
                       return kernel(args[0], Verdicts(args[1], verdicts));
                     }}});
  Expr closure = *call.args[1];
  ExprPtr& body = closure.args[0];
  const Kind kind = body->type.kind;
  if (kind != Kind::Bool && kind != Kind::Any && kind != Kind::Null && !body->type.is_lenient) {
    reject(call, body->span,
           formatted("the closure of `{}` must give a bool, not {}", call.name, kind_name(kind)));
  }
  body = convert(body, Kind::Bool);
  closure.type = verdicts;
  call.args[1] = make(std::move(closure));
  return bound;
}

BoundFunction bind_filter(const CallSite& call) {
  const Type type = part_of_receiver(call);
  return with_condition(call, type, [type](const Column& arrays, const Verdicts& verdicts) {
    ElementPicker picker(arrays);
    std::vector<Row> sizes(arrays.size());
    for (std::size_t row = 0; row < sizes.size(); ++row) {
      const std::span<const std::uint8_t> is_kept = verdicts.of(row);
      for (Row place = 0; place < is_kept.size(); ++place) {
        if (is_kept[place] != 0) picker.add(row, place);
        sizes[row] += is_kept[place];
      }
    }
    return arrays_from(type, picker.finish(type.element()), sizes, arrays);
  });
}

BoundFunction bind_find(const CallSite& call) {
  if (call.args[0]->type.kind != Kind::Array && call.args.back()->op != Op::Closure)
    return bind_find_pattern(call);
  const Type type = element_type(*call.args[0]);
  return with_condition(call, type, [type](const Column& arrays, const Verdicts& verdicts) {
    ElementPicker picker(arrays);
    for (std::size_t row = 0; row < arrays.size(); ++row) {
      const std::span<const std::uint8_t> holds = verdicts.of(row);
      if (const auto found = std::ranges::find(holds, 1); found != holds.end()) {
        picker.add(row, static_cast<Row>(found - holds.begin()));
      } else {
        picker.add_null();
      }
    }
    return picker.finish(type);
  });
}

/// `value(row)` for each row, and null where `arrays` is.
template <class Compute>
Column for_each_array(const Column& arrays, Compute value) {
  using T = std::invoke_result_t<Compute, std::size_t>;
  Column result = Column::allocate(detail::kind_of<T>(), arrays.size());
  for (std::size_t row = 0; T& each : result.mutable_values<T>()) each = value(row++);
  result.add_nulls_of(arrays);
  return result;
}

BoundFunction bind_any(const CallSite& call) {
  return with_condition(call, {Kind::Bool}, [](const Column& arrays, const Verdicts& verdicts) {
    return for_each_array(
        arrays, [&](std::size_t row) { return std::ranges::contains(verdicts.of(row), 1); });
  });
}

BoundFunction bind_all(const CallSite& call) {
  return with_condition(call, {Kind::Bool}, [](const Column& arrays, const Verdicts& verdicts) {
    return for_each_array(
        arrays, [&](std::size_t row) { return !std::ranges::contains(verdicts.of(row), 0); });
  });
}

BoundFunction bind_map(const CallSite& call) {
  expect_closure(call);
  return choose(call, {{{Kind::Array, Kind::Array},
                        call.args[1]->type.with_nulls(false),
                        false,
                        [](Arguments args, RowFailures&) { return args[1]; }}});
}

Value::Array flat_map(const Value::Array& /*items*/, const Value::Array& results) {
  return flattened(results);
}

BoundFunction bind_flat_map(const CallSite& call) {
  expect_closure(call);
  const Type body = call.args[1]->args[0]->type;
  const Type type = list_holding(body.kind == Kind::Array ? body.element() : body);
  const auto nested = [type](Arguments args) -> std::optional<Column> {
    const Column& results = args[1];
    if (!results.is_nested() || results.children().front().kind() != Kind::Array)
      return std::nullopt;
    const Column& inner = results.children().front();
    ElementPicker picker(inner);
    std::vector<Row> sizes(results.size());
    for (std::size_t row = 0; row < sizes.size(); ++row) {
      const Row before = picker.size();
      const Row first = results.ranges()[row].first;
      for (Row at = first; at < first + length_at(results, row); ++at)
        picker.add(at, 0, length_at(inner, at));
      sizes[row] = picker.size() - before;
    }
    return arrays_from(type, picker.finish(type.element()), sizes, results);
  };
  return choose(call, {each_row<flat_map>().with_type(type).or_nested(nested)});
}

BoundFunction bind_remove(const CallSite& call) {
  const Type type = part_of_receiver(call);
  const auto kernel = [type](Arguments args, RowFailures&) {
    ElementPicker picker(args[0]);
    std::vector<Row> sizes(args[0].size());
    for (std::size_t row = 0; row < sizes.size(); ++row) {
      const Row length = length_at(args[0], row);
      const std::int64_t index = args[1].values<std::int64_t>()[row];
      const Row before = index >= 0 && index < length ? static_cast<Row>(index) : length;
      sizes[row] = before < length ? length - 1 : length;
      picker.add(row, 0, before);
      picker.add(row, before + 1, sizes[row] - before);
    }
    Column rest = arrays_from(type, picker.finish(type.element()), sizes, args[0]);
    rest.add_nulls_of(args[1]);
    return rest;
  };
  BoundFunction bound = choose(call, {{{Kind::Array, Kind::Int}, type, false, kernel}});
  expect_not_negative(call, 1);
  return bound;
}

BoundFunction bind_join(const CallSite& call) {
  const auto kernel = [element = element_type(*call.args[0])](Arguments args, RowFailures&) {
    Column result = Column::allocate(Kind::String, args[0].size());
    for (const Column& arg : args) result.add_nulls_of(arg);
    std::string joined;
    std::size_t row = 0;
    for (const std::vector<Row>& rows : split_by_elements(args[0], args[0].size())) {
      ElementPicker picker(args[0]);
      for (const Row each : rows) picker.add(each, 0, length_at(args[0], each));
      const Column parts = strings_of(picker.finish(element), element);
      for (std::size_t next = 0; row <= rows.back(); ++row) {
        joined.clear();
        for (Row place = 0; place < length_at(args[0], row); ++place, ++next) {
          if (place > 0) joined += args[1].values<Text>()[row];
          if (!parts.is_null(next)) joined += parts.values<Text>()[next];
        }
        result.mutable_values<Text>()[row] = result.arena().copy(joined);
      }
    }
    return result;
  };
  return choose(call, {{{Kind::Array, Kind::String}, {Kind::String}, false, kernel}});
}

/// Of the first element that equals `wanted`, or -1.
std::int64_t boxed_place(const Value::Array& items, const Value& wanted) {
  const auto found =
      std::ranges::find_if(items, [&](const Value& item) { return is_same_value(item, wanted); });
  return found == items.end() ? -1 : found - items.begin();
}

/// `result(place)` for each row, with the place as `boxed_place` gives it.
template <class Result>
std::optional<Column> nested_search(Arguments args, Result result) {
  const Column& items = args[0].children().front();
  const Column& wanted = args[1];
  if (items.kind() != wanted.kind() || is_boxed(items.kind()) || items.kind() == Kind::DateTime)
    return std::nullopt;
  return visit_kind(items.kind(), [&]<class T>(std::type_identity<T>) {
    return for_each_array(args[0], [&](std::size_t row) {
      const Row first = args[0].ranges()[row].first;
      for (Row at = first; at < first + length_at(args[0], row); ++at) {
        if (items.is_null(at) != wanted.is_null(row)) continue;
        if (items.is_null(at) ||
            std::is_eq(headrace::order_of(items.values<T>()[at], wanted.values<T>()[row])))
          return result(at - first);
      }
      return result(-1);
    });
  });
}

Column negatives_as_null(Column places) {
  for (std::size_t row = 0; row < places.size(); ++row) {
    if (places.values<std::int64_t>()[row] < 0) places.set_null(row);
  }
  return places;
}

/// `index_of` by a hash table, if the receiver is written out as values of the kind that is looked
/// for. T is as a column holds that kind.
template <class T>
std::optional<Overload> search_of_written(const CallSite& call) {
  constexpr Kind kKind = detail::kind_of<T>();
  if (call.args.size() != 2 || call.args[0]->op != Op::Array || call.args[1]->type.kind != kKind)
    return std::nullopt;
  struct Table {
    ExprPtr items;  ///< Holds the text of the keys.
    std::unordered_map<T, std::int64_t> places;
  };
  const auto table = std::make_shared<Table>(call.args[0]);
  for (std::int64_t place = 0; const ExprPtr& item : table->items->args) {
    if (item->op != Op::Literal || item->literal.kind() != kKind) return std::nullopt;
    table->places.try_emplace(
        item->literal.as<std::conditional_t<kKind == Kind::String, std::string, T>>(), place++);
  }
  const auto kernel = [table](Arguments args, RowFailures&) {
    Column places = convert_each<T, std::int64_t>(args[1], Kind::Int, [&](T wanted) {
      const auto found = table->places.find(wanted);
      return found != table->places.end() ? found->second : -1;
    });
    return negatives_as_null(std::move(places));
  };
  return Overload{{Kind::Array, kKind}, {Kind::Int, true}, false, kernel};
}

/// Gives the receiver's elements and the value to look for one type.
void prepare_search(const CallSite& call) {
  if (call.args.size() != 2 || call.args[0]->type.kind != Kind::Array) return;
  call.args[1] = compared_with(call.args[1], call.args[0]->type.element());
  call.args[0] = compared_with(call.args[0], list_holding(call.args[1]->type));
}

using enum Function::Closure;

constexpr auto kArrayFunctions = std::to_array<Function>({
    {"filter", kArrayTopic, "array.filter(it => bool) -> array",
     "The elements for which the closure is true.", "[4, 9, 2].filter(it => it > 3)", "[4,9]",
     bind_filter, EveryElement},
    {"map", kArrayTopic, "array.map(it => any) -> array", "The closure's result for each element.",
     "[4, 9].map(it => it * 10)", "[40,90]", bind_map, EveryElement},
    {"flat_map", kArrayTopic, "array.flat_map(it => array) -> array",
     "The elements of all the results. Null adds nothing, and any other value adds itself.",
     R"(["a b", "c"].flat_map(it => it.split(" ")))", R"(["a","b","c"])", bind_flat_map,
     EveryElement},
    {"find", kArrayTopic, "array.find(it => bool) -> any, or string.find(pattern: string) -> bool",
     "The first element for which the closure is true, or null. On a string, whether a regular "
     "expression matches any part of it.",
     "[4, 9, 12].find(it => it > 5)", "9", bind_find, UntilTrue},
    {"any", kArrayTopic, "array.any(it => bool) -> bool",
     "Whether the closure is true for some element.", "[4, 9].any(it => it < 0)", "false", bind_any,
     UntilTrue},
    {"all", kArrayTopic, "array.all(it => bool) -> bool",
     "Whether the closure is true for every element. Null is not true.", "[4, 9].all(it => it > 0)",
     "true", bind_all, EveryElement},
    {"remove", kArrayTopic, "array.remove(index: int) -> array",
     "Without the element at `index`, counted from 0, if there is one.", "[4, 9, 2].remove(0)",
     "[9,2]", bind_remove},
    {"join", kArrayTopic, "array.join(separator: string) -> string",
     "The elements, each as by `to_string`, with `separator` between them. Null counts as empty.",
     R"([2025, "Q4"].join("/"))", R"("2025/Q4")", bind_join},
});

}  // namespace

std::span<const Function> array_functions() { return kArrayFunctions; }

Type part_of_receiver(const CallSite& call) {
  const Type type = call.args[0]->type;
  return {.kind = Kind::Array,
          .is_lenient = type.is_lenient,
          .interned_members = type.kind == Kind::Array ? type.interned_members : nullptr};
}

Value::Array flattened(const Value::Array& items) {
  Value::Array flat;
  for (const Value& item : items) {
    if (item.kind() == Kind::Array) {
      flat.insert(flat.end(), item.array().begin(), item.array().end());
    } else if (!item.is_null()) {
      flat.push_back(item);
    }
  }
  return flat;
}

Overload array_contains(const CallSite& call) {
  prepare_search(call);
  const auto boxed = [](const Value::Array& items, const Value& wanted) {
    return boxed_place(items, wanted) >= 0;
  };
  return each_row(boxed).or_nested([](Arguments args) {
    return nested_search(args, [](std::int64_t place) { return place >= 0; });
  });
}

Overload array_index_of(const CallSite& call) {
  if (std::optional<Overload> hashed = search_of_written<std::int64_t>(call))
    return *std::move(hashed);
  if (std::optional<Overload> hashed = search_of_written<Text>(call)) return *std::move(hashed);
  prepare_search(call);
  const auto boxed = [](const Value::Array& items, const Value& wanted) {
    const std::int64_t place = boxed_place(items, wanted);
    return place >= 0 ? std::optional(place) : std::nullopt;
  };
  return each_row(boxed).or_nested([](Arguments args) {
    return nested_search(args, [](std::int64_t place) { return place; })
        .transform(negatives_as_null);
  });
}

Overload array_length() {
  return {{Kind::Array}, {Kind::Int}, false, [](Arguments args, RowFailures&) {
            return for_each_array(
                args[0], [&](std::size_t row) { return std::int64_t{length_at(args[0], row)}; });
          }};
}

}  // namespace headrace::cxl
