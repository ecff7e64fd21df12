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

  ExprPtr expression(const syntax::Node& node);
  /// `user` is what needs a bool, for the error.
  ExprPtr condition(const syntax::Node& node, std::string_view user);

  Names& names() { return names_; }
  /// The `let`s and elements in scope, innermost last.
  std::vector<Binding>& locals() { return frame_.locals; }

  /// Makes a column for `value`. Returns the statement that computes it.
  Statement assign(const std::string& name, const ExprPtr& value);
  /// What later statements use to read the target of `assignment`.
  ExprPtr reader(const Statement& assignment) const;

  /// The first place where `expr` reads something that one input row does not determine.
  const Expr* find_beyond_row(const Expr& expr) const;
  /// `expr`, with each column that was assigned from one input row replaced by its definition.
  ExprPtr inlined(const ExprPtr& expr);

 private:
  using Node = syntax::Node;
  using Nodes = std::span<const syntax::NodePtr>;

  /// Where the text that is being checked stands: in the pipeline, or in a module.
  struct Frame {
    const Module* module = nullptr;
    std::vector<Binding> locals;
  };
  struct Extent {
    std::size_t depth = 1;
    std::size_t operations = 1;
  };

  // expressions.cpp
  ExprPtr check(const Node& node);
  ExprPtr dispatch(const Node& node);
  std::vector<ExprPtr> check_all(Nodes nodes);
  ExprPtr operation(const Node& node);
  ExprPtr match(const Node& node);
  ExprPtr map(const Node& node);
  ExprPtr comprehension(const Node& node);
  ExprPtr member(const Node& node);
  ExprPtr resolve_path(const Node& node);
  ExprPtr resolve_name(const Node& node);
  /// Brings an array's element into scope, until the caller drops the last local.
  ColumnId bind_element(const Name& name);

  // calls.cpp
  ExprPtr free_call(const Node& node);
  ExprPtr method(const Node& node);
  ExprPtr closure(const Node& node);
  ExprPtr aggregate_call(const Node& node);
  ExprPtr window_call(const Node& call, const Node& whole);
  ExprPtr row_argument(const Node& node, const Name& function);
  /// Writes out a module's constant, or its function with these arguments.
  ExprPtr expand(const Module& module, const Node& node, std::optional<Nodes> args);
  const Module* module_named(const Node& node) const;

  // checker.cpp
  bool in_module() const { return frame_.module != &pipeline_; }
  Extent measure(const ExprPtr& expr);
  bool fits(const ExprPtr& expr);
  ExprPtr try_inline(const ExprPtr& expr);

  const Scope& scope_;
  Lifted lifted_;
  Names names_;
  ModuleLoader modules_;
  Module pipeline_;
  Frame frame_;

  /// The input's columns, and those assigned from them alone.
  ColumnSet row_columns_;
  /// Of the latter, in terms of the former. Null if that would be too large.
  std::unordered_map<ColumnId, ExprPtr> definitions_;
  std::unordered_map<ExprPtr, Extent> extents_;
  std::size_t depth_ = 0;
  std::size_t steps_ = 0;
};

/// The first place where `expr` reads a column that is not `allowed`, or null.
const Expr* find_read_outside(const Expr& expr, const ColumnSet& allowed);

[[noreturn]] void fail_too_large(const Span& span);

}  // namespace headrace::cxl
