// Turns syntax trees into typed expressions. The statement checkers in check.cpp drive it.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "cxl/check.h"
#include "cxl/checker/modules.h"
#include "cxl/checker/names.h"
#include "cxl/limits.h"
#include "cxl/syntax/tree.h"

namespace headrace::cxl {

class Checker {
 public:
  /// Where calls that span rows are collected. A call for which there is no place is refused.
  struct Lifted {
    std::vector<AggregateCall>* aggregates = nullptr;
    std::vector<WindowCall>* windows = nullptr;
  };

  /// `combine_code` is as for `Names`.
  Checker(const Scope& scope, std::span<const syntax::Use> uses, Lifted lifted,
          std::string_view combine_code);

  ExprPtr expression(const syntax::NodePtr& node);
  /// The same, for a front end that builds a tree from its leaves up and needs each node's type on
  /// the way. The result is remembered, so checking a later node above it takes only one step.
  ExprPtr operand(const syntax::NodePtr& node) { return operands_[node] = expression(node); }
  /// `user` is what needs a bool, for the error.
  ExprPtr condition(const syntax::NodePtr& node, std::string_view user);

  Names& names() { return names_; }
  /// The `let`s and elements in scope, innermost last.
  Bindings& locals() { return frame_.locals; }
  /// Brings an array's element into scope, until the caller drops the last local.
  ColumnId bind_element(const Name& name, const Expr& arrays);

  /// Makes a column for `value`. Returns the statement that computes it.
  Statement assign(const std::string& name, const ExprPtr& value);
  /// What later statements use to read the target of `assignment`.
  ExprPtr reader(const Statement& assignment) const;

  /// The first place where `expr` reads something that one input row does not determine.
  const Expr* find_beyond_row(const Expr& expr) const;
  /// `value` in terms of `keys` and the aggregate calls. Raises if it reads any other column of the
  /// input, as it could then differ within a group.
  ExprPtr for_group(const ExprPtr& value, const ColumnSet& keys);
  /// `expr`, with each column that was assigned from one input row replaced by its definition.
  ExprPtr inlined(const ExprPtr& expr);

 private:
  using Node = syntax::Node;
  using Nodes = std::span<const syntax::NodePtr>;

  /// Where the text that is being checked stands: in the pipeline, or in a module.
  struct Frame {
    const Module* module = nullptr;
    Bindings locals;
  };
  // expressions.cpp
  ExprPtr check(const syntax::NodePtr& node);
  ExprPtr dispatch(const Node& node);
  std::vector<ExprPtr> check_all(Nodes nodes);
  ExprPtr operation(const Node& node);
  ExprPtr match(const Node& node);
  ExprPtr comprehension(const Node& node);
  ExprPtr member(const Node& node);
  ExprPtr resolve_path(const Node& node);
  ExprPtr resolve_name(const Node& node);

  // calls.cpp
  ExprPtr free_call(const Node& node);
  ExprPtr method(const Node& node);
  ExprPtr closure(const Node& node, const Expr& arrays);
  ExprPtr filtered_call(const Node& node);
  // `whole` is the call, or the call with its `.where(...)` or, as in `lag(1).amount`, its field.
  ExprPtr aggregate_call(const Node& node, const Node& whole);
  ExprPtr window_call(const Node& node, const Node& whole);
  ExprPtr row_argument(const syntax::NodePtr& node, const Name& function);
  /// Reads the result of `lifted`, which is added to `calls` unless an equal one is there.
  template <class Call>
  ExprPtr lift(Call lifted, const Node& written, std::vector<Call>& calls);
  /// Writes out a module's constant, or its function with these arguments.
  ExprPtr expand(const Module& module, const Node& node, std::optional<Nodes> args);
  const Module* module_named(const Node& node) const;

  // checker.cpp
  bool in_module() const { return frame_.module != &pipeline_; }
  ExprPtr try_inline(const ExprPtr& expr);

  const Scope& scope_;
  Lifted lifted_;
  Names names_;
  ModuleLoader modules_;
  Module pipeline_;
  Frame frame_;

  /// The columns that one input row does not determine: elements, the results of calls that span
  /// rows, and whatever is assigned from those.
  ColumnSet beyond_row_;
  /// Every other assigned column, in terms of the input's. Null if that would be too large.
  std::unordered_map<ColumnId, ExprPtr> definitions_;
  /// The index of each lifted call, by the hash of its arguments.
  std::unordered_multimap<std::size_t, std::size_t> lifted_by_hash_;
  std::unordered_map<syntax::NodePtr, ExprPtr> operands_;
  Extents extents_;
  std::size_t depth_ = 0;
  std::size_t steps_ = 0;
};

}  // namespace headrace::cxl
