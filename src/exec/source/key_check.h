// A file in a `key=value` folder may have a column of the key's name. The folder's value stands for
// it only if they agree.
#pragma once

#include <cstddef>
#include <functional>

#include "column/column.h"
#include "column/parse.h"
#include "plan/plan.h"
#include "plan/steps/read.h"

namespace headrace {

/// `cells` are those of `Plan::files[file]`, as it holds them. Raises if one differs from the key,
/// unless its row is empty or wrong as a whole, as `is_no_row` tells. `date_order` gives what the
/// files' own columns show.
void check_key(const Plan& plan, const Read& read, const Read::PartitionKey& key, std::size_t file,
               const Column& cells, const std::function<bool(Row)>& is_no_row,
               const std::function<DateOrder()>& date_order);

}  // namespace headrace
