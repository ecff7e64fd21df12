#include "inspect/analyze.h"

#include <utility>

#include "exec/execute.h"
#include "exec/profiler.h"

namespace headrace {

Measurements analyze(const Plan& plan, RunOptions options) {
  Profiler profiler;
  options.profiler = &profiler;
  options.discard_outputs = true;
  RunResult result = execute(plan, options);

  Measurements measured = profiler.measurements();
  for (StepId id = 0; id < measured.steps.size(); ++id)
    measured.steps[id].rows_out = result.rows_out[id];
  measured.file_rows = std::move(result.file_rows);
  measured.dead_letters = result.dead_letters;
  measured.running_seconds = result.seconds;
  measured.bytes_spilled = result.bytes_spilled;
  return measured;
}

}  // namespace headrace
