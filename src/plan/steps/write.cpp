#include "plan/steps/write.h"

#include <algorithm>

#include "format/file_format.h"

namespace headrace {

bool Write::can_fail() const {
  return request.options.format->can_reject_rows(request) ||
         std::ranges::any_of(sources, [](const Source& each) { return each.declared.has_value(); });
}

}  // namespace headrace
