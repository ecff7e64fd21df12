#pragma once

#include <memory>

#include "exec/operator.h"

namespace headrace {

struct Limit;

std::unique_ptr<Operator> make_limit(const Limit& limit);

}  // namespace headrace
