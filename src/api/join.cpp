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
    case How::Inner:
    case How::Cross: return JoinKind::Inner;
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
  if (options.how == How::Cross) {
    if (options.on.empty() && !has_own_keys) return;
    Diagnostic::error("E451", "a cross join pairs all rows, and so takes no keys").raise();
  }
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

CombineSpec combine_of(const Description& call, const Side& left, const Side& right,
                       JoinKind kind) {
  CombineSpec spec{.qualifiers = {call.name(left.qualifier), call.name(right.qualifier)},
                   .match = CombineSpec::Match::All,
                   .kind = kind};
  if (!left.keys.empty()) spec.where = call.code(equal_keys(call, left, right));
  return spec;
}

/// A side whose one key is its time.
Side timed_side(std::string qualifier, const Frame& frame, const std::optional<Term>& shared,
                const std::optional<Term>& own) {
  if (shared.has_value() == own.has_value())
    Diagnostic::error("E451", "an as-of join takes either `on`, or `left_on` and `right_on`")
        .raise();
  Side side = make_side(std::move(qualifier), frame, {shared ? *shared : *own});
  if (side.keys.size() == 1) return side;
  Diagnostic::error("E451", "an as-of join compares one column of each side")
      .help("name the columns that must be equal in `by`")
      .raise();
}

Code time_of(const Description& call, const Side& side) {
  Lowering to(call, side.rows);
  to.qualify(side.qualifier);
  return call.code(to.lower(side.keys.front()).tree);
}

}  // namespace

Frame Frame::join_asof(const Frame& right, const AsOfOptions& options, const Place& at) const {
  return describe("join_asof", at, [&](const Description& call) {
    const Side left_time = timed_side("left", *this, options.on, options.left_on);
    const Side right_time = timed_side("right", right, options.on, options.right_on);
    const bool shares_keys = !options.by.empty();
    Side first = make_side("left", *this, shares_keys ? options.by : options.by_left);
    Side second = make_side("right", right, shares_keys ? options.by : options.by_right);
    if (first.keys.size() != second.keys.size() ||
        (shares_keys && options.by_left.size() + options.by_right.size() > 0)) {
      Diagnostic::error("E451",
                        "an as-of join takes either `by`, or as many `by_left` as `by_right`")
          .raise();
    }
    CombineSpec spec = combine_of(call, first, second, JoinKind::Left);
    const std::string* const time = column_name(left_time.keys.front());
    if (options.coalesce && time != nullptr && right_time.key_index(*time)) {
      first.keys.push_back(left_time.keys.front());
      second.keys.push_back(right_time.keys.front());
    }
    spec.cxl = call.code(emits(call, first, second, {.how = How::Left, .suffix = options.suffix}));
    spec.as_of = {.driver = time_of(call, left_time),
                  .build = time_of(call, right_time),
                  .direction = static_cast<AsOfDirection>(options.strategy),
                  .allows_equal = options.allow_exact_matches};
    if (!options.tolerance.empty()) spec.as_of->tolerance = call.name(options.tolerance);
    return call.add(std::move(spec),
                    {{first.rows, first.qualifier}, {second.rows, second.qualifier}});
  });
}

Frame Frame::join(const Frame& right, const JoinOptions& options, const Place& at) const {
  return describe("join", at, [&](const Description& call) {
    const How how = options.how;
    const Side first = make_side("left", *this, options.on.empty() ? options.left_on : options.on);
    const Side second =
        make_side("right", right, options.on.empty() ? options.right_on : options.on);
    check_keys(options, first, second);
    CombineSpec spec = combine_of(call, first, second, kind_of(how));
    if (!only_filters(spec.kind)) spec.cxl = call.code(emits(call, first, second, options));
    if (how == How::Right) spec.drive = call.name("right");
    return call.add(std::move(spec),
                    {{first.rows, first.qualifier}, {second.rows, second.qualifier}});
  });
}

}  // namespace headrace::api
