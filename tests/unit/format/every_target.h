#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cstdint>

namespace headrace {

/// Calls `test` with each instruction set that this CPU has as the widest allowed.
template <class Test>
void on_every_simd_target(Test test) {
  for (std::int64_t targets = hwy::SupportedTargets(); targets != 0; targets &= targets - 1) {
    SCOPED_TRACE(hwy::TargetName(targets & -targets));
    hwy::SetSupportedTargetsForTest(targets);
    hwy::GetChosenTarget().Update(targets);
    test();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace headrace
