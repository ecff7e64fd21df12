#pragma once

#include <optional>
#include <string>

#include "base/diagnostic.h"
#include "column/batch.h"
#include "column/row_failures.h"
#include "plan/plan.h"

namespace headrace {

/// Where a row of a rejected batch was read. A total, or an unmatched build row, has no origin.
std::optional<Origin> origin_of(std::optional<ColumnId> origins, const Batch& batch, Row row);

/// "row 3 of orders.csv", with `Diagnostic::kRow` in the place of the number.
std::string row_of_file(const Plan& plan, Origin origin);

/// The cause of a failure, as a dead letter or an error gives it.
std::string cause_of(const RowFailure& failure);

/// Names a group by its keys, for a message: " on the group with dept `art`". Empty without keys.
std::string group_place(const Plan& plan, std::span<const Field> keys, const Batch& batch, Row row);

/// The error with which a failed row ends the run.
Diagnostic row_error(const Plan& plan, const Step& step, const Batch& batch,
                     const RowFailure& failure);

}  // namespace headrace
