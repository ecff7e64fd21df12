// From the engine's diagnostics to errors that point at the program's own lines.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "api/describe.h"
#include "base/diagnostic.h"

namespace headrace::api {

enum class Phase : std::uint8_t { Planning, Running };

/// Finds the node that a diagnostic is about, and so the call that described it.
class ErrorTranslator {
 public:
  using Named = std::pair<std::string, const FrameNode*>;

  ErrorTranslator() = default;
  /// With `blames_first`, a diagnostic that points at no node is put down to the first.
  explicit ErrorTranslator(std::vector<Named> nodes, bool blames_first = false)
      : nodes_(std::move(nodes)), blames_first_(blames_first) {}

  /// A diagnostic that points at no node, but names this file, is put down to that node.
  void add_file(std::string name, std::string node) {
    files_.emplace_back(std::move(name), std::move(node));
  }

  Error to_error(Diagnostic diagnostic, Phase phase) const;
  /// For use in a `catch` block.
  Error current_error(Phase phase) const;

 private:
  const Named* owner_of(const Span& span) const;
  Span shown(const Span& span) const;
  const Named* blamed_for(const Diagnostic& diagnostic) const;

  std::vector<Named> nodes_;
  std::vector<std::pair<std::string, std::string>> files_;
  bool blames_first_ = false;
};

}  // namespace headrace::api
