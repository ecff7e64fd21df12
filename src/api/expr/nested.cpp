// Functions of lists and structs.
#include "api/expr/lowering.h"

namespace headrace::api {
namespace {

using Form = cxl::syntax::Node::Form;

/// An unchecked node, at the place of its first child.
Tree node_over(Form form, std::vector<Tree> children, std::string name = {}) {
  cxl::syntax::Node node{
      .form = form, .span = children.front()->span, .children = std::move(children)};
  node.name = {std::move(name), node.span};
  for (const Tree& child : node.children) node.depth = std::max(node.depth, child->depth + 1);
  return std::make_shared<const cxl::syntax::Node>(std::move(node));
}

/// With its whole type, which a literal list lacks. An operator over the tree has it checked.
Lowered with_type_of(Lowering& to, const Tree& tree) {
  const Lowered unchecked{tree};
  return {tree, to.infix(unchecked, cxl::Op::Coalesce, unchecked).type};
}

/// `list.function(it => it.method())`, or with `negates` the opposite test.
Lowered for_each_element(Lowering& to, const Lowered& list, std::string_view function,
                         std::string method, bool negates = false) {
  const Span& place = list.tree->span;
  const Tree element = std::make_shared<const cxl::syntax::Node>(
      cxl::syntax::Node{.form = Form::Name, .span = place, .name = {"it", place}});
  Tree body = node_over(Form::Method, {element}, std::move(method));
  if (negates) {
    cxl::syntax::Node opposite = *node_over(Form::Operator, {body});
    opposite.op = cxl::Op::Not;
    body = std::make_shared<const cxl::syntax::Node>(std::move(opposite));
  }
  return to.method(list, function, {{node_over(Form::Closure, {body}, "it")}});
}

/// The list, the index, and whether one outside the list gives null.
Lowered list_get(Lowering& to, Arguments x) {
  if (setting<bool>(x[2])) return to.method(x[0], "at", {x[1]});
  const Lowered length = to.method(x[0], "length");
  const Lowered is_inside =
      to.infix(to.infix(x[1], cxl::Op::Less, length), cxl::Op::And,
               to.infix(x[1], cxl::Op::GreaterOrEqual, to.prefix(cxl::Op::Negate, length)));
  const Lowered message = to.literal("the list has no such index; `null_on_oob` gives null");
  return to.method(x[0], "at", {to.method(x[1], "require", {is_inside, message})});
}

/// The list, the separator, and whether nulls are left out. Otherwise one makes the result null.
Lowered list_join(Lowering& to, Arguments x) {
  if (setting<bool>(x[2])) return to.method(to.method(x[0], "drop_nulls"), "join", {x[1]});
  return to.choice(to.method(x[0], "contains", {to.literal({})}), to.literal({}),
                   to.method(x[0], "join", {x[1]}));
}

Lowered list_of_numbers(Lowering& to, const Lowered& list) {
  return list.type.element().kind == Kind::Bool ? for_each_element(to, list, "map", "to_int")
                                                : list;
}

/// Of no values it is 0.
Lowered list_sum(Lowering& to, Arguments x) {
  const Lowered total = to.method(list_of_numbers(to, x[0]), "total");
  const Lowered zero =
      total.is(Kind::Duration) ? to.method(to.literal(0), "to_duration") : to.literal(0);
  return to.infix(total, cxl::Op::Coalesce, unless_null(to, x[0], zero));
}

/// NaN counts only if there is no other value.
Lowered list_max(Lowering& to, Arguments x) {
  Lowered largest = to.method(x[0], "largest");
  if (!largest.is(Kind::Float)) return largest;
  const Lowered numbers = for_each_element(to, x[0], "filter", "is_nan", true);
  return to.infix(to.method(numbers, "largest"), cxl::Op::Coalesce, largest);
}

/// The list, whether it descends, and whether nulls go last.
Lowered list_sort(Lowering& to, Arguments x) {
  if (setting<bool>(x[2])) return to.method(x[0], "sort", {x[1]});
  return to.method(to.method(x[0], "sort", {to.literal(!setting<bool>(x[1]))}), "reverse");
}

/// A length that is null takes the rest.
Lowered list_slice(Lowering& to, Arguments x) {
  if (x[2].is_null_literal()) return to.method(x[0], "slice", {x[1]});
  Lowered part = to.method(x[0], "slice", {x[1], x[2]});
  return x[2].may_be_null() ? to.infix(part, cxl::Op::Coalesce, to.method(x[0], "slice", {x[1]}))
                            : part;
}

Lowered list_of_one(Lowering& to, Arguments x) { return list_holding(to, x[0]); }

Lowered as_list(Lowering& to, Arguments x) {
  return x[0].is(Kind::Array) ? with_type_of(to, x[0].tree) : list_of_one(to, x);
}

/// The conversion after which an element may stand beside one of the type `other`, if it needs one.
std::string widening_beside(Type element, Type other) {
  if (element.kind == Kind::Bool && is_numeric(other.kind)) return "to_int";
  if (is_numeric(element.kind) && other.kind == Kind::Float &&
      (element.kind != other.kind || element.bits > other.bits))
    return "to_float";
  if (element.kind == Kind::Int && other.kind == Kind::Decimal) return "to_decimal";
  return element.kind == Kind::Date && other.kind == Kind::DateTime ? "to_datetime" : "";
}

Lowered widened_list(Lowering& to, Lowered list, Type other) {
  for (std::string method; !(method = widening_beside(list.type.element(), other)).empty();) {
    if (list.tree->form != Form::Array) {
      list = for_each_element(to, list, "map", method);
      continue;
    }
    std::vector<Tree> items = list.tree->children;
    for (Tree& item : items) item = to.method({item}, method).tree;
    list = with_type_of(to, node_over(Form::Array, std::move(items)));
  }
  return list;
}

/// Lists that are written out stay one such list.
Lowered concat_list(Lowering& to, Arguments x) {
  const Lowered second = widened_list(to, x[1], x[0].type.element());
  const Lowered first = widened_list(to, x[0], second.type.element());
  std::vector<Tree> items = first.tree->children;
  items.append_range(second.tree->children);
  const bool are_written =
      first.tree->form == Form::Array && second.tree->form == Form::Array && !items.empty();
  Lowered both = are_written ? with_type_of(to, node_over(Form::Array, std::move(items)))
                             : to.method(first, "append_all", {second});
  if (both.type.has_members() || !first.type.has_members() || !second.type.has_members())
    return both;
  Diagnostic::error("E200",
                    formatted("values of the types {} and {} cannot be taken together",
                              describe(first.type.element()), describe(second.type.element())))
      .help("give them one type with `cast`")
      .raise();
}

/// `fields` are the keys and values so far.
Lowered struct_with(Lowering& to, std::vector<Tree> fields, const Lowered& value,
                    const Lowered& name) {
  const std::string& key = setting<std::string>(name);
  // At the start of a key, a backslash is an escape.
  fields.push_back(to.literal(key.starts_with('\\') ? "\\" + key : key).tree);
  fields.push_back(value.tree);
  return with_type_of(to, node_over(Form::Map, std::move(fields)));
}

Lowered struct_field(Lowering& to, Arguments x) {
  const std::string& name = setting<std::string>(x[1]);
  std::vector<std::string> names;
  for (const Member& field : x[0].type.members()) names.push_back(field.name);
  if (x[0].type.is_struct && !std::ranges::contains(names, name)) {
    Diagnostic::error("E203", formatted("`{}` has no field `{}`", x[0].shown(), printable(name)))
        .suggest(name, names)
        .raise();
  }
  return with_type_of(to, node_over(Form::Index, {x[0].tree, x[1].tree}));
}

/// The value, the list of the old values and that of the new. Null if it is none of the old.
Lowered looked_up(Lowering& to, Arguments x) {
  // This raises for old values that it cannot be compared with.
  to.method(x[0], "is_in", {x[1]});
  return to.method(x[2], "at", {to.method(x[1], "index_of", {x[0]})});
}

Lowered is_replaced(Lowering& to, Arguments x) {
  return to.infix(to.method(x[1], "index_of", {x[0]}), cxl::Op::NotEqual, to.literal({}));
}

/// As in Polars, the new values take the type of the old.
Lowered replace_values(Lowering& to, Arguments x) {
  Lowered found = looked_up(to, x);
  if (!is_boxed(x[0].type.kind) && !x[0].is(Kind::Null))
    found = cast(to, std::array{found, to.literal(kind_name(x[0].type.kind)), to.literal(true)});
  return to.choice(is_replaced(to, x), found, x[0]);
}

Lowered replace_every_value(Lowering& to, Arguments x) {
  const Lowered is_known =
      to.infix(is_replaced(to, x), cxl::Op::Or, to.infix(x[0], cxl::Op::Equal, to.literal({})));
  const Lowered message =
      to.literal("`replace_strict` has nothing to put for it; add it, or give a `default`");
  return looked_up(to, std::array{to.method(x[0], "require", {is_known, message}), x[1], x[2]});
}

constexpr unsigned kList = bit(Kind::Array);

constexpr Rule kNestedRules[] = {
    {"list.len", 1, same<"length">, kList},
    {"list.get", 3, list_get, kList},
    {"list.contains", 2, same<"contains">, kList},
    {"list.join", 3, list_join, kList},
    {"list.sum", 1, list_sum, kList},
    {"list.mean", 1,
     [](Lowering& to, Arguments x) { return to.method(list_of_numbers(to, x[0]), "mean"); }, kList},
    {"list.min", 1, same<"smallest">, kList},
    {"list.max", 1, list_max, kList},
    {"list.sort", 3, list_sort, kList},
    {"list.reverse", 1, same<"reverse">, kList},
    {"list.unique", 1, same<"unique">, kList},
    {"list.slice", 3, list_slice, kList},
    {"list.drop_nulls", 1, same<"drop_nulls">, kList},
    {"list_of", 1, list_of_one},
    {"as_list", 1, as_list},
    {"list.concat", 2,
     [](Lowering& to, Arguments x) {
       return concat_list(to, std::array{as_list(to, x), as_list(to, x.subspan(1))});
     },
     kList},
    {"concat_list", 2, concat_list, kList},
    {"struct", 2, [](Lowering& to, Arguments x) { return struct_with(to, {}, x[0], x[1]); }},
    {"struct_with", 3,
     [](Lowering& to, Arguments x) { return struct_with(to, x[0].tree->children, x[1], x[2]); }},
    {"struct.field", 2, struct_field, bit(Kind::Map)},
    {"struct.json_encode", 1,
     [](Lowering& to, Arguments x) {
       return to.infix(to.method(x[0], "to_json"), cxl::Op::Coalesce, to.literal("null"));
     },
     bit(Kind::Map)},
    {"name_of", 1,
     [](Lowering&, Arguments x) -> Lowered {
       Diagnostic::error("E451", formatted("`{}` needs a name for its field", x[0].shown()))
           .help("give it one with `alias`")
           .raise();
     }},
    {"replace_values", 3, replace_values},
    {"replace_strict", 3, replace_every_value},
    {"replace_or", 4,
     [](Lowering& to, Arguments x) {
       return to.choice(is_replaced(to, x), looked_up(to, x), x[3]);
     }},
};

}  // namespace

Lowered list_holding(Lowering& to, const Lowered& element) {
  return with_type_of(to, node_over(Form::Array, {element.tree}));
}

std::span<const Rule> nested_rules() { return kNestedRules; }

}  // namespace headrace::api
