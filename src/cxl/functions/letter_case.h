// `upper`, `lower` and `title`. They follow Unicode's full mappings, so one letter may become
// several.
#pragma once

#include "cxl/functions/overload.h"

namespace headrace::cxl {

BoundFunction bind_upper(const CallSite& call);
BoundFunction bind_lower(const CallSite& call);
BoundFunction bind_title(const CallSite& call);

}  // namespace headrace::cxl
