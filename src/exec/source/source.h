#pragma once

#include <memory>

#include "exec/operator.h"

namespace headrace {

class Run;
struct Step;

/// The operator of a Read step.
std::unique_ptr<Operator> make_source(Run& run, const Step& step);

}  // namespace headrace
