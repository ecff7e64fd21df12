// The operators of an Aggregate step, one for each of its methods.
#pragma once

#include <memory>

#include "exec/operator.h"

namespace headrace {

class Run;
struct Step;

std::unique_ptr<Operator> make_aggregate(Run& run, const Step& step);

std::unique_ptr<Operator> make_streaming_aggregate(Run& run, const Step& step);
std::unique_ptr<Operator> make_merging_aggregate(Run& run, const Step& step);
std::unique_ptr<Operator> make_hash_aggregate(Run& run, const Step& step);
/// The last part of a hash Aggregate that runs in parts.
std::unique_ptr<Operator> make_results_check(Run& run, const Step& step);

}  // namespace headrace
