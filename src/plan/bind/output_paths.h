// No file is both read and written by a job, or written twice.
#pragma once

#include <string>
#include <string_view>

namespace headrace {

struct Plan;

/// Refuses an output that is also an input, or another output. Called once all nodes are bound.
void check_output_paths(const Plan& plan);

/// The same for one more output, which an option such as `--profile` names.
void check_extra_output(const Plan& plan, std::string_view option, const std::string& path);

}  // namespace headrace
