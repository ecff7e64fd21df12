#include "format/steady_file.h"

#include <sys/stat.h>

#include <cerrno>
#include <utility>

#include "base/diagnostic.h"

namespace headrace {
namespace {

struct Version {
  std::uint64_t size;
  DateTime modified;
};

Version version_of(const File& file) {
  struct stat status{};
  if (::fstat(file.descriptor(), &status) != 0) raise_io_error("examine", file.name(), errno);
  return {static_cast<std::uint64_t>(status.st_size),
          {status.st_mtim.tv_sec, status.st_mtim.tv_nsec}};
}

}  // namespace

SteadyFile::SteadyFile(File file, InputFile input)
    : file_(std::move(file)), input_(std::move(input)) {
  if (!input_.modified) input_.modified = version_of(file_).modified;
}

void SteadyFile::check() const {
  const Version now = version_of(file_);
  if (now.size != input_.size || now.modified != input_.modified) raise_changed();
}

void SteadyFile::read(std::uint64_t offset, char* into, std::size_t bytes) const {
  if (file_.read_at(offset, into, bytes) != bytes) raise_changed();
  check();
}

void SteadyFile::raise_changed() const {
  Diagnostic::error("E403", formatted("{} changed while it was being read", printable(input_.name)))
      .help("run again once the program that writes it has finished")
      .exits(ExitCode::Io)
      .raise();
}

}  // namespace headrace
