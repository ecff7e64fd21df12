// Undeclared columns travel in rows, so a result with no rows takes their names from the headers of
// its CSV inputs.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "plan/plan.h"

namespace headrace {

class SourceFindings;

/// If not, a Scan notes the names in its findings.
bool can_reopen(const InputFile& file);

/// By first appearance in the files of `reads`, or in those that `is_wanted` picks by their index.
/// It does not matter which files the run has read.
std::vector<std::string> undeclared_names(const Plan& plan, std::span<const StepId> reads,
                                          SourceFindings* findings,
                                          const std::function<bool(std::size_t)>& is_wanted = {});

}  // namespace headrace
