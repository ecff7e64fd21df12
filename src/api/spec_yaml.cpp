#include "api/job.h"

#include <ranges>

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

Map config_of(const TransformSpec& spec) {
  Value window;
  if (spec.window) {
    window =
        Map{{"group_by", name_items(spec.window->group_by)},
            {"sort_by", only_if(!spec.window->sort_by.empty(), sort_items(spec.window->sort_by))}};
  }
  List selected;
  for (const auto& [output, input] : spec.select) {
    selected.push_back(output.text == input.text ? Value(input.text)
                                                 : Map{{output.text, input.text}});
  }
  Map renamed;
  for (const auto& [output, input] : spec.rename) renamed.emplace_back(input.text, output.text);
  const bool keeps_fields = selected.empty() && spec.drop.empty() && renamed.empty();
  return {{"analytic_window", window},
          {"cxl", only_if(keeps_fields || !spec.cxl.is_blank(), code_text(spec.cxl))},
          {"select", only_if(!selected.empty(), selected)},
          {"drop", only_if(!spec.drop.empty(), name_items(spec.drop))},
          {"rename", only_if(!renamed.empty(), renamed)}};
}

Map config_of(const AggregateSpec& spec) {
  using enum AggregateSpec::Strategy;
  return {
      {"group_by", name_items(spec.group_by)},
      {"cxl", code_text(spec.cxl)},
      {"strategy", only_if(spec.strategy != Auto, spec.strategy == Hash ? "hash" : "streaming")},
      {"across_files", only_if(!spec.across_files, false)}};
}

Map config_of(const RouteSpec& spec) {
  Map conditions;
  for (const auto& [name, code] : spec.conditions)
    conditions.emplace_back(name.text, code_text(code));
  return {{"conditions", conditions},
          {"default", spec.default_branch.text},
          {"mode", only_if(spec.inclusive, "inclusive")}};
}

/// The dialect has no semi or anti join. Each is a join on the first match, and the anti join keeps
/// the rows for which the first key of the build side stayed null.
Map config_of(const CombineSpec& spec) {
  std::string body = code_text(spec.cxl);
  if (spec.kind == JoinKind::Anti) {
    Tree equality = spec.where.tree->expression;
    while (equality->op == cxl::Op::And) equality = equality->children.front();
    body.insert(0, formatted("filter {} == null\n", to_text(*equality->children.back())));
  }
  return {{"where", code_text(spec.where)},
          {"match", only_filters(spec.kind) ? "first" : "all"},
          {"on_miss", keeps_unpaired_driver(spec.kind) ? "null_fields" : "skip"},
          {"on_miss_build", only_if(keeps_unpaired_build(spec.kind), "null_fields")},
          {"drive", spec.drive ? Value(spec.drive->text) : Value()},
          {"cxl", body}};
}

Map config_of(const SortSpec& spec) { return {{"by", sort_items(spec.by)}}; }
Map config_of(const LimitSpec& spec) { return {{"rows", spec.rows}}; }

/// A Merge needs no settings, and the other kinds of node are only ever given in the dialect's
/// keys.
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
