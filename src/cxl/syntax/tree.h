// CXL before names and types are known, as the parser or a front end builds it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "cxl/expr.h"

namespace headrace::cxl::syntax {

struct Node;
using NodePtr = std::shared_ptr<const Node>;

struct Node {
  enum class Form : std::uint8_t {
    Literal,
    Name,
    Variable,  ///< `now`, or a namespace such as `$vars`.
    Star,      ///< In `count(*)`.
    Operator,
    Member,          ///< `child.name`
    Index,           ///< `child[child]`
    Call,            ///< `name(children)`
    Method,          ///< `child.name(children)`
    Closure,         ///< `name => child`
    MatchValue,      ///< The subject, each pattern and its result, then the default.
    MatchCondition,  ///< Each condition and its result, then the default.
    Array,
    Map,            ///< Keys and values in turn.
    Comprehension,  ///< Source, item and perhaps a condition; `name` is the element's.
  };

  Form form = Form::Literal;
  Span span = {};
  std::vector<NodePtr> children = {};
  Name name = {};
  Op op = Op::Literal;
  Value value = {};
  std::size_t depth = 1;

  /// A parsed node spans its text. The span of a built one is empty, and only marks a place.
  bool has_text() const { return span.end > span.begin; }
};

struct Statement {
  enum class Form : std::uint8_t {
    Let,
    Emit,
    EmitVariable,  ///< `emit $record.x = ...`
    EmitAll,       ///< `emit name.*`
    EmitEach,
    Filter,
    Distinct,  ///< `value` is what follows `by`, if anything.
    Trace,     ///< `name` is the level.
    Function,  ///< Only in a module.
  };

  Form form = Form::Let;
  Span keyword = {};
  Name name = {};
  NodePtr value = {};
  std::vector<Name> parameters = {};
  std::vector<Statement> body = {};
  bool outer = false;
};

struct Use {
  Name module;  ///< "shared.finance"
  Name alias;
};

/// Either statements or one expression.
struct Program {
  std::vector<Use> uses = {};
  std::vector<Statement> statements = {};
  NodePtr expression = {};
};

/// Both raise E202.
Program parse_program(const Span& code);
Program parse_expression(const Span& code);

/// "a.b.c" for a name or a variable followed by members. Empty for anything else.
std::string dotted_name(const Node& node);

}  // namespace headrace::cxl::syntax
