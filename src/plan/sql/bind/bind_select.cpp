// One SELECT, with the clauses that close its query.

#include <algorithm>
#include <ranges>

#include "base/strings.h"
#include "plan/builder/plan_builder.h"
#include "plan/sql/bind/expression_binder.h"
#include "plan/sql/values/values.h"
#include "sql/parse.h"

namespace headrace::sql {
namespace {

/// One column of the output: an expression, or else a column that `*` stands for.
struct Selected {
  std::string name;
  ast::ExprPtr value;
  const NamedColumn* column = nullptr;
  Span span = {};
};

bool names_column(std::string_view written, const NamedColumn& column) {
  if (written.size() == column.name.size()) return same_name(written, column.name);
  return written.size() == column.table.size() + 1 + column.name.size() &&
         same_name(written, column.table + "." + column.name);
}

std::string path_text(const ast::Expr& expr) {
  return join(std::ranges::to<std::vector>(std::views::transform(expr.path, &Name::text)), ".");
}

class SelectBinder {
 public:
  SelectBinder(Context& context, const ast::Query& query, ExpressionBinder* outer)
      : context_(context),
        query_(query),
        select_(query.select),
        from_(select_.from ? bind_from(context, *select_.from, outer)
                           : BoundRows{context.tables.make(op::Unit{})}),
        binder_(context, from_.columns, outer),
        rows_(from_.table) {
    binder_.select = &select_;
  }

  BoundRows bind() {
    for (const ast::Item& item : select_.items) expand(item);
    if (selected_.empty())
      Diagnostic::error("E634", "no column is left to select")
          .at(select_.items.front().value->span)
          .raise();
    if (select_.where) add(op::Filter{binder_.condition(*select_.where, {"WHERE"})});
    bind_groups();
    const ExprPtr having =
        select_.having ? binder_.condition(*select_.having, {"HAVING", group()}) : nullptr;
    op::Assign values;
    for (const Selected& each : selected_) {
      const ExprPtr value = value_of(each, {"SELECT", group(), &windows_, &unnest_});
      values.values.push_back({context_.tables.new_column(each.name, value->type), value});
      outputs_.push_back(cxl::column(values.values.back().column));
    }
    const ExprPtr qualify =
        select_.qualify ? binder_.condition(*select_.qualify, {"QUALIFY", group(), &windows_})
                        : nullptr;
    const std::vector<cxl::OrderedBy> order = bind_order();
    std::vector<ExprPtr> distinct_on;
    distinct_on.reserve(select_.distinct_on.size());
    for (const ast::ExprPtr& key : select_.distinct_on)
      distinct_on.push_back(output_or_value(*key, "DISTINCT ON"));

    if (group_) add(*group_);
    if (having) add(op::Filter{having});
    if (!windows_.calls.empty()) add(windows_);
    if (qualify) add(op::Filter{qualify});
    if (unnest_) add(op::Unnest{*unnest_});
    add(values);
    if (select_.is_distinct) add(op::Distinct{outputs_});
    if (!order.empty()) add(op::Order{order});
    if (!distinct_on.empty()) add(op::Distinct{distinct_on});
    std::vector<std::pair<std::string, ExprPtr>> columns;
    for (const auto& [each, output] : std::views::zip(selected_, outputs_))
      columns.emplace_back(each.name, output);
    return projected(context_.tables, sliced(context_, query_, rows_), std::move(columns));
  }

 private:
  void add(Table::Operation operation) {
    rows_ = context_.tables.make(std::move(operation), {rows_});
  }
  op::Group* group() { return group_ ? &*group_ : nullptr; }

  ExprPtr value_of(const Selected& each, ExpressionBinder::Clause clause) {
    return each.value ? binder_.bind(*each.value, clause)
                      : binder_.bind(*each.column, each.span, clause);
  }

  void expand(const ast::Item& item) {
    const ast::Expr& value = *item.value;
    if (value.form == ast::Expr::Form::Star && !item.alias) return expand_star(value);
    if (value.is_call("unnest") && value.args.size() == 1 && !has_aggregate(value) &&
        expand_struct(value.args[0]))
      return;
    selected_.push_back({item.alias ? item.alias->text : name_of(value), item.value});
  }

  /// A column keeps its own spelling. Anything else is called as it was written.
  std::string name_of(const ast::Expr& value) const {
    if (value.form == ast::Expr::Form::Column) {
      const std::string written = path_text(value);
      for (const NamedColumn& column : from_.columns) {
        if (column.name == written) return column.name;
      }
      for (const NamedColumn& column : from_.columns) {
        if (names_column(written, column)) return column.name;
      }
      return value.path.back().text;
    }
    const bool counts_rows = value.is_call("count") && !value.modifiers &&
                             (value.args.empty() || value.args[0]->form == ast::Expr::Form::Star);
    return counts_rows ? "count_star()" : one_line(value.span.text());
  }

  /// Returns whether it is a struct, whose fields are then selected.
  bool expand_struct(const ast::ExprPtr& value) {
    if (value->query || value->modifiers) return false;
    const Type type = binder_.bind(*value, {"unnest"})->type;
    if (!type.is_struct) return false;
    for (const Member& field : type.members()) {
      const auto name = std::make_shared<const ast::Expr>(
          ast::Expr{.span = value->span, .value = Value(field.name)});
      selected_.push_back(
          {field.name, std::make_shared<const ast::Expr>(ast::Expr::Form::Call, value->span,
                                                         Name{"[]"}, std::vector{value, name})});
    }
    return true;
  }

  void expand_star(const ast::Expr& star) {
    const std::string table = path_text(star);
    std::vector<const NamedColumn*> columns;
    for (const NamedColumn& column : from_.columns) {
      if (table.empty() ? !column.is_merged : same_name(column.table, table))
        columns.push_back(&column);
    }
    if (columns.empty()) {
      ast::Expr reference{.form = ast::Expr::Form::Column, .span = star.span, .path = star.path};
      const bool is_plain = star.labels.empty() && star.replaced.empty() && star.renamed.empty();
      if (!table.empty() && is_plain &&
          expand_struct(std::make_shared<const ast::Expr>(std::move(reference))))
        return;
      Diagnostic::error("E634", table.empty()
                                    ? "`*` needs a FROM"
                                    : formatted("`{}` is no table of FROM", printable(table)))
          .at(star.span)
          .raise();
    }
    check_names(star, columns);
    for (const NamedColumn* column : columns) {
      const auto is_meant = [&](const Name& name) { return names_column(name.text, *column); };
      if (std::ranges::any_of(star.labels, is_meant)) continue;
      Selected& each = selected_.emplace_back(column->name, nullptr, column, star.span);
      for (const ast::Item& replacement : star.replaced) {
        if (is_meant(*replacement.alias)) each.value = replacement.value;
      }
      for (const ast::Item& renaming : star.renamed) {
        if (is_meant({path_text(*renaming.value)})) each.name = renaming.alias->text;
      }
    }
  }

  /// Each name in EXCLUDE, REPLACE and RENAME must be one of the columns.
  static void check_names(const ast::Expr& star, std::span<const NamedColumn* const> columns) {
    std::vector<Name> names = star.labels;
    for (const ast::Item& replacement : star.replaced) names.push_back(*replacement.alias);
    for (const ast::Item& renaming : star.renamed)
      names.push_back({path_text(*renaming.value), renaming.value->span});
    for (const Name& name : names) {
      if (std::ranges::any_of(
              columns, [&](const NamedColumn* column) { return names_column(name.text, *column); }))
        continue;
      Diagnostic::error("E203", formatted("`*` has no column `{}`", printable(name.text)))
          .at(name.span)
          .suggest(name.text,
                   std::ranges::to<std::vector>(std::views::transform(columns, &NamedColumn::name)))
          .raise();
    }
  }

  /// Even without a key.
  bool is_grouped() const {
    const auto totals = [](const ast::ExprPtr& expr) { return expr && has_aggregate(*expr); };
    const auto window_totals = [&](const auto& named) {
      return std::ranges::any_of(named.second.partition, totals) ||
             std::ranges::any_of(named.second.order, totals, &ast::Ordering::value);
    };
    return !select_.sets.empty() || select_.having || totals(select_.qualify) ||
           std::ranges::any_of(selected_, totals, &Selected::value) ||
           std::ranges::any_of(query_.order, totals, &ast::Ordering::value) ||
           std::ranges::any_of(select_.windows, window_totals);
  }

  std::size_t add_key(const Selected& each) {
    return binder_.add_key(*group_, value_of(each, {"GROUP BY"}), each.value.get());
  }

  /// A key may be an item's number, or its alias unless a column has that name.
  std::size_t add_key(const ast::ExprPtr& key) {
    if (const auto place = numbered_column(*key, selected_.size()))
      return add_key(selected_[*place]);
    if (key->form == ast::Expr::Form::Column && key->path.size() == 1 &&
        binder_.find("", key->path[0].text, key->span) == nullptr) {
      if (const auto place = named_output(*key)) return add_key(selected_[*place]);
    }
    return add_key(Selected{.value = key});
  }

  void bind_groups() {
    if (!is_grouped() && !select_.groups_by_all) return;
    group_.emplace();
    if (select_.groups_by_all) add_all_keys();
    // With neither a key nor a total, GROUP BY ALL groups nothing.
    if (group_->keys.empty() && !is_grouped()) return group_.reset();
    std::vector<std::vector<std::size_t>> sets;
    for (const std::vector<ast::ExprPtr>& set : select_.sets) {
      std::vector<std::size_t>& places = sets.emplace_back();
      for (const ast::ExprPtr& key : set) places.push_back(add_key(key));
    }
    if (sets.size() <= 1) return;
    if (group_->keys.size() > PlanBuilder::kMaxKeysOfSets)
      refuse_size(query_.span, counted(PlanBuilder::kMaxKeysOfSets, "key") + " in grouping sets");
    for (Assigned& key : group_->keys) key.column.type.nullable = true;
    for (const std::vector<std::size_t>& set : sets) {
      std::uint64_t& left_out = group_->sets.emplace_back();
      for (std::size_t key = 0; key < group_->keys.size(); ++key)
        left_out = (2 * left_out) + (std::ranges::contains(set, key) ? 0 : 1);
    }
    group_->set = context_.tables.new_column("grouping", {Kind::Int});
  }

  /// Whether it holds a total or a window, or names one of the `earlier` items, which do.
  bool spans_rows(const ast::Expr& expr, std::span<const std::size_t> earlier) const {
    if (expr.modifiers || has_aggregate(expr)) return true;
    const std::optional<std::size_t> item = named_output(expr);
    if (item && binder_.find("", expr.path[0].text, expr.span) == nullptr)
      return std::ranges::contains(earlier, *item);
    return std::ranges::any_of(expr.args,
                               [&](const ast::ExprPtr& arg) { return spans_rows(*arg, earlier); });
  }

  /// Each item that reads a column, but no total or window.
  void add_all_keys() {
    std::vector<std::size_t> spanning;
    for (std::size_t item = 0; item < selected_.size(); ++item) {
      const Selected& each = selected_[item];
      if (each.value && spans_rows(*each.value, spanning)) {
        spanning.push_back(item);
      } else if (!cxl::columns_read(*value_of(each, {"GROUP BY"})).empty()) {
        add_key(each);
      }
    }
  }

  std::optional<std::size_t> named_output(const ast::Expr& key) const {
    if (key.form != ast::Expr::Form::Column || key.path.size() != 1) return std::nullopt;
    auto found = std::ranges::find(selected_, key.path[0].text, &Selected::name);
    if (found == selected_.end())
      found = std::ranges::find_if(
          selected_, [&](const Selected& each) { return same_name(each.name, key.path[0].text); });
    return found == selected_.end()
               ? std::nullopt
               : std::optional(static_cast<std::size_t>(found - selected_.begin()));
  }

  /// Here a bare name is that of an output, before it is that of a column.
  ExprPtr output_or_value(const ast::Expr& key, std::string_view clause) {
    if (const auto place =
            numbered_column(key, outputs_.size()).or_else([&] { return named_output(key); }))
      return outputs_[*place];
    return binder_.bind(key, {clause, group(), &windows_});
  }

  std::vector<cxl::OrderedBy> bind_order() {
    std::vector<cxl::OrderedBy> order;
    for (const auto& [key, descending, nulls_first] : query_.order) {
      for (const ExprPtr& value : key ? std::vector{output_or_value(*key, "ORDER BY")} : outputs_)
        order.push_back({value, descending, nulls_first});
    }
    return order;
  }

  Context& context_;
  const ast::Query& query_;
  const ast::Select& select_;
  BoundRows from_;
  ExpressionBinder binder_;
  TablePtr rows_;
  std::vector<Selected> selected_;
  std::vector<ExprPtr> outputs_;
  std::optional<op::Group> group_;
  op::Windows windows_;
  std::optional<Assigned> unnest_;
};

}  // namespace

BoundRows bind_select(Context& context, const ast::Query& query, ExpressionBinder* outer) {
  return SelectBinder(context, query, outer).bind();
}

}  // namespace headrace::sql
