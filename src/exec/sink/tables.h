// The Sinks of a run that write to databases or to Delta tables.
#pragma once

#include "database/transactions.h"
#include "exec/execute.h"
#include "plan/plan.h"

namespace headrace {

/// Raises if a table could not be written: that is better found before the work.
void check_tables(const Plan& plan, const RunOptions& options);

/// Set if the job reads only new files and has none, so that it need not run.
std::optional<RunResult> result_without_work(const Plan& plan, const RunOptions& options);

std::vector<const Step*> delta_sinks(const Plan& plan);

/// Loads the databases' tables in the sequence of their Sinks, so that a row may refer to one that
/// an earlier Sink wrote. `staged` gives the file that holds the rows for a destination.
void load_tables(const Plan& plan, const std::function<const ReadFile&(const std::string&)>& staged,
                 database::Transactions& transactions);

}  // namespace headrace
