#pragma once

#include "plan/bind/binder.h"

namespace headrace {

/// Applies a Transform's `select`, `drop` and `rename` to the rows that its statements give.
void choose_fields(const Binder& binder, const TransformSpec& spec, Stream& rows);

}  // namespace headrace
