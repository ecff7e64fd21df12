// Headrace's C++ interface. Include this header, and link `headrace::headrace`.
#pragma once

#include "headrace/body.h"
#include "headrace/demand.h"
#include "headrace/error.h"
#include "headrace/expr.h"
#include "headrace/frame.h"
#include "headrace/pipeline.h"
#include "headrace/table.h"
#include "headrace/value.h"

namespace headrace {
using namespace api;  // NOLINT(google-build-using-namespace): this is how the names are published.
}
