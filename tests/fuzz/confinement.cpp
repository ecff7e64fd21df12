#include "confinement.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <optional>

#include "base/diagnostic.h"

namespace headrace::fuzz {
namespace {

/// Empty outside a Confinement, where libFuzzer keeps its corpus.
std::optional<std::string_view> also_allowed;

bool is_hidden(std::string_view path) {
  if (!also_allowed || path == *also_allowed) return false;
  constexpr std::string_view kFolder = DATA_DIR "/";
  if (path.starts_with(kFolder) && !path.substr(kFolder.size()).contains("..")) return false;
  errno = ENOENT;
  return true;
}

}  // namespace

Confinement::Confinement(std::string_view one_more) { also_allowed = one_more; }
Confinement::~Confinement() { also_allowed.reset(); }

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names.
extern "C" {

decltype(::open) __real_open;
decltype(::opendir) __real_opendir;
decltype(::statx) __real_statx;
int __real_access(const char* path, int mode);

int __wrap_open(const char* path, int flags, mode_t mode) {
  HEADRACE_CHECK(!also_allowed || (flags & (O_ACCMODE | O_CREAT)) == O_RDONLY);
  return is_hidden(path) ? -1 : __real_open(path, flags, mode);
}

DIR* __wrap_opendir(const char* path) { return is_hidden(path) ? nullptr : __real_opendir(path); }

int __wrap_statx(int folder, const char* path, int flags, unsigned mask, struct statx* facts) {
  // An empty path stands for a file that is open already.
  return *path != '\0' && is_hidden(path) ? -1 : __real_statx(folder, path, flags, mask, facts);
}

int __wrap_access(const char* path, int mode) {
  return is_hidden(path) ? -1 : __real_access(path, mode);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

}  // namespace headrace::fuzz
