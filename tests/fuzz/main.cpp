#include "base/diagnostic.h"
#include "target.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  try {
    headrace::fuzz::try_input({bytes, size});
  } catch (const headrace::Error& error) {
    HEADRACE_CHECK(!error.diagnostic().render(false).contains('\x1b'));
  }
  return 0;
}
