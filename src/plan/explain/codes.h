// What each diagnostic's code means.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace headrace {

struct Diagnostic;

struct CodeEntry {
  std::string_view code;
  std::string_view title;
  std::string_view meaning;
  /// What raises it, in lines of at most 90 columns.
  std::string_view example;
  std::string_view fix;
};

// Every code that a diagnostic can have. A test finds any in the source that is not among them.
std::span<const CodeEntry> dialect_codes();
std::span<const CodeEntry> general_codes();
std::span<const CodeEntry> ambiguity_codes();

/// What the code means, with an example and a fix. Letter case does not matter. Raises if there is
/// no such code.
std::string explain_code(std::string_view code);

enum class FaultKind : std::uint8_t {
  Plan,
  Data,
  File,
  Memory,
  Body,
  Cluster,
  Strict,
  Interrupted
};

/// What an error is about. `is_running` tells whether the job had been planned by then.
FaultKind fault_kind(const Diagnostic& error, bool is_running);
std::string_view name_of(FaultKind kind);

/// Whether the cause lies outside the job and its rows, so that the same command may succeed later.
bool retry_may_help(const Diagnostic& error);

}  // namespace headrace
