// What the names in a pipeline's CXL stand for. An unknown name raises E203.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "cxl/check.h"
#include "cxl/syntax/tree.h"

namespace headrace::cxl {

/// A name that the text itself defines.
struct Binding {
  std::string name;
  ExprPtr value;
};

/// Bindings in the sequence in which they were made. A later one hides an earlier one of its name.
class Bindings {
 public:
  const std::vector<Binding>& all() const { return all_; }
  /// The last binding of that name, or null. It takes constant time.
  const Binding* find(const std::string& name) const;
  void push(Binding binding);
  /// Removes the last binding.
  void pop();

 private:
  std::vector<Binding> all_;
  /// For each name, its places in `all_`, ascending.
  std::unordered_map<std::string, std::vector<std::size_t>> places_;
};

/// Resolves every name but those of `let`s, parameters and modules.
class Names {
 public:
  /// `combine_code` is the code for a field that a Combine's input lacks.
  Names(const Scope& scope, std::string_view combine_code)
      : scope_(scope), combine_code_(combine_code) {}

  /// The field or variable that a name, or a dotted name taken whole, stands for. May be null.
  ExprPtr find(const syntax::Node& node);
  /// Raises for a name that `find` did not know. `others` are more names that are in scope.
  [[noreturn]] void fail_unknown(const syntax::Node& node, std::vector<std::string> others) const;

  /// A field of the row, or of just one of a Combine's inputs.
  const Field* find_input_field(std::string_view name) const;
  const Schema* find_input(std::string_view qualifier) const;
  /// The type of a variable that `emit` may write.
  Type writable_type(const Name& variable) const;

  /// Later statements read `value` under this name. If the input has such a field with another
  /// value, they cannot read the name at all.
  void add_emitted(const Name& name, ExprPtr value, const Expr& source);
  void add_written_variable(const std::string& name, ExprPtr value);
  /// Takes out of scope the emitted names and variables that stand for these columns.
  void forget(const ColumnSet& columns);

  /// The input's fields to which an `emit` has given another value, and where it first did.
  const std::vector<Name>& overwritten() const { return overwritten_; }
  /// Notes that the text handles a null in `node`. If that is a parameter without a value, it can
  /// be read from here on.
  void expect_null(const syntax::Node& node);

  /// Off where a name can only mean the input's value, as inside `sum(...)`.
  bool refuses_overwritten = true;

 private:
  ExprPtr find_field(const std::string& name, const Span& span) const;
  ExprPtr find_variable(const std::string& name, const Span& span) const;
  const Field* find_qualified(std::string_view name) const;
  [[noreturn]] void fail_unknown_variable(const Name& variable) const;

  const Scope& scope_;
  std::string_view combine_code_;
  Bindings emitted_;
  Bindings variables_;
  std::vector<Name> overwritten_;
  std::unordered_set<std::string> overwritten_names_;
  std::vector<std::string> may_be_null_;
};

/// The name or variable with which a dotted name starts.
const syntax::Node& root_of(const syntax::Node& dotted);

}  // namespace headrace::cxl
