// A Combine is a join, then its body as in a Transform.
#include <algorithm>

#include "plan/bind/binder.h"
#include "plan/bind/nodes/as_of.h"
#include "plan/builder/join_builder.h"

namespace headrace {
namespace {

using Match = CombineSpec::Match;

constexpr std::size_t kMaxInputs = 64;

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
  if (count > 2 && (only_filters(spec.kind) || spec.as_of)) {
    Diagnostic::error(
        "E300", formatted("`{}` has {}, but {} join takes two", binder.name(),
                          counted(count, "input"), spec.as_of ? "an as-of" : "a semi or anti"))
        .at(binder.node().span)
        .help("join two inputs at a time")
        .raise();
  }
  if (keeps_unpaired_build(spec.kind) && (count > 2 || spec.match == Match::Collect)) {
    Diagnostic::error("E300", formatted("`{}` cannot use `on_miss_build` with {}", binder.name(),
                                        count > 2 ? "more than two inputs" : "`match: collect`"))
        .at(binder.node().span)
        .help(count > 2 ? "join two inputs at a time" : "use `match: all`")
        .raise();
  }
}

std::size_t find_driver(const Binder& binder, const CombineSpec& spec,
                        const std::vector<std::string>& names) {
  if (!spec.drive) return 0;
  const auto driver = std::ranges::find(names, spec.drive->text);
  if (driver != names.end()) return driver - names.begin();
  Diagnostic::error("E306", formatted("`drive` names `{}`, which is not an input of `{}`",
                                      printable(spec.drive->text), binder.name()))
      .at(spec.drive->span)
      .suggest(spec.drive->text, names)
      .raise();
}

Span condition_span(const Binder& binder, const CombineSpec& spec) {
  if (spec.where) return spec.where->span;
  return spec.as_of ? spec.as_of->driver.span : binder.node().span;
}

JoinRequest join_request(const Binder& binder, const CombineSpec& spec, std::size_t driver) {
  JoinRequest request{
      .kind = spec.kind,
      .driver = driver,
      .rules = {.requires_match = spec.requires_match,
                .is_default = !spec.match,
                .span = condition_span(binder, spec)},
      .collects = spec.match == Match::Collect,
      .carries_correlation_keys = spec.propagate_ck != CombineSpec::Propagate::Driver};
  if (spec.match.value_or(Match::One) == Match::One) request.rules.match = MatchRules::Match::One;
  if (spec.match == Match::All || request.collects) request.rules.match = MatchRules::Match::All;
  if (spec.as_of) request.rules.match = MatchRules::Match::First;
  return request;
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

cxl::ExprPtr check_where(const Binder& binder, const CombineSpec& spec, const cxl::Scope& scope) {
  if (!spec.where) return nullptr;
  auto where = with_code("E304", [&] { return cxl::check_expression(*spec.where, scope); });
  if (where->type.kind == Kind::Bool) return where;
  Diagnostic::error("E303", formatted("the `where` of `{}` is not a condition", binder.name()))
      .at(spec.where->span, formatted("this has type {}", type_name(where->type)))
      .help("compare fields of two inputs, as in `a.id == b.id`")
      .raise();
}

void bind_body(const Binder& binder, const CombineSpec& spec, const cxl::Scope& scope,
               std::string_view driver, const FailureSite& site, Relation& rows) {
  cxl::RowProgram program;
  if (!spec.cxl.is_blank())
    program = with_code("E308", [&] { return cxl::check_row_program(spec.cxl, scope); });
  if (program.emitted.empty()) {
    Diagnostic::error("E309", formatted("`{}` emits no field", binder.name()))
        .at(spec.cxl.is_blank() ? binder.node().span : spec.cxl.span)
        .help(formatted(
            "a Combine gives only what its `cxl` emits: add `emit {}.*`, or single fields", driver))
        .raise();
  }
  for (cxl::RowProgram::Part& part : program.parts) {
    binder.compute(rows, std::move(part.statements), site);
    if (part.distinct)
      binder.distinct(rows, std::move(part.distinct_keys), /*may_use_order=*/false);
  }
  rows.schema.fields = {};
  for (const cxl::Emitted& emitted : program.emitted) rows.schema.put(emitted.field);
  for (const Field& variable : program.variables) rows.schema.put_hidden(variable);
}

/// The body of a semi or anti join has only the driver's fields. A name of the other input would
/// merely be unknown, so this says why.
void check_reads_driver_alone(const CombineSpec& spec, const cxl::Scope& of_driver,
                              const cxl::Scope& of_both, std::string_view other) {
  const auto passes = [&](const cxl::Scope& scope) {
    try {
      cxl::check_row_program(spec.cxl, scope);
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  if (passes(of_driver) || !passes(of_both)) return;
  Diagnostic::error("E308", formatted("a semi or anti join gives no field of `{}`", other))
      .at(spec.cxl.span)
      .help("read only the driver's fields, or remove `kind` and use `match: first`")
      .raise();
}

}  // namespace

Stream bind_node(const Binder& binder, const CombineSpec& spec, std::vector<Relation> inputs) {
  check_inputs(binder, spec);
  std::vector<std::string> names;
  names.reserve(spec.qualifiers.size());
  for (const Name& qualifier : spec.qualifiers) names.push_back(qualifier.text);
  const std::size_t driver = find_driver(binder, spec, names);
  JoinBuilder join(binder, names, std::move(inputs), join_request(binder, spec, driver));
  cxl::Scope scope = binder.scope({.hidden = join.columns()[driver].second.hidden});
  scope.inputs = join.columns();
  cxl::ExprPtr condition = check_where(binder, spec, scope);
  if (spec.as_of) {
    const auto [comparison, as_of] = with_code(
        "E304", [&] { return check_as_of(*spec.as_of, scope, join.columns()[1 - driver].second); });
    condition = condition ? cxl::apply(cxl::Op::And, {condition, comparison}) : comparison;
    join.take_closest(as_of);
  }
  Stream rows{join.on(condition)};

  if (only_filters(spec.kind) && !spec.cxl.is_blank()) {
    const cxl::Scope of_both = scope;
    scope.inputs = {join.columns()[driver]};
    check_reads_driver_alone(spec, scope, of_both, names[1 - driver]);
  }
  if (spec.match != Match::Collect) {
    if (!only_filters(spec.kind) || !spec.cxl.is_blank())
      bind_body(binder, spec, scope, names[driver], join.site(), rows);
  } else if (!spec.cxl.is_blank()) {
    Diagnostic::error("E311",
                      formatted("`{}` collects its matches, so it takes no `cxl`", binder.name()))
        .at(spec.cxl.span)
        .help("move these statements to a Transform after it, or use `match: all`")
        .raise();
  }
  if (spec.max_output_rows) binder.append(rows, RowCap(*spec.max_output_rows));
  if (spec.propagate_ck == CombineSpec::Propagate::Named) {
    constexpr std::string_view kPrefix = hidden_name::kCorrelationPrefix;
    std::erase_if(rows.schema.hidden, [&](const Field& field) {
      return field.name.starts_with(kPrefix) &&
             !std::ranges::contains(spec.propagated_keys, field.name.substr(kPrefix.size()),
                                    &Name::text);
    });
  }
  return rows;
}

}  // namespace headrace
