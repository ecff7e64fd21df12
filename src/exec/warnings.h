#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "base/diagnostic.h"
#include "plan/step.h"

namespace headrace {

struct Plan;

/// A warning that counts rows. It is worded last, so that the counts of all tasks can be added up.
/// For a validation, `subject` is its message, and `rows` are those that failed it. For a Source,
/// `subject` is a column, and `rows` is 0 if no record had its key.
struct Tally {
  StepId step = 0;
  std::string subject;
  std::uint64_t rows = 0;
};

using Warning = std::variant<Diagnostic, Tally>;

/// The warnings of one attempt, each once, in the sequence in which they first came.
struct Warnings {
  void add(Warning warning);
  void show(const Plan& plan, const std::function<void(const Diagnostic&)>& warn) const;

  std::vector<Warning> all;
};

}  // namespace headrace
