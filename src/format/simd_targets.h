// Included before Highway, which compiles a file once for each instruction set and picks one at the
// first call. Sets that add nothing here are left out, as are those with vectors of no fixed size.
#pragma once

#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3_DL | HWY_AVX2 | HWY_SSE4 | HWY_SSE2 | HWY_NEON_WITHOUT_AES | HWY_EMU128))
