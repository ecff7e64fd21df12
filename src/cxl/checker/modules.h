// Files of constants and functions that `use` brings in.
#pragma once

#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cxl/syntax/tree.h"

namespace headrace::cxl {

/// Its declarations have distinct names, and none depends on itself.
struct Module {
  std::string name;
  std::vector<std::pair<std::string, const Module*>> imports;  ///< By alias.
  std::vector<syntax::Statement> declarations;                 ///< `let` and `fn`, by name.

  const Module* find_import(std::string_view alias) const;
  const syntax::Statement* find(std::string_view member) const;
  std::vector<std::string> member_names() const;
};

/// Reads each module once, and owns it.
class ModuleLoader {
 public:
  /// Adds the path of each module to `paths_read`, unless that is null.
  ModuleLoader(std::string rules_path, std::vector<std::string>* paths_read)
      : rules_path_(std::move(rules_path)), paths_read_(paths_read) {}

  /// A module that declares nothing and imports these.
  Module importing(std::span<const syntax::Use> uses);

 private:
  const Module& load(const Name& name);
  Span read(const Name& name) const;

  std::string rules_path_;
  std::vector<std::string>* paths_read_;
  std::deque<Module> loaded_;
  std::vector<std::string> loading_;
};

}  // namespace headrace::cxl
