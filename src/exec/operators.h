// The operator for each kind of step.
#pragma once

#include <memory>

#include "exec/operator.h"

namespace headrace {

class Run;
struct Step;

std::unique_ptr<Operator> make_operator(Run& run, const Step& step);

}  // namespace headrace
