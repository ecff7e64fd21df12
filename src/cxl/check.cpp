// Checking statements: those of a Transform or a Combine, and those of an Aggregate.
#include "cxl/check.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "cxl/checker/checker.h"
#include "cxl/checker/typing.h"

namespace headrace::cxl {
namespace {

using Form = syntax::Statement::Form;
using Action = Statement::Action;

// The codes for a field that a Combine's input lacks.
constexpr std::string_view kInCondition = "E304";
constexpr std::string_view kInBody = "E308";

[[noreturn]] void refuse(const syntax::Statement& statement, std::string_view where,
                         std::string help) {
  Diagnostic::error("E200",
                    formatted("`{}` cannot be used {}", printable(statement.keyword.text()), where))
      .at(statement.keyword)
      .help(std::move(help))
      .raise();
}

[[noreturn]] void refuse_function(const syntax::Statement& statement) {
  refuse(statement, "outside a module", "move it to a `.cxl` file, and import that with `use`");
}

void put_emitted(std::vector<Emitted>& emitted, const Field& field, const Span& span) {
  for (Emitted& earlier : emitted) {
    if (earlier.field.name != field.name) continue;
    earlier.field = field;
    return;
  }
  emitted.push_back({field, span});
}

Statement check_let(Checker& checker, const Name& name, const ExprPtr& value) {
  Statement assignment = checker.assign(name.text, value);
  checker.locals().push_back({name.text, checker.reader(assignment)});
  return assignment;
}

Statement check_filter(Checker& checker, const syntax::Statement& filter) {
  return {Action::Filter, checker.condition(*filter.value, "`filter`")};
}

Statement check_trace(Checker& checker, const syntax::Statement& trace) {
  const syntax::Node& value = *trace.value;
  Statement checked{.action = Action::Trace, .level = trace.name.text};
  const bool guarded = value.op == Op::If && value.children.size() == 2;
  if (guarded) checked.guard = checker.condition(*value.children[0], "a condition");
  checked.expr = checker.expression(guarded ? *value.children[1] : value);
  return checked;
}

class RowChecker {
 public:
  RowChecker(const syntax::Program& program, const Scope& scope)
      : scope_(scope), checker_(scope, program.uses, {.windows = &program_.windows}, kInBody) {
    Statements last = block(program.statements, true);
    program_.parts.push_back({.statements = std::move(last)});
  }

  RowProgram take() { return std::move(program_); }

 private:
  // An `emit each` runs last in its block: what is written after it is about the row before the
  // expansion.
  Statements block(std::span<const syntax::Statement> written, bool is_top) {
    Statements checked;
    std::optional<Statement> expansion;
    for (const syntax::Statement& statement : written) {
      if (!is_top && (statement.form == Form::Filter || statement.form == Form::Distinct)) {
        refuse(statement, "inside `emit each`",
               "use it in a later Transform, or `.filter(it => ...)` on the array");
      }
      if (statement.form == Form::EmitEach) {
        if (expansion) {
          refuse(statement, "twice in one block",
                 "nest one in the other, or give each a Transform and merge the two");
        }
        expansion = emit_each(statement);
      } else if (expansion && emits(statement)) {
        Diagnostic::error("E603", "this `emit` would reach no row, as it follows `emit each`")
            .at(statement.name.span)
            .help("move it above the block")
            .raise();
      } else {
        add(statement, checked);
      }
    }
    if (expansion) checked.push_back(std::move(*expansion));
    return checked;
  }

  static bool emits(const syntax::Statement& statement) {
    return statement.form == Form::Emit || statement.form == Form::EmitVariable ||
           statement.form == Form::EmitAll;
  }

  void add(const syntax::Statement& statement, Statements& checked) {
    const Name& name = statement.name;
    switch (statement.form) {
      case Form::Let:
        return checked.push_back(check_let(checker_, name, checker_.expression(*statement.value)));
      case Form::Emit: return checked.push_back(emit(name, checker_.expression(*statement.value)));
      case Form::EmitVariable: return checked.push_back(write_variable(statement));
      case Form::EmitAll: return emit_all(name, checked);
      case Form::Filter: return checked.push_back(check_filter(checker_, statement));
      case Form::Trace: return checked.push_back(check_trace(checker_, statement));
      case Form::Distinct: return end_part(statement, checked);
      default: refuse_function(statement);
    }
  }

  Statement emit(const Name& name, const ExprPtr& value) {
    Statement assignment = checker_.assign(name.text, value);
    put_emitted(program_.emitted, scope_.columns[assignment.target], name.span);
    checker_.names().add_emitted(name, column(scope_.columns[assignment.target]), *value);
    return assignment;
  }

  void emit_all(const Name& qualifier, Statements& checked) {
    const Schema* input = checker_.names().find_input(qualifier.text);
    if (input == nullptr) {
      std::vector<std::string> known;
      known.reserve(scope_.inputs.size());
      for (const auto& [name, schema] : scope_.inputs) known.push_back(name);
      Diagnostic::error(known.empty() ? "E203" : kInBody,
                        formatted("`{}` is not an input of a Combine", printable(qualifier.text)))
          .at(qualifier.span)
          .suggest(qualifier.text, known)
          .raise();
    }
    for (const Field& field : input->fields) {
      checked.push_back(emit({field.name, qualifier.span}, placed(column(field), qualifier.span)));
    }
  }

  Statement write_variable(const syntax::Statement& statement) {
    const std::string& name = statement.name.text;
    const Kind kind = checker_.names().writable_type(statement.name).kind;
    Statement assignment =
        checker_.assign(name, convert(checker_.expression(*statement.value), kind));
    const Field& field = scope_.columns[assignment.target];
    checker_.names().add_written_variable(name, column(field));
    std::erase_if(program_.variables, [&](const Field& earlier) { return earlier.name == name; });
    program_.variables.push_back(field);
    return assignment;
  }

  Statement emit_each(const syntax::Statement& each) {
    const Field& element = scope_.columns.add(each.name.text, {Kind::Any, true});
    Statement expansion{
        .action = Action::Expand,
        .expr = require(checker_.expression(*each.value), Kind::Array, "`emit each`"),
        .target = element.id,
        .outer = each.outer,
        .max_expansion = scope_.max_expansion};
    const std::size_t outer_locals = checker_.locals().size();
    checker_.locals().push_back({each.name.text, column(element)});
    expansion.body = block(each.body, false);
    checker_.locals().resize(outer_locals);
    checker_.names().forget(columns_written(expansion));
    return expansion;
  }

  void end_part(const syntax::Statement& distinct, Statements& checked) {
    std::vector<ColumnId> keys;
    if (distinct.value) {
      const ExprPtr value = checker_.expression(*distinct.value);
      // The items of `[a, b]` are keys each, so that no array is built.
      const bool is_list = value->op == Op::Array && !value->args.empty();
      for (const ExprPtr& key : is_list ? value->args : std::vector{value}) {
        if (key->op != Op::Column)
          checked.push_back(checker_.assign(printable(key->span.text()), key));
        const ColumnId id = key->op == Op::Column ? key->column : checked.back().target;
        if (!std::ranges::contains(keys, id)) keys.push_back(id);
      }
    } else {
      check_nothing_overwritten(distinct);
      keys = input_columns();
    }
    program_.parts.push_back({std::exchange(checked, {}), distinct.keyword, std::move(keys)});
  }

  void check_nothing_overwritten(const syntax::Statement& distinct) {
    if (checker_.names().overwritten().empty()) return;
    const Name& field = checker_.names().overwritten().front();
    Diagnostic::error("E602", formatted("`distinct` could compare the input's `{}` or the one "
                                        "emitted above",
                                        printable(field.text)))
        .at(distinct.keyword)
        .note("it is overwritten here", field.span)
        .help("for the old value, move `distinct` above that `emit`")
        .help("for the new value, move it to a later Transform, or write `distinct by` a `let`")
        .raise();
  }

  /// Undeclared columns are part of the row too.
  std::vector<ColumnId> input_columns() const {
    std::vector<ColumnId> ids;
    const auto add_all = [&](const Schema& schema) {
      for (const Field& field : schema.fields) ids.push_back(field.id);
    };
    add_all(scope_.row);
    for (const auto& [qualifier, schema] : scope_.inputs) add_all(schema);
    if (const Field* extras = scope_.row.find_hidden(hidden_name::kExtras))
      ids.push_back(extras->id);
    return ids;
  }

  const Scope& scope_;
  RowProgram program_;
  Checker checker_;
};

/// `value`, which must be the same for all rows of a group, in terms of the columns `of_group`.
ExprPtr for_group(const ExprPtr& value, Checker& checker, ColumnSet of_group,
                  std::span<const AggregateCall> calls) {
  for (const AggregateCall& call : calls) of_group.insert(call.result.id);
  ExprPtr whole = checker.inlined(value);
  const Expr* loose = find_read_outside(*whole, of_group);
  if (loose == nullptr) return whole;
  const std::string name = printable(loose->span.text());
  Diagnostic::error("E200", formatted("`{}` has no single value for a group", name))
      .at(loose->span)
      .help(formatted("group by it, or put it in a call such as `sum({0})` or `first({0})`", name))
      .raise();
}

ColumnSet ids_of(std::span<const Field> fields) {
  ColumnSet ids;
  for (const Field& field : fields) ids.insert(field.id);
  return ids;
}

class GroupChecker {
 public:
  GroupChecker(const syntax::Program& program, const Scope& scope, std::span<const Field> keys)
      : scope_(scope),
        checker_(scope, program.uses, {.aggregates = &program_.calls}, kInBody),
        of_group_(ids_of(keys)) {
    for (const syntax::Statement& statement : program.statements) add(statement);
  }

  GroupProgram take() { return std::move(program_); }

 private:
  void add(const syntax::Statement& statement) {
    switch (statement.form) {
      case Form::Let: return let(statement.name, checker_.expression(*statement.value));
      case Form::Emit: return emit(statement.name, checker_.expression(*statement.value));
      case Form::Filter: return add_before(check_filter(checker_, statement), statement);
      case Form::Trace: return add_before(check_trace(checker_, statement), statement);
      case Form::Function: refuse_function(statement);
      case Form::Distinct:
      case Form::EmitEach: refuse(statement, "in an Aggregate", "use it in a Transform");
      case Form::EmitAll:
      case Form::EmitVariable:
        refuse(statement, "like this in an Aggregate", "write `emit name = ...`");
    }
  }

  void let(const Name& name, const ExprPtr& value) {
    if (checker_.find_beyond_row(*value) == nullptr) {
      return program_.before.push_back(check_let(checker_, name, value));
    }
    add_after(check_let(checker_, name, for_group(value, checker_, of_group_, program_.calls)));
  }

  void emit(const Name& name, const ExprPtr& written) {
    const ExprPtr value = for_group(written, checker_, of_group_, program_.calls);
    add_after(checker_.assign(name.text, value));
    const Field& field = scope_.columns[program_.after.back().target];
    put_emitted(program_.emitted, field, name.span);
    // What needs no call is read by its definition, which also holds before the rows are grouped.
    const bool from_row = checker_.find_beyond_row(*value) == nullptr;
    checker_.names().add_emitted(name, from_row ? value : column(field), *value);
  }

  void add_before(Statement statement, const syntax::Statement& written) {
    for (const ExprPtr& part : {statement.guard, statement.expr}) {
      const Expr* beyond = part ? checker_.find_beyond_row(*part) : nullptr;
      if (beyond == nullptr) continue;
      Diagnostic::error("E200", formatted("`{}` in an Aggregate sees each row before it is grouped",
                                          written.keyword.text()))
          .at(beyond->span, "this is known only afterwards")
          .help("move the statement to a Transform after the Aggregate")
          .raise();
    }
    program_.before.push_back(std::move(statement));
  }

  void add_after(Statement assignment) {
    of_group_.insert(assignment.target);
    program_.after.push_back(std::move(assignment));
  }

  const Scope& scope_;
  GroupProgram program_;
  Checker checker_;
  ColumnSet of_group_;
};

}  // namespace

RowProgram check_row_program(const Span& code, const Scope& scope) {
  return RowChecker(syntax::parse_program(code), scope).take();
}

GroupProgram check_group_program(const Span& code, const Scope& scope,
                                 std::span<const Field> keys) {
  return GroupChecker(syntax::parse_program(code), scope, keys).take();
}

ExprPtr check_expression(const Span& code, const Scope& scope) {
  const syntax::Expression written = syntax::parse_expression(code);
  return Checker(scope, written.uses, {}, kInCondition).expression(*written.root);
}

ExprPtr check_condition(const Span& code, const Scope& scope) {
  return require(check_expression(code, scope), Kind::Bool, "a condition");
}

ExprPtr check_group_condition(const Span& code, const Scope& scope, std::span<const Field> keys,
                              std::vector<AggregateCall>& calls) {
  const syntax::Expression written = syntax::parse_expression(code);
  Checker checker(scope, written.uses, {.aggregates = &calls}, kInCondition);
  const ExprPtr condition = checker.condition(*written.root, "a condition");
  return for_group(condition, checker, ids_of(keys), calls);
}

}  // namespace headrace::cxl
