// Leaving rows unread, where names or statistics show that none can pass the filters of the read.
#pragma once

#include <string_view>

#include "plan/plan.h"
#include "plan/steps/read.h"

namespace headrace {

/// Why even the rows that the filters reject must be read. Empty if they need not be.
std::string_view why_all_rows_are_read(const Plan& plan, const Read& read);

/// Fills `Read::skipped_files`, once the filters are pushed.
void skip_files(Plan& plan);

}  // namespace headrace
