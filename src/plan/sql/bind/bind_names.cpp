// What a name means: a lambda's element, a column, an alias, or any of these in a query around.

#include <algorithm>
#include <ranges>

#include "base/strings.h"
#include "cxl/checker/typing.h"
#include "plan/sql/bind/expression_binder.h"
#include "plan/sql/values/values.h"

namespace headrace::sql {
namespace {

std::string dotted(std::span<const Name> path) {
  return join(std::ranges::to<std::vector>(std::views::transform(path, &Name::text)), ".");
}

ExprPtr with_fields(ExprPtr value, std::span<const Name> fields, const Span& span) {
  for (const Name& field : fields) value = subscript(value, text(field.text), span);
  return value;
}

}  // namespace

bool same_name(std::string_view a, std::string_view b) {
  const auto lower = [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  };
  return std::ranges::equal(a, b, {}, lower, lower);
}

const NamedColumn* ExpressionBinder::find(std::string_view table, std::string_view name,
                                          const Span& span) const {
  std::vector<const NamedColumn*> found;
  for (const NamedColumn& column : columns_) {
    if ((same_name(column.name, name) || same_name(column.other_name, name)) &&
        (table.empty() ? !column.is_merged : same_name(column.table, table)))
      found.push_back(&column);
  }
  // A file may have both `id` and `ID`.
  const auto is_misspelt_twin = [&, all = found](const NamedColumn* column) {
    return column->name != name && std::ranges::any_of(all, [&](const NamedColumn* other) {
             return other->name == name && other->table == column->table;
           });
  };
  std::erase_if(found, is_misspelt_twin);
  if (found.size() <= 1) return found.empty() ? nullptr : found.front();
  std::vector<std::string> choices;
  choices.reserve(found.size());
  for (const NamedColumn* column : found)
    choices.push_back(formatted("`{}{}{}`", printable(column->table),
                                column->table.empty() ? "" : ".", printable(column->name)));
  Diagnostic::error("E634", formatted("`{}` could be {}", printable(name), listed(choices, "or")))
      .at(span)
      .help("give each table its own alias, and write that before the name")
      .raise();
}

ExprPtr ExpressionBinder::key_for(const Field& column) const {
  for (const Assigned& key : clause_.group->keys) {
    if (key.value->op == cxl::Op::Column && key.value->column == column.id)
      return cxl::column(key.column);
  }
  return nullptr;
}

ExprPtr ExpressionBinder::value_of(const NamedColumn& column, const Span& span) const {
  if (clause_.group == nullptr) return cxl::column(column.field);
  if (ExprPtr key = key_for(column.field)) return key;
  Diagnostic::error("E634",
                    formatted("`{}` has no single value for a group", printable(column.name)))
      .at(span)
      .help(formatted(
          "add it to GROUP BY, or put it in a call such as `sum({0})` or `any_value({0})`",
          printable(column.name)))
      .raise();
}

ExprPtr ExpressionBinder::bind(const NamedColumn& column, const Span& span, Clause clause) {
  const InClause inside(*this, clause);
  return value_of(column, span);
}

// The longest start of a dotted name that means something is taken whole, since a nested input has
// columns such as `address.city`. The rest are fields.
ExprPtr ExpressionBinder::resolve(const ast::Expr& reference) {
  const std::span<const Name> path = reference.path;
  for (const Field& element : std::views::reverse(elements_)) {
    if (same_name(element.name, path[0].text))
      return with_fields(cxl::column(element), path.subspan(1), reference.span);
  }
  for (const std::size_t first : {1, 0}) {
    for (std::size_t end = path.size(); end > first; --end) {
      const NamedColumn* const column = find(
          first == 1 ? path[0].text : "", dotted(path.subspan(first, end - first)), reference.span);
      if (column == nullptr) continue;
      // A total may have the name of the column that it totals.
      if (clause_.group != nullptr && !key_for(column->field)) {
        if (ExprPtr total = aliased(reference)) return total;
      }
      return with_fields(value_of(*column, reference.span), path.subspan(end), reference.span);
    }
  }
  if (ExprPtr value = aliased(reference)) return value;
  return outer_ != nullptr ? outer_->resolve(reference) : nullptr;
}

ExprPtr ExpressionBinder::aliased(const ast::Expr& reference) {
  if (select == nullptr) return nullptr;
  for (const ast::Item& item : select->items) {
    if (!item.alias || !same_name(item.alias->text, reference.path[0].text)) continue;
    // An item cannot name itself, nor one that follows it.
    const Span& own = item.value->span;
    if (reference.span.begin < own.end &&
        reference.span.begin >= select->items.front().value->span.begin)
      return nullptr;
    const std::tuple key(&item, clause_.group != nullptr, clause_.windows != nullptr);
    if (!aliases_.contains(key)) aliases_[key] = bind(*item.value);
    return with_fields(aliases_[key], std::span(reference.path).subspan(1), reference.span);
  }
  return nullptr;
}

void ExpressionBinder::fail_unknown(const ast::Expr& reference) const {
  const std::span<const Name> path = reference.path;
  std::vector<std::string> tables;
  std::vector<std::string> names;
  std::vector<std::string> own_names;
  for (const ExpressionBinder* binder = this; binder != nullptr; binder = binder->outer_) {
    for (const NamedColumn& column : binder->columns_) {
      if (!column.table.empty() && !std::ranges::contains(tables, column.table))
        tables.push_back(column.table);
      if (!column.is_merged) names.push_back(column.name);
      if (path.size() > 1 && same_name(column.table, path[0].text))
        own_names.push_back(column.name);
    }
  }
  if (!own_names.empty()) {
    Diagnostic::error("E203", formatted("`{}` has no column `{}`", printable(path[0].text),
                                        printable(dotted(path.subspan(1)))))
        .at(reference.span)
        .suggest(dotted(path.subspan(1)), own_names)
        .raise();
  }
  const bool is_table = path.size() > 1 && !closest(dotted(path), names);
  const std::string word = is_table ? path[0].text : dotted(path);
  Diagnostic error = Diagnostic::error(
      "E203", formatted("unknown {} `{}`", is_table ? "table" : "column", printable(word)));
  error.at(is_table ? path[0].span : reference.span).suggest(word, is_table ? tables : names);
  if (path.size() == 1 && reference.span.text().starts_with('"'))
    error.help("\" stands around a name; write ' around text");
  error.raise();
}

}  // namespace headrace::sql
