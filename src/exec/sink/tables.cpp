#include "exec/sink/tables.h"

#include <map>

#include "exec/table/table_commit.h"
#include "plan/steps/write.h"

namespace headrace {
namespace {

std::map<NodeId, const Write*> table_sinks(const Plan& plan) {
  std::map<NodeId, const Write*> sinks;
  for (const StepId id : plan.schedule) {
    const Write* const write = plan.steps[id].as<Write>();
    if (write != nullptr && write->database) sinks.emplace(plan.steps[id].node, write);
  }
  return sinks;
}

}  // namespace

void check_tables(const Plan& plan, const RunOptions& options) {
  if (options.discard_outputs) return;
  for (const auto& [node, write] : table_sinks(plan)) {
    database::check_target(*write->database, write->request,
                           [&] { check_interrupted(options.interrupted); });
  }
  for (const Step* step : delta_sinks(plan)) check_delta_table(plan, *step, options);
}

std::optional<RunResult> result_without_work(const Plan& plan, const RunOptions& options) {
  if (!plan.increment || plan.increment->has_new_files() || options.discard_outputs) return {};
  RunResult result;
  result.tables.push_back(unchanged_table(*plan.increment->table));
  result.rows_out.resize(plan.steps.size());
  result.file_rows.resize(plan.files.size());
  return result;
}

std::vector<const Step*> delta_sinks(const Plan& plan) {
  std::vector<const Step*> sinks;
  for (const StepId id : plan.schedule) {
    const Write* const write = plan.steps[id].as<Write>();
    if (write != nullptr && write->table) sinks.push_back(&plan.steps[id]);
  }
  return sinks;
}

void load_tables(const Plan& plan, const std::function<const ReadFile&(const std::string&)>& staged,
                 database::Transactions& transactions) {
  for (const auto& [node, write] : table_sinks(plan))
    transactions.load(*write->database, write->request, staged(write->destinations.front().path));
}

}  // namespace headrace
