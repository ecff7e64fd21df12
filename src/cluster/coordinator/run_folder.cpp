#include "cluster/coordinator/run_folder.h"

#include "base/diagnostic.h"

namespace headrace::cluster {

PrivateFolder make_run_folder(const std::string& spill_dir) {
  try {
    return {spill_dir, "headrace-cluster-", "a folder in " + spill_dir, /*made=*/nullptr};
  } catch (const Error& error) {
    Diagnostic(error.diagnostic())
        .help("choose a folder that all workers share with `--spill-dir`")
        .raise();
  }
}

}  // namespace headrace::cluster
