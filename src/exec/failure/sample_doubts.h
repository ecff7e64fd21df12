// A row that fails in a sample may exist only because it is a sample.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/diagnostic.h"

namespace headrace {

class Run;
struct Step;

inline constexpr std::string_view kDoubtfulFailure = "W640";

/// Why a whole run may not have the rows that the step has, if the sample gives a reason.
std::optional<std::string> doubt_about_rows(const Run& run, const Step& step);

/// The warning that stands in for a `failure` of such rows.
Diagnostic doubtful_failure(const Run& run, const Step& step, std::string_view doubt,
                            const Diagnostic& failure);

}  // namespace headrace
