#pragma once

#include <memory>

#include "exec/operator.h"
#include "exec/run_options.h"

namespace headrace {

class Run;
struct Plan;
struct Step;

std::unique_ptr<Operator> make_call(Run& run, const Step& step);
std::unique_ptr<Operator> make_group_call(Run& run, const Step& step);

/// Whether a body would notice that the run starts again.
bool has_impure_body(const Plan& plan);

/// Unless a batch size is set, makes batches large enough to be worth a call of a declared body.
/// Other bodies are slow for each row, and get small batches so that even a small input spreads.
RunOptions with_batches_for_bodies(RunOptions options, const Plan& plan);

}  // namespace headrace
