#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/buffer.h"
#include "base/diagnostic.h"
#include "storage/local/posix.h"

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

}  // namespace

LocalFile& LocalFile::operator=(LocalFile&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  name_.swap(other.name_);
  return *this;
}

LocalFile::~LocalFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

LocalFile LocalFile::duplicate() const {
  const int copy = ::fcntl(descriptor_, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) raise_io_error("write", name_, errno);
  return {copy, name_};
}

FileStatus LocalFile::status() const {
  const StatusOrError status = local::status_at(descriptor_, "", AT_EMPTY_PATH);
  if (!status) raise_io_error("examine", name_, status.error().value());
  return *status;
}

std::size_t LocalFile::read_at(std::uint64_t offset, char* into, std::size_t bytes) const {
  return transfer(bytes, "read", name_, [&](std::size_t done) {
    return ::pread(descriptor_, into + done, bytes - done, static_cast<off_t>(offset + done));
  });
}

std::size_t LocalFile::read(char* into, std::size_t bytes, const Checkpoint& waiting) const {
  constexpr int kPollMilliseconds = 100;
  return transfer(bytes, "read", name_, [&](std::size_t done) {
    while (true) {
      if (waiting) waiting();
      // Until a named pipe has had a writer, only `poll` tells that it has not ended.
      pollfd ready{.fd = descriptor_, .events = POLLIN};
      if (::poll(&ready, 1, waiting ? kPollMilliseconds : -1) <= 0) continue;
      const ssize_t moved = ::read(descriptor_, into + done, bytes - done);
      if (moved >= 0 || errno != EAGAIN) return moved;
    }
  });
}

void LocalFile::write_at(std::uint64_t offset, std::string_view bytes) const {
  const std::size_t written = transfer(bytes.size(), "write", name_, [&](std::size_t done) {
    return ::pwrite(descriptor_, bytes.data() + done, bytes.size() - done,
                    static_cast<off_t>(offset + done));
  });
  if (written < bytes.size()) raise_io_error("write", name_, ENOSPC);
}

void LocalFile::write(std::string_view bytes) const {
  const std::size_t written = transfer(bytes.size(), "write", name_, [&](std::size_t done) {
    return ::write(descriptor_, bytes.data() + done, bytes.size() - done);
  });
  if (written < bytes.size()) raise_io_error("write", name_, ENOSPC);
}

void LocalFile::copy_from(const std::string& path, std::uint64_t from, std::uint64_t bytes,
                          std::uint64_t offset, const Checkpoint& checkpoint) const {
  constexpr std::uint64_t kStepBytes = std::uint64_t{8} << 20;
  const LocalFile source = local::open_to_read(path);
  std::uint64_t done = 0;
  while (done < bytes) {
    checkpoint();
    auto in = static_cast<off_t>(from + done);
    auto out = static_cast<off_t>(offset + done);
    const ssize_t copied = ::copy_file_range(source.descriptor_, &in, descriptor_, &out,
                                             std::min(bytes - done, kStepBytes), 0);
    // Not every file system can do this. If it was a real fault, the loop below reports it.
    if (copied <= 0) break;
    done += copied;
    start_sync();
  }
  for (const Buffer block(std::size_t{256} << 10); done < bytes;) {
    checkpoint();
    const std::size_t size =
        source.read_at(from + done, block.data(), std::min(bytes - done, block.size()));
    if (size == 0) raise_io_error("read", path, EIO);
    write_at(offset + done, {block.data(), size});
    done += size;
  }
}

void LocalFile::truncate(std::uint64_t size) const {
  if (status().size > size && ::ftruncate(descriptor_, static_cast<off_t>(size)) != 0)
    raise_io_error("write", name_, errno);
}

void LocalFile::flush() const {
  const int copy = ::fcntl(descriptor_, F_DUPFD_CLOEXEC, 0);
  if (copy < 0 || ::close(copy) != 0) raise_io_error("write", name_, errno);
}

// This is only a hint, and `sync` reports what went wrong.
void LocalFile::start_sync() const { ::sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE); }

void LocalFile::sync() const {
  if (::fsync(descriptor_) != 0) raise_io_error("sync", name_, errno);
}

}  // namespace headrace
