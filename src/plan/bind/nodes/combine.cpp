// A Combine is a chain of Joins, then its body as in a Transform.
#include <algorithm>

#include "plan/bind/binder.h"
#include "plan/builder/combine_where.h"
#include "plan/steps/compute.h"
#include "plan/steps/distinct.h"
#include "plan/steps/join.h"

namespace headrace {
namespace {

using Match = CombineSpec::Match;
using OnMiss = CombineSpec::OnMiss;

constexpr std::size_t kMaxInputs = 64;
constexpr std::string_view kCombineCategory = "combine_output_row";

void check_inputs(const Binder& binder, const CombineSpec& spec) {
  const std::size_t count = spec.qualifiers.size();
  if (count < 2 || count > kMaxInputs) {
    Diagnostic::error("E300", formatted("`{}` has {}, but a Combine takes 2 to {}", binder.name(),
                                        counted(count, "input"), kMaxInputs))
        .at(binder.node().span)
        .help(count < 2 ? "add an input, or use a Transform" : "split it into two Combines")
        .raise();
  }
  for (const Name& qualifier : spec.qualifiers) {
    if (qualifier.text.contains('.') || qualifier.text.starts_with('$')) {
      Diagnostic::error("E301", formatted("`{}` cannot name an input of `{}`",
                                          printable(qualifier.text), binder.name()))
          .at(qualifier.span)
          .help("choose a name that has no dot and does not start with `$`")
          .raise();
    }
  }
  if (spec.keeps_unmatched_build && (count > 2 || spec.match == Match::Collect)) {
    Diagnostic::error("E300", formatted("`{}` cannot use `on_miss_build` with {}", binder.name(),
                                        count > 2 ? "more than two inputs" : "`match: collect`"))
        .at(binder.node().span)
        .help(count > 2 ? "join two inputs at a time" : "use `match: all`")
        .raise();
  }
}

std::size_t find_driver(const Binder& binder, const CombineSpec& spec) {
  if (!spec.drive) return 0;
  std::vector<std::string> names;
  for (const Name& qualifier : spec.qualifiers) {
    if (qualifier.text == spec.drive->text) return names.size();
    names.push_back(qualifier.text);
  }
  Diagnostic::error("E306", formatted("`drive` names `{}`, which is not an input of `{}`",
                                      printable(spec.drive->text), binder.name()))
      .at(spec.drive->span)
      .suggest(spec.drive->text, names)
      .raise();
}

/// Gives the checker's complaint about an unknown name the code that it has in a Combine.
template <class Check>
auto with_code(std::string_view code, const Check& check) {
  try {
    return check();
  } catch (const Error& error) {
    Diagnostic diagnostic = error.diagnostic();
    if (diagnostic.code == "E203") diagnostic.code = code;
    diagnostic.raise();
  }
}

class CombineBinder {
 public:
  CombineBinder(const Binder& binder, const CombineSpec& spec, std::vector<Stream> inputs)
      : binder_(binder),
        spec_(spec),
        inputs_(std::move(inputs)),
        driver_(find_driver(binder, spec)),
        site_(site_of(inputs_[driver_], inputs_.size())),
        out_(inputs_[driver_]),
        scope_(make_scope()) {}

  Stream bind() && {
    std::vector<JoinLink> links = link_inputs(binder_, spec_, scope_, driver_, check_where());
    if (collects()) check_collect(links);
    const bool picks = std::ranges::any_of(links, &JoinLink::feeds_later) &&
                       (spec_.match != Match::All || spec_.on_miss == OnMiss::Error);
    std::vector<const Join*> joins;
    for (JoinLink& link : links) {
      joins.push_back(&add_join(link, picks));
      if (collects()) add_collect(*joins.back(), link);
    }
    if (picks) add_pick(joins, links.front());
    if (!collects()) add_body();
    if (spec_.max_output_rows) append(std::make_unique<RowCap>(*spec_.max_output_rows));
    keep_correlation_keys();
    out_.order = out_.order.dropped(
        binder_.loss("is a Combine", formatted("add a `sort` node after `{}`", binder_.name())));
    out_.order.per_file = false;
    out_.source.reset();
    out_.emitted.clear();
    return std::move(out_);
  }

 private:
  bool collects() const { return spec_.match == Match::Collect; }

  /// The build sides' dead letters come before the driver's.
  FailureSite site_of(Stream& input, std::size_t phase) const {
    FailureSite site = binder_.failure_site(input, "combine:" + binder_.name(), kCombineCategory);
    site.phase = static_cast<int>(phase);
    return site;
  }

  void append(Operation operation) { out_.step = binder_.add(std::move(operation), {out_.step}); }

  ColumnId int_column(std::string name) const {
    return binder_.new_column(std::move(name), {Kind::Int}).id;
  }

  /// The column under which a build side's `field` leaves its Join.
  Field build_output(std::size_t input, const Field& field) const {
    const Type type = spec_.on_miss == OnMiss::NullFields ? field.type.or_null() : field.type;
    return {field.name, type,
            binder_.new_column(spec_.qualifiers[input].text + "." + field.name, type).id};
  }

  cxl::Scope make_scope() {
    if (spec_.keeps_unmatched_build) {
      for (Field& field : out_.schema.fields) field.type = field.type.or_null();
      for (Field& field : out_.schema.hidden) field.type = field.type.or_null();
    }
    cxl::Scope scope = binder_.scope({.hidden = out_.schema.hidden});
    for (std::size_t input = 0; input < inputs_.size(); ++input) {
      Schema schema = out_.schema;
      if (input != driver_) {
        schema = {};
        for (const Field& field : inputs_[input].schema.fields) {
          schema.fields.push_back(build_output(input, field));
        }
      }
      scope.inputs.emplace_back(spec_.qualifiers[input].text, std::move(schema));
    }
    return scope;
  }

  cxl::ExprPtr check_where() const {
    auto where = with_code("E304", [&] { return cxl::check_expression(spec_.where, scope_); });
    if (where->type.kind != Kind::Bool) {
      Diagnostic::error("E303", formatted("the `where` of `{}` is not a condition", binder_.name()))
          .at(spec_.where.span, formatted("this has type {}", type_name(where->type)))
          .help("compare fields of two inputs, as in `a.id == b.id`")
          .raise();
    }
    return where;
  }

  void check_collect(std::span<const JoinLink> links) const {
    if (!spec_.cxl.is_blank()) {
      Diagnostic::error(
          "E311", formatted("`{}` collects its matches, so it takes no `cxl`", binder_.name()))
          .at(spec_.cxl.span)
          .help("move these statements to a Transform after it, or use `match: all`")
          .raise();
    }
    const auto fed = std::ranges::find_if(links, &JoinLink::feeds_later);
    if (fed == links.end()) return;
    Diagnostic::error("E311", formatted("`{}` cannot both collect `{}` and tie another input to it",
                                        binder_.name(), spec_.qualifiers[fed->input].text))
        .at(spec_.where.span)
        .help("join those two inputs in a Combine of their own, and collect its rows")
        .raise();
  }

  /// The rules as the author gave them.
  MatchRules rules_for(const JoinLink& link) const {
    MatchRules rules;
    if (spec_.match.value_or(Match::One) == Match::One) rules.match = MatchRules::Match::One;
    if (spec_.match == Match::All || collects()) rules.match = MatchRules::Match::All;
    if (spec_.on_miss == OnMiss::Skip) rules.on_miss = MatchRules::OnMiss::Skip;
    if (spec_.on_miss == OnMiss::Error) rules.on_miss = MatchRules::OnMiss::Error;
    rules.is_default = !spec_.match;
    rules.others = formatted("`{}`", spec_.qualifiers[link.input].text);
    rules.label = {link.keys, site_.origin};
    rules.span = spec_.where.span;
    return rules;
  }

  /// With `picks`, a later step judges misses, and the matches that later links depend on.
  const Join& add_join(JoinLink& link, bool picks) {
    auto join = std::make_unique<Join>();
    join->conditions = std::move(link.conditions);
    join->rules = rules_for(link);
    if (picks && link.feeds_later) join->rules.match = MatchRules::Match::All;
    if (picks && spec_.on_miss == OnMiss::Error) {
      join->rules.on_miss = MatchRules::OnMiss::NullFields;
    }
    join->keeps_unpaired_build = spec_.keeps_unmatched_build;
    join->position = int_column("$driver_position");
    join->outcome = int_column("$outcome");

    const StepId build = prepare_build(link, *join);
    propagate_correlation_keys(link.input, *join);
    const StepId driver = binder_.compute(out_.step, std::move(link.driver_statements), site_);
    Join& added = *join;
    out_.step = binder_.add(std::move(join), {build, driver}, site_);
    if (spec_.keeps_unmatched_build) give_unpaired_rows_an_origin(link.input, added);
    return added;
  }

  /// Lists the build side's columns in `join`, and adds what is computed on that side alone.
  StepId prepare_build(JoinLink& link, Join& join) {
    Stream& input = inputs_[link.input];
    const std::vector<Field>& outputs = scope_.inputs[link.input].second.fields;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      join.build_columns.push_back({input.schema.fields[i].id, outputs[i].id});
    }
    if (link.build_statements.empty()) return input.step;

    const auto as_input = [&](ColumnId id) -> cxl::ExprPtr {
      const auto found = std::ranges::find(join.build_columns, id, &Join::BuildColumn::output);
      if (found == join.build_columns.end()) return nullptr;
      return cxl::column(binder_.plan().columns[found->input]);
    };
    for (cxl::Statement& statement : link.build_statements) {
      const Field& output = binder_.plan().columns[statement.target];
      statement.expr = cxl::substitute(statement.expr, as_input);
      statement.target = binder_.new_column(output.name, output.type).id;
      join.build_columns.push_back({statement.target, output.id});
    }
    FailureSite site = site_of(input, link.input);
    return binder_.compute(input.step, std::move(link.build_statements), std::move(site));
  }

  Field carry(std::size_t input, const Field& field, Join& join) const {
    const Field output = build_output(input, field);
    join.build_columns.push_back({field.id, output.id});
    return output;
  }

  void propagate_correlation_keys(std::size_t input, Join& join) {
    if (spec_.propagate_ck == CombineSpec::Propagate::Driver) return;
    for (const Field& field : inputs_[input].schema.hidden) {
      if (field.name.starts_with(hidden_name::kCorrelationPrefix) &&
          out_.schema.find_hidden(field.name) == nullptr) {
        out_.schema.put_hidden(carry(input, field, join));
      }
    }
  }

  void keep_correlation_keys() {
    if (spec_.propagate_ck != CombineSpec::Propagate::Named) return;
    constexpr std::string_view kPrefix = hidden_name::kCorrelationPrefix;
    std::erase_if(out_.schema.hidden, [&](const Field& field) {
      return field.name.starts_with(kPrefix) &&
             !std::ranges::contains(spec_.propagated_keys, field.name.substr(kPrefix.size()),
                                    &Name::text);
    });
  }

  /// A row without a driver is known by its build row, in messages and in dead letters.
  void give_unpaired_rows_an_origin(std::size_t input, Join& join) {
    cxl::Statements statements;
    for (const std::string_view name : {hidden_name::kOrigin, hidden_name::kFile}) {
      const Field* const driver = out_.schema.find_hidden(name);
      const Field* const build = inputs_[input].schema.find_hidden(name);
      if (driver == nullptr || build == nullptr) continue;
      // Unqualified, as a cluster finds the origins that it must renumber by their name.
      const Field carried = binder_.new_column(std::string(name), build->type.or_null());
      join.build_columns.push_back({build->id, carried.id});
      const cxl::ExprPtr either =
          cxl::apply(cxl::Op::Coalesce, {cxl::column(*driver), cxl::column(carried)});
      const Field& merged = binder_.new_column(std::string(name), either->type);
      statements.push_back(assignment(merged, either));
      out_.schema.put_hidden(merged);
    }
    out_.step = binder_.compute(out_.step, std::move(statements));
    for (const Field& field : scope_.inputs[input].second.fields) {
      out_.schema.fields.push_back(binder_.plan().columns[field.id]);
    }
    site_ = site_of(out_, inputs_.size() + 1);
  }

  void add_pick(std::span<const Join* const> joins, const JoinLink& first) {
    auto pick = std::make_unique<PickMatch>();
    pick->position = joins.front()->position;
    std::vector<std::string> others;
    for (const Join* join : joins) {
      pick->outcomes.push_back(join->outcome);
      others.push_back(join->rules.others);
    }
    pick->rules = rules_for(first);
    pick->rules.others = headrace::join(others, " and ");
    pick->misses = int_column("$misses");
    pick->ties = int_column("$ties");
    append(std::move(pick));
  }

  void add_collect(const Join& join, const JoinLink& link) {
    const auto& [qualifier, schema] = scope_.inputs[link.input];
    const Field& array = binder_.new_column(qualifier, {Kind::Array});
    auto collect = std::make_unique<CollectMatches>();
    collect->position = join.position;
    collect->outcome = join.outcome;
    collect->fields = schema.fields;
    collect->array = array.id;
    collect->rules = join.rules;
    collect->bytes = int_column("$bytes");
    append(std::move(collect));
    out_.schema.put(array);
  }

  void add_body() {
    cxl::RowProgram program;
    if (!spec_.cxl.is_blank()) {
      program = with_code("E308", [&] { return cxl::check_row_program(spec_.cxl, scope_); });
    }
    if (program.emitted.empty()) {
      Diagnostic::error("E309", formatted("`{}` emits no field", binder_.name()))
          .at(spec_.cxl.is_blank() ? binder_.node().span : spec_.cxl.span)
          .help(formatted("a Combine gives only what its `cxl` emits: add `emit {}.*`, or single "
                          "fields",
                          spec_.qualifiers[driver_].text))
          .raise();
    }
    for (cxl::RowProgram::Part& part : program.parts) {
      out_.step = binder_.compute(out_.step, std::move(part.statements), site_);
      if (part.distinct) append(std::make_unique<Distinct>(std::move(part.distinct_keys)));
    }
    out_.schema.fields.clear();
    for (const cxl::Emitted& emitted : program.emitted) out_.schema.put(emitted.field);
    for (const Field& variable : program.variables) out_.schema.put_hidden(variable);
  }

  const Binder& binder_;
  const CombineSpec& spec_;
  std::vector<Stream> inputs_;
  std::size_t driver_;
  FailureSite site_;
  Stream out_;
  cxl::Scope scope_;
};

}  // namespace

Stream bind_node(const Binder& binder, const CombineSpec& spec, std::vector<Stream> inputs) {
  check_inputs(binder, spec);
  return CombineBinder(binder, spec, std::move(inputs)).bind();
}

}  // namespace headrace
