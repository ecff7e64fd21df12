#include "exec/spill/spill_space.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "base/diagnostic.h"

namespace headrace {
namespace {

/// For file systems that cannot make a file without a name. `mkostemp` gives it mode 0600.
int create_and_unlink(const std::string& folder) {
  std::string path = folder + "/headrace-spill-XXXXXX";
  const int descriptor = ::mkostemp(path.data(), O_CLOEXEC);
  if (descriptor >= 0) ::unlink(path.c_str());
  return descriptor;
}

}  // namespace

File SpillSpace::create_file() const {
  int descriptor =
      ::open(folder_.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor < 0) descriptor = create_and_unlink(folder_);
  if (descriptor < 0) {
    const std::string cause = std::generic_category().message(errno);
    Diagnostic::error(
        "E405", formatted("cannot create a spill file in {}: {}", printable(folder_, 1000), cause))
        .help("choose another folder with `--spill-dir`, or raise `--memory-limit`")
        .exits(ExitCode::Io)
        .raise();
  }
  return {descriptor, "a spill file in " + folder_};
}

}  // namespace headrace
