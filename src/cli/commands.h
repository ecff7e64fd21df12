// The commands, each in a file of its own. They raise an Error if they fail.
#pragma once

#include "base/diagnostic.h"
#include "cli/arguments.h"

namespace headrace::cli {

ExitCode perform(const InitArguments& arguments);
ExitCode perform(const RunArguments& arguments);
ExitCode perform(const CheckArguments& arguments);
ExitCode perform(const ExplainArguments& arguments);
ExitCode perform(const CodeArguments& arguments);
ExitCode perform(const PeekArguments& arguments);
ExitCode perform(const ExploreArguments& arguments);
ExitCode perform(const DiffArguments& arguments);
ExitCode perform(const EvalArguments& arguments);

}  // namespace headrace::cli
