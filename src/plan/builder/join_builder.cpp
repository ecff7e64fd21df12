#include "plan/builder/join_builder.h"

#include <algorithm>

#include "cxl/types.h"
#include "plan/steps/compute.h"

namespace headrace {
namespace {

/// The closest row is found among those that an index gives, so nothing may be left to test.
void check_indexable(const PlanBuilder& builder, const Join& join) {
  for (const JoinCondition& condition : join.conditions) {
    const bool is_time = &condition == &join.conditions.back();
    if (!condition.tests_pairs() && (condition.role == JoinCondition::Role::Bound) == is_time)
      continue;
    Diagnostic::error("E314", formatted("the as-of join `{}` cannot use `{}`", builder.name(),
                                        printable(condition.text)))
        .at(join.rules.span)
        .note("it compares one value of each input, beside equalities and conditions on one input")
        .help("compute what can fail in a Transform before it, and test the rest in its `cxl`")
        .raise();
  }
}

}  // namespace

JoinBuilder::JoinBuilder(const PlanBuilder& builder, std::span<const std::string> names,
                         std::vector<Relation> inputs, JoinRequest request)
    : builder_(builder),
      inputs_(std::move(inputs)),
      request_(std::move(request)),
      first_phase_(builder.take_phases(static_cast<int>(inputs_.size()) + 2)),
      site_(site_of(inputs_[request_.driver], inputs_.size())),
      out_(inputs_[request_.driver]) {
  HEADRACE_CHECK(request_.kind <= JoinKind::Left || (inputs_.size() == 2 && !request_.collects));
  if (only_filters(request_.kind)) request_.rules.match = MatchRules::Match::First;
  if (keeps_unpaired_build(request_.kind)) {
    out_.schema.fields = {};
    for (const Field& field : inputs_[request_.driver].schema.fields)
      out_.schema.fields.push_back({field.name, field.type.or_null(), field.id});
    for (Field& field : out_.schema.hidden) field.type = field.type.or_null();
  }
  for (std::size_t input = 0; input < inputs_.size(); ++input) {
    const bool drives = input == request_.driver;
    Schema& schema = columns_.emplace_back(names[input], drives ? out_.schema : Schema{}).second;
    if (drives) continue;
    for (const Field& field : inputs_[input].schema.fields)
      schema.fields.push_back(build_output(input, field));
  }
}

Relation JoinBuilder::on(const cxl::ExprPtr& condition) {
  std::vector<JoinLink> links = link_inputs(condition);
  const auto fed = std::ranges::find_if(links, &JoinLink::feeds_later);
  if (fed != links.end() && request_.collects) {
    Diagnostic::error("E311", formatted("`{}` cannot both collect `{}` and tie another input to it",
                                        builder_.name(), columns_[fed->input].first))
        .at(request_.rules.span)
        .help("join those two inputs in a Combine of their own, and collect its rows")
        .raise();
  }
  const bool picks = fed != links.end() && (request_.rules.match != MatchRules::Match::All ||
                                            request_.rules.requires_match);
  const bool keeps_build = keeps_unpaired_build(request_.kind);
  std::vector<Join> joins;
  for (JoinLink& link : links) {
    Join& join = joins.emplace_back(make_join(link, picks));
    builder_.compute(out_, std::move(link.driver_statements), site_);
    cxl::Statements origins = keeps_build ? merge_origins(link.input, join) : cxl::Statements{};
    out_.step =
        builder_.add(std::make_shared<Join>(join), {inputs_[link.input].step, out_.step}, site_);
    builder_.compute(out_, std::move(origins));
    if (request_.collects) {
      add_collect(join, link);
    } else if (!only_filters(request_.kind)) {
      for (const Field& field : columns_[link.input].second.fields)
        out_.schema.fields.push_back(builder_.plan().columns[field.id]);
    }
  }
  if (keeps_build) site_ = site_of(out_, inputs_.size() + 1);
  if (picks) add_pick(joins, links.front());
  out_.order = out_.order.mixed(
      builder_.loss(builder_.node().kind == NodeKind::Combine ? "is a Combine" : "has a join"));
  return std::move(out_);
}

// The phases put the build sides' dead letters before the driver's.
FailureSite JoinBuilder::site_of(Relation& input, std::size_t phase) const {
  FailureSite site =
      builder_.failure_site(input, "combine:" + builder_.name(), "combine_output_row");
  site.phase = first_phase_ + static_cast<int>(phase);
  return site;
}

ColumnId JoinBuilder::int_column(std::string name) const {
  return builder_.new_column(std::move(name), {Kind::Int}).id;
}

Field JoinBuilder::build_output(std::size_t input, const Field& field) const {
  const Type type = keeps_unpaired_driver(request_.kind) ? field.type.or_null() : field.type;
  return {field.name, type,
          builder_
              .new_column(columns_[input].first.empty() ? field.name
                                                        : columns_[input].first + "." + field.name,
                          type)
              .id};
}

MatchRules JoinBuilder::rules_for(const JoinLink& link) const {
  MatchRules rules = request_.rules;
  rules.others = formatted("`{}`", columns_[link.input].first);
  rules.label = {link.keys, site_.origin};
  return rules;
}

Join JoinBuilder::make_join(JoinLink& link, bool picks) {
  Join join{.kind = request_.kind,
            .conditions = std::move(link.conditions),
            .rules = rules_for(link),
            .position = int_column("$driver_position"),
            .outcome = int_column("$outcome"),
            .as_of = as_of_};
  if (join.as_of) check_indexable(builder_, join);
  if (picks && link.feeds_later) join.rules.match = MatchRules::Match::All;
  if (picks && std::exchange(join.rules.requires_match, false)) join.kind = JoinKind::Left;
  prepare_build(link, join);
  for (const Field& field : inputs_[link.input].schema.hidden) {
    const bool is_carried = request_.carries_correlation_keys &&
                            field.name.starts_with(hidden_name::kCorrelationPrefix);
    if (!is_carried || out_.schema.find_hidden(field.name) != nullptr) continue;
    const Field& output = out_.schema.hidden.emplace_back(build_output(link.input, field));
    join.build_columns.push_back({field.id, output.id});
  }
  return join;
}

void JoinBuilder::prepare_build(JoinLink& link, Join& join) {
  Relation& input = inputs_[link.input];
  const Schema& outputs = columns_[link.input].second;
  for (std::size_t i = 0; i < outputs.fields.size(); ++i)
    join.build_columns.push_back({input.schema.fields[i].id, outputs.fields[i].id});
  if (link.build_statements.empty()) return;

  for (cxl::Statement& statement : link.build_statements) {
    const Field& output = builder_.plan().columns[statement.target];
    statement.expr = join.on_build_input(statement.expr, builder_.plan().columns);
    statement.target = builder_.new_column(output.name, output.type).id;
    join.build_columns.push_back({statement.target, output.id});
  }
  FailureSite site = site_of(input, link.input);
  builder_.compute(input, std::move(link.build_statements), std::move(site));
}

cxl::Statements JoinBuilder::merge_origins(std::size_t input, Join& join) {
  cxl::Statements statements;
  for (const std::string_view name : {hidden_name::kOrigin, hidden_name::kFile}) {
    const Field* const driver = out_.schema.find_hidden(name);
    const Field* const build = inputs_[input].schema.find_hidden(name);
    if (driver == nullptr || build == nullptr) continue;
    const Field& carried = builder_.new_column(std::string(name), build->type.or_null());
    join.build_columns.push_back({build->id, carried.id});
    const cxl::ExprPtr either =
        cxl::apply(cxl::Op::Coalesce, {cxl::column(*driver), cxl::column(carried)});
    const Field& merged = builder_.new_column(std::string(name), either->type);
    statements.push_back(assignment(merged, either));
    out_.schema.put_hidden(merged);
  }
  return statements;
}

void JoinBuilder::add_collect(const Join& join, const JoinLink& link) {
  const auto& [name, schema] = columns_[link.input];
  std::vector<Member> fields;
  fields.reserve(schema.fields.size());
  for (const Field& field : schema.fields) fields.push_back({field.name, field.type});
  const Type match = cxl::as_built(struct_of(std::move(fields)));
  const Field& array = builder_.new_column(name, cxl::as_built(list_of(match)).with_nulls(false));
  builder_.extend(out_, CollectMatches{.position = join.position,
                                       .outcome = join.outcome,
                                       .fields = schema.fields,
                                       .array = array.id,
                                       .rules = join.rules,
                                       .bytes = int_column("$bytes")});
  out_.schema.put(array);
}

void JoinBuilder::add_pick(std::span<const Join> joins, const JoinLink& first) {
  PickMatch pick{.kind = request_.kind,
                 .position = joins.front().position,
                 .rules = rules_for(first),
                 .misses = int_column("$misses"),
                 .ties = int_column("$ties")};
  std::vector<std::string> others;
  for (const Join& each : joins) {
    pick.outcomes.push_back(each.outcome);
    others.push_back(each.rules.others);
  }
  pick.rules.others = join(others, " and ");
  builder_.extend(out_, std::move(pick));
}

}  // namespace headrace
