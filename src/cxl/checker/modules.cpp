#include "cxl/checker/modules.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "base/diagnostic.h"
#include "cxl/limits.h"
#include "storage/file_system.h"

namespace headrace::cxl {
namespace {

using syntax::Node;
using Declaration = syntax::Statement;

constexpr std::size_t kMaxModuleBytes = std::size_t{1} << 20;
constexpr std::size_t kMaxModules = 64;
constexpr std::size_t kMaxImportDepth = 32;

[[noreturn]] void fail(const Span& span, std::string message) {
  Diagnostic::error("E203", std::move(message)).at(span).raise();
}

const std::string& name_of(const Declaration& declaration) { return declaration.name.text; }

/// Raises if `name` is in `chain` already.
void refuse_cycle(std::string_view what, std::span<const std::string> chain, const Name& name) {
  const auto first = std::ranges::find(chain, name.text);
  if (first == chain.end()) return;
  fail(name.span, formatted("{} form a cycle: {} -> {}", what,
                            printable(join({first, chain.end()}, " -> ")), printable(name.text)));
}

/// The uses, in `node`, of names that nothing in it binds.
void add_free_names(const Node& node, std::vector<std::string>& bound,
                    std::vector<const Name*>& free) {
  if (node.form == Node::Form::Call ||
      (node.form == Node::Form::Name && !std::ranges::contains(bound, node.name.text))) {
    free.push_back(&node.name);
  }
  for (const syntax::NodePtr& child : node.children) {
    const bool binds = node.form == Node::Form::Closure ||
                       (node.form == Node::Form::Comprehension && child != node.children.front());
    if (binds) bound.push_back(node.name.text);
    add_free_names(*child, bound, free);
    if (binds) bound.pop_back();
  }
}

/// Imports form no cycle, so any recursion stays within one module.
class RecursionCheck {
 public:
  explicit RecursionCheck(const Module& module) : module_(module) {}

  void visit(const Name& name) {
    const Declaration* declaration = module_.find(name.text);
    if (declaration == nullptr || done_.contains(declaration)) return;
    refuse_cycle(formatted("the declarations of `{}`", module_.name), chain_, name);
    if (chain_.size() == kMaxDepth) {
      fail(name.span, formatted("nesting too deep: declarations may have {} levels", kMaxDepth));
    }
    std::vector<std::string> bound;
    for (const Name& parameter : declaration->parameters) {
      if (std::ranges::contains(bound, parameter.text)) {
        fail(parameter.span, formatted("two parameters are named `{}`", printable(parameter.text)));
      }
      bound.push_back(parameter.text);
    }
    std::vector<const Name*> used;
    add_free_names(*declaration->value, bound, used);
    chain_.push_back(name.text);
    for (const Name* other : used) visit(*other);
    chain_.pop_back();
    done_.insert(declaration);
  }

 private:
  const Module& module_;
  std::vector<std::string> chain_;
  std::unordered_set<const Declaration*> done_;
};

void declare(Module& module, std::vector<Declaration> declarations) {
  std::vector<Declaration*> by_name;
  for (Declaration& declaration : declarations) {
    if (declaration.form != Declaration::Form::Let &&
        declaration.form != Declaration::Form::Function) {
      Diagnostic::error("E202", "a module may hold only `use`, `let` and `fn`")
          .at(declaration.keyword)
          .raise();
    }
    by_name.push_back(&declaration);
  }
  std::ranges::stable_sort(by_name, {}, [](const Declaration* one) { return name_of(*one); });
  for (Declaration* declaration : by_name) {
    if (module.find(name_of(*declaration)) != nullptr) {
      fail(declaration->name.span, formatted("module `{}` declares `{}` twice", module.name,
                                             printable(name_of(*declaration))));
    }
    module.declarations.push_back(std::move(*declaration));
  }
  RecursionCheck check(module);
  for (const Declaration& declaration : module.declarations) check.visit(declaration.name);
}

}  // namespace

const Module* Module::find_import(std::string_view alias) const {
  for (const auto& [known, module] : imports) {
    if (known == alias) return module;
  }
  return nullptr;
}

const Declaration* Module::find(std::string_view member) const {
  const auto found = std::ranges::lower_bound(declarations, member, {}, name_of);
  return found != declarations.end() && name_of(*found) == member ? &*found : nullptr;
}

std::vector<std::string> Module::member_names() const {
  return std::ranges::to<std::vector>(std::views::transform(declarations, name_of));
}

Module ModuleLoader::importing(std::span<const syntax::Use> uses) {
  Module module;
  for (const syntax::Use& use : uses) {
    if (module.find_import(use.alias.text) != nullptr) {
      Diagnostic::error("E203", formatted("two modules are named `{}`", printable(use.alias.text)))
          .at(use.alias.span)
          .help("rename one with `as`")
          .raise();
    }
    module.imports.emplace_back(use.alias.text, &load(use.module));
  }
  return module;
}

const Module& ModuleLoader::load(const Name& name) {
  const auto known = std::ranges::find(loaded_, name.text, &Module::name);
  if (known != loaded_.end()) return *known;
  refuse_cycle("the imports", loading_, name);
  if (loading_.size() == kMaxImportDepth || loaded_.size() + loading_.size() == kMaxModules) {
    fail(name.span, formatted("too many modules: the limit is {}, imported {} levels deep",
                              kMaxModules, kMaxImportDepth));
  }
  syntax::Program program = syntax::parse_program(read(name));
  loading_.push_back(name.text);
  Module module = importing(program.uses);
  loading_.pop_back();
  module.name = name.text;
  declare(module, std::move(program.statements));
  return loaded_.emplace_back(std::move(module));
}

Span ModuleLoader::read(const Name& name) const {
  std::string relative = name.text;
  std::ranges::replace(relative, '.', '/');
  std::string path = formatted("{}/{}.cxl", rules_path_.empty() ? "rules" : rules_path_, relative);
  std::string text;
  try {
    text = read_file(path, kMaxModuleBytes + 1, Access::Definition, name.span);
  } catch (const Error& error) {
    if (error.diagnostic().exit_code != ExitCode::Io) throw;
    Diagnostic::error("E203", formatted("cannot load module `{}`", name.text))
        .at(name.span)
        .note(error.diagnostic().message)
        .help("`rules_path` in the `pipeline` block names the folder of modules")
        .raise();
  }
  if (text.size() > kMaxModuleBytes) {
    fail(name.span,
         formatted("module `{}` is larger than {}", name.text, byte_size(kMaxModuleBytes)));
  }
  if (paths_read_ != nullptr) paths_read_->push_back(path);
  return Span::of_file(std::move(path), std::move(text));
}

}  // namespace headrace::cxl
