// A join with Polars' columns, as a Combine.
#include <algorithm>
#include <set>

#include "api/columns.h"
#include "api/expr/lowering.h"

namespace headrace::api {
namespace {

using How = JoinOptions::How;

struct Side {
  std::string qualifier;
  NodeOutput rows;
  std::vector<Expr> keys;

  bool has_plain_keys() const {
    return std::ranges::all_of(keys, [](const Expr& key) { return column_name(key) != nullptr; });
  }
  /// Which key the column is, if any.
  std::optional<std::size_t> key_index(const std::string& column) const {
    const auto found = std::ranges::find_if(keys, [&](const Expr& key) {
      return column_name(key) != nullptr && *column_name(key) == column;
    });
    return found == keys.end() ? std::nullopt : std::optional<std::size_t>(found - keys.begin());
  }
};

/// A right join gives its rows in the right side's sequence, so that side drives a left join.
JoinKind kind_of(How how) {
  switch (how) {
    case How::Inner: return JoinKind::Inner;
    case How::Full: return JoinKind::Full;
    case How::Semi: return JoinKind::Semi;
    case How::Anti: return JoinKind::Anti;
    default: return JoinKind::Left;
  }
}

Side make_side(std::string qualifier, const Frame& frame, const std::vector<Term>& keys) {
  Side side{std::move(qualifier), output_of(frame)};
  for (const Term& key : keys) {
    for (const NamedExpr& each : name_terms({key}, side.rows.schema()))
      side.keys.push_back(each.expr);
  }
  return side;
}

void check_keys(const JoinOptions& options, const Side& left, const Side& right) {
  const bool has_own_keys = !options.left_on.empty() || !options.right_on.empty();
  if (options.on.empty() != has_own_keys) {
    Diagnostic::error("E451", "a join takes either `on`, or `left_on` and `right_on`").raise();
  }
  if (left.keys.size() == right.keys.size() && !left.keys.empty()) return;
  Diagnostic::error("E451", formatted("the left side has {}, but the right side has {}",
                                      counted(left.keys.size(), "key"), right.keys.size()))
      .raise();
}

Tree equal_keys(const Description& call, const Side& left, const Side& right) {
  Lowering to_left(call, left.rows);
  Lowering to_right(call, right.rows);
  to_left.qualify(left.qualifier);
  to_right.qualify(right.qualifier);
  Tree all;
  for (std::size_t i = 0; i < left.keys.size(); ++i) {
    const Tree key = to_left.lower(left.keys[i]).tree;
    const Tree equal = operation(call, cxl::Op::Equal, {key, to_right.lower(right.keys[i]).tree});
    all = all ? operation(call, cxl::Op::And, {all, equal}) : equal;
  }
  return all;
}

/// `to_yaml` prints an anti join as a left join that keeps the rows whose first right key is null.
/// A computed key might not be null for a row without a match, so it becomes a column.
void make_first_key_a_column(const Description& call, Side& side) {
  if (column_name(side.keys.front()) != nullptr) return;
  const std::string name = unused_name("_key", side.rows.schema());
  side.rows = add_columns(call, side.rows, {{name, side.keys.front()}});
  side.keys.front() = col(name);
}

/// The left side's columns, then the right's. Of two key columns that become one, the driver's
/// stays.
std::vector<Statement> emits(const Description& call, const Side& left, const Side& right,
                             const JoinOptions& options) {
  const bool are_columns = left.has_plain_keys() && right.has_plain_keys();
  if (!are_columns && options.coalesce == true) {
    Diagnostic::error("E620", "`coalesce` needs every key to be a plain column")
        .help("remove it, or compute the keys in an earlier `with_columns`")
        .raise();
  }
  const bool coalesces = are_columns && options.coalesce.value_or(options.how != How::Full);
  const auto partner = [&](const Side& own, const Side& other, const std::string& column) {
    const std::optional<std::size_t> key = coalesces ? own.key_index(column) : std::nullopt;
    return key ? column_name(other.keys[*key]) : nullptr;
  };
  std::vector<Statement> statements;
  std::set<std::string> names;
  const auto emit = [&](const std::string& name, Tree value) {
    if (!names.insert(name).second) {
      Diagnostic::error("E364", formatted("two columns would have the name `{}`", printable(name)))
          .help("choose another `suffix`, or rename a column first")
          .raise();
    }
    statements.push_back(call.statement(Statement::Form::Emit, name, std::move(value)));
  };

  for (const Field& field : left.rows.schema().fields) {
    const std::string* const other = partner(left, right, field.name);
    if (other != nullptr && options.how == How::Right) continue;
    Tree value = qualified(call, left.qualifier, field.name);
    if (other != nullptr && options.how == How::Full) {
      value = operation(call, cxl::Op::Coalesce, {value, qualified(call, right.qualifier, *other)});
    }
    emit(field.name, value);
  }
  if (!coalesces || (options.how != How::Right && options.how != How::Full))
    statements = {call.statement(Statement::Form::EmitAll, left.qualifier, nullptr)};
  const std::set<std::string> left_names = names;
  for (const Field& field : right.rows.schema().fields) {
    if (options.how != How::Right && partner(right, left, field.name) != nullptr) continue;
    emit(field.name + (left_names.contains(field.name) ? options.suffix : ""),
         qualified(call, right.qualifier, field.name));
  }
  return statements;
}

}  // namespace

Frame Frame::join(const Frame& right, const JoinOptions& options, const Place& at) const {
  return describe("join", at, [&](const Description& call) {
    const How how = options.how;
    const Side first = make_side("left", *this, options.on.empty() ? options.left_on : options.on);
    Side second = make_side("right", right, options.on.empty() ? options.right_on : options.on);
    check_keys(options, first, second);
    if (how == How::Anti) make_first_key_a_column(call, second);

    CombineSpec spec{.qualifiers = {call.name(first.qualifier), call.name(second.qualifier)},
                     .match = CombineSpec::Match::All,
                     .kind = kind_of(how)};
    spec.cxl =
        call.code(only_filters(spec.kind)
                      ? std::vector{call.statement(Statement::Form::EmitAll, "left", nullptr)}
                      : emits(call, first, second, options));
    spec.where = call.code(equal_keys(call, first, second));
    if (how == How::Right) spec.drive = call.name("right");
    return call.add(std::move(spec),
                    {{first.rows, first.qualifier}, {second.rows, second.qualifier}});
  });
}

}  // namespace headrace::api
