#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include "base/diagnostic.h"

namespace headrace {
namespace {

/// Repeats `call(done)` until `bytes` have moved or it moves none, and returns how many did.
template <class Call>
std::size_t transfer(std::size_t bytes, std::string_view action, const std::string& name,
                     Call call) {
  std::size_t done = 0;
  while (done < bytes) {
    const ssize_t moved = call(done);
    if (moved == 0) break;
    if (moved > 0) {
      done += static_cast<std::size_t>(moved);
    } else if (errno != EINTR) {
      raise_io_error(action, name, errno);
    }
  }
  return done;
}

/// Whether the same call may well succeed later, with nothing changed in the job.
bool may_pass(int error_number) {
  constexpr std::array kPassing{EIO,    ENOSPC,    EDQUOT, ESTALE,    EMFILE,       ENFILE,
                                ENOMEM, ETIMEDOUT, EAGAIN, EBUSY,     ECONNRESET,   ENOTCONN,
                                ENOLCK, ENETDOWN,  EINTR,  EHOSTDOWN, EHOSTUNREACH, ENETUNREACH};
  return std::ranges::contains(kPassing, error_number);
}

}  // namespace

File File::open_for_reading(const std::string& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) raise_io_error("open", path, errno);
  return {descriptor, path};
}

File::File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  name_.swap(other.name_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::uint64_t File::size() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) raise_io_error("examine", name_, errno);
  return static_cast<std::uint64_t>(status.st_size);
}

std::size_t File::read_at(std::uint64_t offset, char* into, std::size_t bytes) const {
  return transfer(bytes, "read", name_, [&](std::size_t done) {
    return ::pread(descriptor_, into + done, bytes - done, static_cast<off_t>(offset + done));
  });
}

std::size_t File::read(char* into, std::size_t bytes) const {
  return transfer(bytes, "read", name_,
                  [&](std::size_t done) { return ::read(descriptor_, into + done, bytes - done); });
}

void File::write_at(std::uint64_t offset, std::string_view bytes) const {
  const std::size_t written = transfer(bytes.size(), "write", name_, [&](std::size_t done) {
    return ::pwrite(descriptor_, bytes.data() + done, bytes.size() - done,
                    static_cast<off_t>(offset + done));
  });
  if (written < bytes.size()) raise_io_error("write", name_, ENOSPC);
}

void File::write(std::string_view bytes) const {
  const std::size_t written = transfer(bytes.size(), "write", name_, [&](std::size_t done) {
    return ::write(descriptor_, bytes.data() + done, bytes.size() - done);
  });
  if (written < bytes.size()) raise_io_error("write", name_, ENOSPC);
}

void File::sync() const {
  if (::fsync(descriptor_) != 0) raise_io_error("sync", name_, errno);
}

std::string read_whole_file(const std::string& path) {
  const File file = File::open_for_reading(path);
  std::string text;
  std::array<char, 16384> block{};
  while (const std::size_t bytes = file.read(block.data(), block.size())) {
    text.append(block.data(), bytes);
  }
  return text;
}

void raise_io_error(std::string_view action, std::string_view path, int error_number) {
  Diagnostic::error(may_pass(error_number) ? "E402" : "E401",
                    formatted("cannot {} {}: {}", action, printable(path, 1000),
                              std::generic_category().message(error_number)))
      .exits(ExitCode::Io)
      .raise();
}

}  // namespace headrace
