// A frame's node as an entry of a pipeline file.
#include <ranges>

#include "api/bodies.h"
#include "api/job.h"
#include "column/print.h"
#include "column/zone.h"
#include "cxl/syntax/printer.h"

namespace headrace::api {
namespace {

/// A null setting is left out, and so has its default.
Value only_if(bool is_set, Value value) { return is_set ? std::move(value) : Value(); }

List name_items(std::span<const Name> names) {
  return std::ranges::to<List>(std::views::transform(names, &Name::text));
}

std::string code_text(const Code& code) {
  if (!code.tree) return std::string(code.span.text());
  // The parser refuses what a tree can hold but no text can, such as a name with a line break.
  const Span text = Span::embedded(to_text(*code.tree), {code.span.in_file().source});
  const auto parse =
      code.tree->expression ? cxl::syntax::parse_expression : cxl::syntax::parse_program;
  parse(text);
  return std::string(text.text());
}

Map config_of(const TransformSpec::Window& window) {
  Value frame;
  if (window.frame) {
    const auto& [by_range, preceding, following, is_start_open, is_end_open] = *window.frame;
    frame = Map{{"unit", by_range ? "range" : "rows"},
                {"preceding", only_if(preceding.text != "unbounded", preceding.text)},
                {"following", only_if(following.text != "0", following.text)},
                {"closed", only_if(is_start_open || is_end_open,
                                   is_end_open ? (is_start_open ? "none" : "left") : "right")}};
  }
  return {{"group_by", name_items(window.group_by)},
          {"sort_by", only_if(!window.sort_by.empty(), sort_items(window.sort_by))},
          {"frame", frame}};
}

Map config_of(const TransformSpec& spec) {
  Value window;
  Map named_windows;
  for (const TransformSpec::Window& each : spec.windows)
    (each.name.empty() ? window : named_windows.emplace_back(each.name, Value()).second) =
        config_of(each);
  List selected;
  for (const auto& [output, input] : spec.select) {
    selected.push_back(output.text == input.text ? Value(input.text)
                                                 : Map{{output.text, input.text}});
  }
  Map renamed;
  for (const auto& [output, input] : spec.rename) renamed.emplace_back(input.text, output.text);
  const bool keeps_fields = selected.empty() && spec.drop.empty() && renamed.empty();
  return {{"analytic_window", window},
          {"windows", only_if(!named_windows.empty(), named_windows)},
          {"max_expansion",
           only_if(spec.max_expansion != TransformSpec().max_expansion, spec.max_expansion)},
          {"cxl", only_if(keeps_fields || !spec.cxl.is_blank(), code_text(spec.cxl))},
          {"select", only_if(!selected.empty(), selected)},
          {"drop", only_if(!spec.drop.empty(), name_items(spec.drop))},
          {"rename", only_if(!renamed.empty(), renamed)}};
}

Map config_of(const AggregateSpec& spec) {
  using enum AggregateSpec::Strategy;
  List sets;
  for (const std::vector<Name>& set : spec.grouping_sets) sets.emplace_back(name_items(set));
  return {
      {"group_by", name_items(spec.group_by)},
      {"cxl", code_text(spec.cxl)},
      {"strategy", only_if(spec.strategy != Auto, spec.strategy == Hash ? "hash" : "streaming")},
      {"across_files", only_if(!spec.across_files, false)},
      {"grouping_sets", only_if(!sets.empty(), sets)},
      {"grouping_id", spec.grouping_id ? Value(spec.grouping_id->text) : Value()}};
}

Map config_of(const RouteSpec& spec) {
  Map conditions;
  for (const auto& [name, code] : spec.conditions)
    conditions.emplace_back(name.text, code_text(code));
  return {{"conditions", conditions},
          {"default", spec.default_branch.text},
          {"mode", only_if(spec.inclusive, "inclusive")}};
}

Map config_of(const CombineSpec::AsOf& as_of) {
  return {{"driver", code_text(as_of.driver)},
          {"build", code_text(as_of.build)},
          {"direction", std::string(direction_name(as_of.direction))},
          {"tolerance", as_of.tolerance ? Value(as_of.tolerance->text) : Value()},
          {"allow_exact_matches", only_if(!as_of.allows_equal, false)}};
}

Map config_of(const CombineSpec& spec) {
  const Value where = spec.where ? Value(code_text(*spec.where)) : Value();
  if (only_filters(spec.kind))
    return {{"kind", spec.kind == JoinKind::Semi ? "semi" : "anti"}, {"where", where}};
  const std::string body = code_text(spec.cxl);
  if (spec.as_of) return {{"where", where}, {"as_of", config_of(*spec.as_of)}, {"cxl", body}};
  if (!spec.where) return {{"kind", "cross"}, {"cxl", body}};
  return {{"where", where},
          {"match", "all"},
          {"on_miss", keeps_unpaired_driver(spec.kind) ? "null_fields" : "skip"},
          {"on_miss_build", only_if(keeps_unpaired_build(spec.kind), "null_fields")},
          {"drive", spec.drive ? Value(spec.drive->text) : Value()},
          {"cxl", body}};
}

Map config_of(const SortSpec& spec) { return {{"by", sort_items(spec.by)}}; }
Map config_of(const LimitSpec& spec) {
  return {{"rows", spec.rows ? Value(*spec.rows) : Value()},
          {"offset", only_if(spec.offset > 0 || !spec.rows, spec.offset)}};
}

Value config_of(const MergeSpec& spec) {
  constexpr std::array kOperations = {"union", "intersect", "except"};
  const auto [kind, keeps_repeats] = spec.operation;
  const std::string operation =
      formatted("{}{}", kOperations.at(std::to_underlying(kind)), keeps_repeats ? "_all" : "");
  return only_if(spec.operation != SetOperation() || spec.by_name,
                 Map{{"operation", only_if(spec.operation != SetOperation(), operation)},
                     {"by_name", only_if(spec.by_name, true)}});
}

Map typed_parameter(const headrace::Value& value) {
  if (value.is_null()) return {{"type", "string"}};
  if (value.kind() != Kind::DateTime)
    return {{"type", kind_name(value.kind())}, {"value", to_text(value)}};
  const auto time = value.as<headrace::DateTime>();
  return {
      {"type", kind_name(value.kind())},
      {"value", to_text(headrace::Value(headrace::DateTime(time.seconds, time.nanos, Zone::None)))},
      {"zone", only_if(time.zone != Zone::None, zone_name(time.zone))}};
}

Map config_of(const SqlSpec& spec) {
  Map parameters;
  for (const auto& [name, value] : spec.parameters) {
    if (is_boxed(value.kind())) {
      Diagnostic::error("E453",
                        formatted("the parameter `${}` is a list or a map, which YAML cannot hold",
                                  printable(name)))
          .help("give its values as a table")
          .raise();
    }
    parameters.emplace_back(name, typed_parameter(value));
  }
  return {{"query", spec.query.text()}, {"params", only_if(!parameters.empty(), parameters)}};
}

/// The other kinds of node are only ever given in the dialect's keys.
Value config_of(const auto& /*spec*/) { return {}; }

}  // namespace

Map entry_of(const FrameNode& node) {
  const Value config =
      std::visit([](const auto& spec) -> Value { return config_of(spec); }, *node.spec);
  return {{"type", node_kind_name(node.kind)}, {"config", config}};
}

List sort_items(std::span<const SortField> fields) {
  using enum SortField::Nulls;
  List items;
  for (const auto& [field, descending, nulls] : fields) {
    const Map item = {{"field", field.text},
                      {"order", only_if(descending, "desc")},
                      {"null_order", only_if(nulls != Last, nulls == First ? "first" : "drop")}};
    items.push_back(descending || nulls != Last ? Value(item) : field.text);
  }
  return items;
}

}  // namespace headrace::api
