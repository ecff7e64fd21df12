#pragma once

#include <memory>

#include "exec/operator.h"

namespace headrace {

class Run;
struct Step;

std::unique_ptr<Operator> make_window(Run& run, const Step& step);
std::unique_ptr<Operator> make_sort_within_groups(Run& run, const Step& step);

}  // namespace headrace
