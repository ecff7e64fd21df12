// Warnings that count rows. They are worded last, so that the tasks of a cluster can add them up.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/diagnostic.h"
#include "plan/step.h"

namespace headrace {

class Run;
struct Plan;

/// Of a validation that only warns. For a Source, `subject` is a column, and `rows` is 0 if no JSON
/// record had its key.
struct Tally {
  StepId step = 0;
  std::string subject;  ///< The validation's message.
  std::uint64_t rows = 0;
};

/// Absent if there is nothing to warn of.
std::optional<Diagnostic> warning_of(const Plan& plan, const Tally& tally);

/// Warns, or in a task, keeps it for the result. Called between stages.
void report(Run& run, const Step& step, Tally tally);

}  // namespace headrace
