// Each worker encodes its piece into buffers of its own. It needs its turn only to learn where in
// the file they go, and writes them there while the next worker takes the turn.
#pragma once

#include <memory>

#include "exec/operator.h"

namespace headrace {

class Run;
struct Step;

std::unique_ptr<Operator> make_write(Run& run, const Step& step);

}  // namespace headrace
