#include "cluster/caller_tables.h"

#include "exec/execute.h"
#include "exec/kept/kept_table.h"
#include "exec/run.h"
#include "exec/task.h"
#include "plan/graph.h"
#include "plan/steps/read.h"

namespace headrace::cluster {
namespace {

class StandIn final : public MemoryTable {
 public:
  using MemoryTable::MemoryTable;

  std::unique_ptr<FileReader> open(std::size_t /*part*/,
                                   const ReadRequest& /*request*/) const override {
    fail_check("only the caller reads its tables", __FILE_NAME__, __LINE__);
  }
};

std::shared_ptr<const MemoryTable> spooled(const Plan& plan, const Read& read,
                                           const RunOptions& options) {
  TaskContext task(plan, plan, {}, with_defaults(options, plan.settings));
  Run run(task);
  return spool_table(run, read);
}

}  // namespace

TableShapes table_shapes(const Plan& plan) {
  TableShapes shapes;
  for (const Step& step : plan.steps) {
    const Read* const read = step.as<Read>();
    // A query makes its own table in each process.
    if (read != nullptr && read->table && plan.nodes[step.node].kind == NodeKind::Source)
      shapes[plan.nodes[step.node].name] = read->table->shape();
  }
  return shapes;
}

void attach_stand_ins(Graph& graph, const TableShapes& shapes) {
  for (const auto& [source, shape] : shapes)
    attach_table(graph, source, std::make_shared<StandIn>(shape));
}

Plan with_lasting_tables(Plan plan, const RunOptions& options) {
  for (const StepId id : plan.schedule) {
    const Read* const read = plan.steps[id].as<Read>();
    if (read == nullptr || !read->table || !read->table->shape().is_one_shot) continue;
    // Then nothing starts the run again, and the rest of the stream is never needed.
    if (plan.steps[id].failure.ends_at_limit && read->file_count == plan.files.size()) continue;
    auto lasting = std::make_shared<Read>(*read);
    lasting->table = spooled(plan, *read, options);
    plan.steps[id].operation = std::move(lasting);
  }
  return plan;
}

}  // namespace headrace::cluster
