#include "exec/sink/flow.h"

#include <algorithm>

#include "exec/source/findings.h"
#include "plan/plan.h"
#include "plan/steps/write.h"
#include "storage/stream_output.h"

namespace headrace {
namespace {

bool writes_standard_output(const Write& write) {
  return write.destinations.size() == 1 && write.destinations.front().path == kStandardOutput;
}

}  // namespace

StreamTiming stream_timing(const Plan& plan, const Write& write) {
  if (!writes_standard_output(write) || has_provisional_rows(plan)) return StreamTiming::OnSuccess;
  bool alone = !plan.settings.errors.continues;
  for (const StepId id : plan.schedule) {
    const Write* const each = plan.steps[id].as<Write>();
    if (each == &write) {
      if (may_widen(plan.steps[id])) return StreamTiming::OnSuccess;
    } else if (each != nullptr) {
      if (writes_standard_output(*each)) return StreamTiming::OnSuccess;
      alone = false;
    }
  }
  return alone ? StreamTiming::AtOnceAndAlone : StreamTiming::AtOnce;
}

}  // namespace headrace
