// An SQL query before names and types are known.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/span.h"
#include "column/value.h"

namespace headrace::sql::ast {

struct Expr;
struct From;
struct Query;
using ExprPtr = std::shared_ptr<const Expr>;
using FromPtr = std::shared_ptr<const From>;
using QueryPtr = std::shared_ptr<const Query>;

struct Ordering {
  ExprPtr value;
  bool descending = false;
  bool nulls_first = false;
};

struct Bound {
  enum class Form : std::uint8_t { Unbounded, Preceding, Current, Following };
  Form form = Form::Current;
  ExprPtr distance = {};
};

struct Frame {
  bool by_range = false;
  Bound start;
  Bound end;
};

struct Window {
  /// The named window that it builds on.
  std::optional<Name> base;
  std::vector<ExprPtr> partition;
  std::vector<Ordering> order;
  std::optional<Frame> frame;
};

/// What a call of an aggregate or window function may have beside its arguments.
struct Modifiers {
  bool is_distinct = false;
  bool ignores_nulls = false;
  /// The order was written as WITHIN GROUP.
  bool is_within_group = false;
  std::vector<Ordering> order;
  ExprPtr filter;
  std::optional<Window> over;
};

/// An expression and its name in the output.
struct Item {
  ExprPtr value;
  std::optional<Name> alias = {};
};

struct Expr {
  enum class Form : std::uint8_t {
    Literal,
    Parameter,  ///< `name`, which for `?` is its number.
    Column,     ///< `path`
    Star,       ///< After the qualifier in `path`, if any.
    /// Of the function `name`, in lower case. Operators, and all other syntax that only combines
    /// values, are calls too.
    Call,
    Cast,      ///< To the type `name`, of the sizes in `sizes`. A true `value` makes it TRY_CAST.
    Lambda,    ///< `name -> args[0]`
    Subquery,  ///< That stands for one value.
    Exists,
    Any,  ///< `args` compared by the operator `name` with the rows of `query`.
  };

  Form form = Form::Literal;
  Span span = {};
  Name name = {};
  std::vector<ExprPtr> args = {};
  /// For a Call, the names of its last so many arguments. For a Star, the columns left out.
  std::vector<Name> labels = {};
  std::vector<Name> path = {};
  Value value = {};
  std::vector<int> sizes = {};
  QueryPtr query = {};
  std::shared_ptr<const Modifiers> modifiers = {};
  /// For a Star: REPLACE, and RENAME, whose values are Columns.
  std::vector<Item> replaced = {};
  std::vector<Item> renamed = {};
  std::size_t depth = 1;

  bool is_call(std::string_view function) const {
    return form == Form::Call && name.text == function;
  }
};

struct From {
  enum class Form : std::uint8_t {
    Table,     ///< `name`
    File,      ///< `call` is a string or a call such as `read_csv`, and `name` its text.
    Function,  ///< `call`
    Subquery,
    Join,
    Pivot,    ///< Of `left`: the `totals` for each of `values` of the `call`, by `keys`.
    Unpivot,  ///< Of `left`: its columns `values`, as the two `columns`, name first.
  };
  enum class Kind : std::uint8_t { Inner, Left, Right, Full, Semi, Anti };

  Form form = Form::Table;
  Span span = {};
  Name name = {};
  std::optional<Name> alias = {};
  std::vector<Name> column_aliases = {};
  ExprPtr call = {};
  QueryPtr query = {};

  Kind kind = Kind::Inner;
  bool is_natural = false;
  bool is_as_of = false;
  FromPtr left = {};
  FromPtr right = {};
  ExprPtr condition = {};
  /// For a Join, those of USING.
  std::vector<Name> columns = {};

  std::vector<Item> totals = {};
  std::vector<Item> values = {};
  std::optional<std::vector<ExprPtr>> keys = {};
  bool keeps_nulls = false;
  std::size_t depth = 1;
};

struct Select {
  bool is_distinct = false;
  std::vector<ExprPtr> distinct_on = {};
  std::vector<Item> items = {};
  FromPtr from = {};
  ExprPtr where = {};
  bool groups_by_all = false;
  /// With ROLLUP, CUBE and GROUPING SETS written out. A plain GROUP BY is one set.
  std::vector<std::vector<ExprPtr>> sets = {};
  ExprPtr having = {};
  std::vector<std::pair<Name, Window>> windows = {};
  ExprPtr qualify = {};
};

struct Query {
  enum class Form : std::uint8_t { Select, Values, Union, Intersect, Except };
  struct Named {
    Name name;
    std::vector<Name> columns;
    QueryPtr query;
  };

  Form form = Form::Select;
  Span span = {};
  std::vector<Named> with = {};
  Select select = {};
  std::vector<std::vector<ExprPtr>> rows = {};
  /// For a set operation. A query in parentheses that gets clauses of its own is a Union of one.
  std::vector<QueryPtr> operands = {};
  bool keeps_repeats = true;
  bool by_name = false;
  /// For ORDER BY ALL, one item without a value.
  std::vector<Ordering> order = {};
  ExprPtr limit = {};
  ExprPtr offset = {};
  std::size_t depth = 1;
};

struct Statement {
  QueryPtr query;
  /// The items of FROM that are files, each text once.
  std::vector<FromPtr> files;
  /// The names of those that it reads.
  std::vector<std::string> parameters;
};

}  // namespace headrace::sql::ast
