#include "storage/scratch.h"

#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "base/diagnostic.h"
#include "storage/local/posix.h"

namespace headrace {

std::expected<LocalFile, std::error_code> create_scratch_file(const std::string& folder,
                                                              std::string name) {
  int descriptor = ::open(folder.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
  if (descriptor < 0) {
    // Some file systems cannot make a file without a name. `mkostemp` gives it the same mode.
    std::string path = folder + "/headrace-spill-XXXXXX";
    descriptor = ::mkostemp(path.data(), O_CLOEXEC);
    if (descriptor < 0) return std::unexpected(std::error_code(errno, std::generic_category()));
    ::unlink(path.c_str());
  }
  return LocalFile(descriptor, std::move(name));
}

bool is_memory_backed(const std::string& folder) {
  struct statfs status{};
  return ::statfs(folder.c_str(), &status) == 0 &&
         (status.f_type == TMPFS_MAGIC || status.f_type == RAMFS_MAGIC);
}

bool is_gone(const std::string& path) {
  // Opening asks a network file system's server, where `stat` may ask a cache.
  const LocalFile file(::open(path.c_str(), O_RDONLY | O_CLOEXEC), {});
  return file.descriptor() < 0 && (errno == ENOENT || errno == ESTALE);
}

TemporaryTree::TemporaryTree(std::string_view prefix) {
  const char* const chosen = std::getenv("TMPDIR");
  path_ = path_in(real_path(chosen != nullptr && *chosen != '\0' ? chosen : "/tmp"), prefix);
  if (::mkdtemp(path_.append("XXXXXX").data()) == nullptr) raise_io_error("create", path_, errno);
}

TemporaryTree::~TemporaryTree() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void TemporaryTree::add_file(std::string_view name, std::string_view bytes) const {
  const std::string path = path_in(path_, name);
  std::filesystem::create_directories(folder_of(path));
  create_file(path)->write(bytes);
}

}  // namespace headrace
