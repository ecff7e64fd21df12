#pragma once

#include <memory>

#include "exec/operator.h"

namespace headrace {

class Run;
struct Step;

std::unique_ptr<Operator> make_gate(Run& run, const Step& step);

}  // namespace headrace
