// Functions of lists, structs and maps.

#include <algorithm>

#include "base/strings.h"
#include "cxl/checker/typing.h"
#include "plan/sql/values/values.h"
#include "sql/parse.h"

namespace headrace::sql {
namespace {

/// From 0, for a place that counts from 1, or if it is negative from the end.
ExprPtr place_in(const ExprPtr& container, const ExprPtr& place, const Span& span) {
  ExprPtr from_start = arithmetic("-", place, integer(1), span);
  if (const Value* number = written(place, Kind::Int);
      number != nullptr && number->as<std::int64_t>() >= 0)
    return from_start;
  return choice({compare("<", place, integer(0), span),
                 arithmetic("+", function("length", {container}, span), place, span), from_start},
                span);
}

/// Both ends are inside.
ExprPtr slice(FunctionCall& x) {
  const ExprPtr first = function("max", {place_in(x[0], x[1], x.span), integer(0)});
  const ExprPtr count = arithmetic(
      "-", arithmetic("+", place_in(x[0], x[2], x.span), integer(1), x.span), first, x.span);
  return function(x[0]->type.kind == Kind::String ? "substring" : "slice",
                  {x[0], first, function("max", {count, integer(0)})}, x.span);
}

ExprPtr contains(FunctionCall& x) {
  ExprPtr found = function("contains", x.args, x.span);
  if (x[0]->type.kind == Kind::String || !cxl::may_be_null(x[1]->type)) return found;
  return operation(cxl::Op::If, {negated(is_null(x[1])), found}, x.span);
}

/// Null unless `x[1]` is a list that is written out, and has no null.
ExprPtr among_written(const FunctionCall& x) {
  const std::vector<ExprPtr>& items = x[1]->args;
  const auto may_be_null = [](const ExprPtr& item) { return cxl::may_be_null(item->type); };
  if (x[1]->op != cxl::Op::Array || items.empty() || std::ranges::any_of(items, may_be_null))
    return nullptr;
  FunctionCall listed{items, x.span};
  listed.args.insert(listed.args.begin(), x[0]);
  return find_scalar_function("in")->bind(listed);
}

ExprPtr in_list(FunctionCall& x) {
  if (ExprPtr found = among_written(x)) return found;
  FunctionCall reversed{{x[1], x[0]}, x.span};
  return contains(reversed);
}

/// As IN of a subquery that gives the elements.
ExprPtr equals_any(FunctionCall& x) {
  if (ExprPtr found = among_written(x)) return found;
  const ExprPtr list = as_list(x[1], x.span);
  const ExprPtr count = function("length", {list}, x.span);
  const ExprPtr has_null =
      compare("<", function("length", {function("drop_nulls", {list}, x.span)}), count, x.span);
  const ExprPtr doubt = operation(cxl::Op::And, {has_null, cxl::null_of(Kind::Bool, {})});
  return choice({compare(">", count, integer(0), x.span),
                 operation(cxl::Op::Or, {in_list(x), doubt}), truth(false)},
                x.span);
}

/// `range` leaves out its end, and `generate_series` does not.
template <bool kHasEnd>
ExprPtr series(FunctionCall& x) {
  if (x.size() == 1) x.args.insert(x.args.begin(), integer(0));
  const bool of_times = x[0]->type.kind != Kind::Int && x[0]->type.kind != Kind::Null;
  if (!of_times) {
    const ExprPtr step = x.size() > 2 ? x[2] : integer(1);
    const ExprPtr end =
        kHasEnd ? x[1] : arithmetic("-", x[1], function("sign", {step}, x.span), x.span);
    return function("series", {x[0], end, step}, x.span);
  }
  const std::string step = x.size() > 2 ? span_text(x[2], x.span) : "1d";
  ExprPtr end = cast(x[1], Kind::DateTime, x.span);
  if (!kHasEnd)
    end = arithmetic("-", end, cxl::literal(Value(Kind::Duration, step.starts_with('-') ? -1 : 1)),
                     x.span);
  return function("series", {cast(x[0], Kind::DateTime, x.span), end, text(step)}, x.span);
}

ExprPtr sorted(FunctionCall& x) {
  const std::string way = x.size() > 1 ? lower_case(x.word(1)) : "asc";
  if (way != "asc" && way != "desc")
    Diagnostic::error("E200", "the order is 'ASC' or 'DESC'").at(x.span).raise();
  return function("sort", {x[0], truth(way == "desc")}, x.span);
}

/// A null list counts as an empty one.
ExprPtr appended(const ExprPtr& first, const ExprPtr& second, const Span& span) {
  FunctionCall any{{function("append_all", {first, second}, span), first, second}, span};
  return find_scalar_function("coalesce")->bind(any);
}

ExprPtr present(const FunctionCall& x) { return function("drop_nulls", {x[0]}, x.span); }

/// A list that has only nulls gives null.
ExprPtr joined_elements(FunctionCall& x) {
  const ExprPtr count = function("length", {present(x)}, x.span);
  const ExprPtr has_text =
      operation(cxl::Op::Or, {compare(">", count, integer(0), x.span),
                              compare("=", function("length", {x[0]}), count, x.span)});
  return choice({has_text, function("join", {present(x), x[1]}, x.span), cxl::literal({})}, x.span);
}

constexpr auto kListFunctions = std::to_array<ScalarFunction>({
    {"[],list_extract,list_element,array_extract,struct_extract", 2, 2,
     [](FunctionCall& x) { return subscript(x[0], x[1], x.span); }},
    {"list_slice,array_slice", 3, 3, slice},
    {"list_value,list_pack", 0, ScalarFunction::kAny,
     [](FunctionCall& x) { return list_of_values(x.args, x.span); }},
    {"contains,list_contains,array_contains,list_has,array_has", 2, 2, contains},
    {"in list", 2, 2, in_list},
    {"= any", 2, 2, equals_any},
    {"array_length", 1, 2,
     [](FunctionCall& x) {
       const Value* const dimension = x.size() > 1 ? written(x[1], Kind::Int) : nullptr;
       if (x.size() > 1 && (dimension == nullptr || dimension->as<std::int64_t>() != 1))
         refuse(x.span, "a dimension other than 1");
       return function("length", {x[0]}, x.span);
     }},
    {"list_position,list_indexof,array_position", 2, 2,
     [](FunctionCall& x) {
       return arithmetic("+", function("index_of", x.args, x.span), integer(1), x.span);
     }},
    {"list_concat,list_cat,array_concat,array_cat", 2, 2,
     [](FunctionCall& x) { return appended(x[0], x[1], x.span); }},
    {"list_append,array_append", 2, 2,
     [](FunctionCall& x) { return appended(x[0], cxl::array_of({x[1]}, x.span), x.span); }},
    {"list_prepend,array_prepend", 2, 2,
     [](FunctionCall& x) { return appended(cxl::array_of({x[0]}, x.span), x[1], x.span); }},
    {"list_sort,array_sort", 1, 2, sorted},
    {"list_reverse_sort", 1, 1,
     [](FunctionCall& x) { return function("sort", {x[0], truth(true)}, x.span); }},
    {"list_reverse,array_reverse", 1, 1, nullptr, "reverse"},
    {"list_distinct,array_distinct", 1, 1,
     [](FunctionCall& x) { return function("unique", {present(x)}, x.span); }},
    {"list_unique,array_unique", 1, 1,
     [](FunctionCall& x) {
       return function("length", {function("unique", {present(x)}, x.span)});
     }},
    {"flatten", 1, 1, nullptr, "flatten"},
    {"list_sum", 1, 1, nullptr, "total"},
    {"list_avg", 1, 1, nullptr, "mean"},
    {"list_min", 1, 1, nullptr, "smallest"},
    {"list_max", 1, 1, nullptr, "largest"},
    {"list_transform,list_apply,array_transform,apply", 2, 2, nullptr, "map"},
    {"list_filter,array_filter,filter", 2, 2, nullptr, "filter"},
    {"array_to_string", 2, 2, joined_elements},
    {"range", 1, 3, series<false>},
    {"generate_series", 1, 3, series<true>},
    {"map_keys", 1, 1, nullptr, "keys"},
    {"map_values", 1, 1, nullptr, "values"},
});

}  // namespace

ExprPtr list_of_values(std::vector<ExprPtr> items, const Span& span) {
  make_alike(items, span);
  return cxl::array_of(std::move(items), span);
}

ExprPtr as_list(const ExprPtr& value, const Span& span) {
  const Kind kind = value->type.kind;
  if (kind == Kind::Array || kind == Kind::Any || kind == Kind::Null)
    return cxl::convert(value, Kind::Array);
  Diagnostic::error("E200", formatted("this needs a list, not {}", type_word(kind)))
      .at(span)
      .raise();
}

ExprPtr subscript(const ExprPtr& container, const ExprPtr& key, const Span& span) {
  const Type type = container->type;
  if (type.kind == Kind::String) {
    FunctionCall one{{container, key, integer(1)}, span};
    return substring(one);
  }
  const Value* const name = written(key, Kind::String);
  if (type.is_struct && name != nullptr) {
    std::vector<std::string> names;
    for (const Member& field : type.members()) names.push_back(field.name);
    const auto& wanted = name->as<std::string>();
    auto found = std::ranges::find(names, wanted);
    if (found == names.end()) found = std::ranges::find(names, lower_case(wanted), lower_case);
    if (found != names.end()) return cxl::element_of(container, text(*found), span);
    Diagnostic::error("E203", formatted("the struct has no field `{}`", printable(wanted)))
        .at(span)
        .suggest(wanted, names)
        .raise();
  }
  const bool is_of_text = key->type.kind == Kind::String;
  if (type.kind != Kind::Any && type.kind != Kind::Null && key->type.kind != Kind::Null &&
      (is_of_text ? type.kind != Kind::Map
                  : type.kind != Kind::Array && (type.kind != Kind::Map || type.is_struct))) {
    Diagnostic::error("E200", formatted("{} has no {}", type_word(type.kind),
                                        is_of_text ? "fields" : "numbered elements"))
        .at(span)
        .raise();
  }
  if (type.kind == Kind::Map || key->type.kind == Kind::String)
    return cxl::element_of(container, key, span);
  const ExprPtr place = place_in(container, key, span);
  const Value* const number = written(place, Kind::Int);
  return cxl::element_of(
      container,
      number != nullptr && number->as<std::int64_t>() < 0 ? cxl::null_of(Kind::Int, {}) : place,
      span);
}

std::span<const ScalarFunction> list_functions() { return kListFunctions; }

}  // namespace headrace::sql
