// What each diagnostic's code means.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace headrace {

struct Diagnostic;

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
