#include "exec/sink/flow.h"

#include <algorithm>

#include "exec/source/findings.h"
#include "format/file_format.h"
#include "plan/plan.h"
#include "plan/steps/compute.h"
#include "plan/steps/distinct.h"
#include "plan/steps/hold.h"
#include "plan/steps/limit.h"
#include "plan/steps/number.h"
#include "plan/steps/read.h"
#include "plan/steps/sort.h"
#include "plan/steps/write.h"
#include "storage/stream_output.h"

namespace headrace {
namespace {

/// Whether the step's rows are all rows of one file with a header, and so have the same undeclared
/// columns.
bool has_one_header(const Plan& plan, const Step& step) {
  if (const Read* const read = step.as<Read>()) {
    return read->options.format->has_header && read->file_count == 1;
  }
  const bool keeps_rows = step.as<Compute>() != nullptr || step.as<Distinct>() != nullptr ||
                          step.as<Hold>() != nullptr || step.as<Limit>() != nullptr ||
                          step.as<Number>() != nullptr || step.as<Sort>() != nullptr ||
                          step.as<Write>() != nullptr;
  return keeps_rows && has_one_header(plan, plan.steps[step.inputs.front()]);
}

bool writes_standard_output(const Write& write) {
  return write.destinations.size() == 1 && write.destinations.front().path == kStandardOutput;
}

}  // namespace

bool may_widen(const Plan& plan, const Step& step) {
  const Write& write = *step.as<Write>();
  return write.extras && write.request.options.format->has_header && !has_one_header(plan, step);
}

StreamTiming stream_timing(const Plan& plan, const Write& write) {
  if (!writes_standard_output(write) || has_provisional_rows(plan)) return StreamTiming::OnSuccess;
  bool alone = !plan.settings.errors.continues;
  for (const StepId id : plan.schedule) {
    const Write* const each = plan.steps[id].as<Write>();
    if (each == &write) {
      if (may_widen(plan, plan.steps[id])) return StreamTiming::OnSuccess;
    } else if (each != nullptr) {
      if (writes_standard_output(*each)) return StreamTiming::OnSuccess;
      alone = false;
    }
  }
  return alone ? StreamTiming::AtOnceAndAlone : StreamTiming::AtOnce;
}

}  // namespace headrace
