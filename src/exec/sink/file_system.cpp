#include "exec/sink/file_system.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <tuple>

#include "base/buffer.h"
#include "base/paths.h"
#include "base/strings.h"
#include "format/pipe.h"

namespace headrace::file_system {
namespace {

constexpr const char* kSignatureAttribute = "user.headrace.written";
constexpr const char* kPosixAcl = "system.posix_acl_access";
constexpr const char* kNfs4Acl = "system.nfs4_acl";

File open_or_raise(const std::string& path, int flags, mode_t mode, const std::string& output) {
  const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC, mode);
  if (descriptor < 0) raise_io_error("write", output, errno);
  return {descriptor, output};
}

Lock lock(const std::string& path, int flags, const std::string& output) {
  const int descriptor = ::open(path.c_str(), flags | O_NOFOLLOW | O_CLOEXEC, 0666);
  if (descriptor < 0) {
    if (errno == ENOENT) return {Lock::Outcome::NoFolder};
    if (errno == EACCES || errno == ENOTDIR || errno == ELOOP) return {Lock::Outcome::Unsupported};
    raise_io_error("write", output, errno);
  }
  File file(descriptor, output);
  if (::flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
    return {errno == EWOULDBLOCK ? Lock::Outcome::Busy : Lock::Outcome::Unsupported};
  }
  struct stat locked{};
  struct stat named{};
  if (::fstat(descriptor, &locked) != 0 || ::lstat(path.c_str(), &named) != 0) return {};
  if (locked.st_ino != named.st_ino) return {};
  // So that the runs of other users can open it for writing.
  if (locked.st_nlink == 1 && locked.st_size == 0) ::fchmod(descriptor, 0666);
  return {Lock::Outcome::Held, std::move(file)};
}

/// Empty if the file has none.
std::string attribute_of(const std::string& path, const char* name) {
  std::string value(XATTR_SIZE_MAX, '\0');
  const ssize_t size = ::getxattr(path.c_str(), name, value.data(), value.size());
  if (size < 0 && errno != ENODATA && errno != ENOTSUP) raise_io_error("examine", path, errno);
  return value.substr(0, static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
}

/// For a file that changes its group: the old group's members become others, and some others become
/// its group. So both get only what both had.
void narrow_for_another_group(Rights& rights) {
  if (rights.posix_acl.empty() && rights.nfs4_acl.empty()) {
    const std::uint32_t both = (rights.permissions >> 3) & rights.permissions & 07;
    rights.permissions = (rights.permissions & 0700) | (both << 3) | both;
    return;
  }
  // An ACL may also deny, so only the users and groups that it names keep their rights.
  rights.permissions &= 0700;
  rights.nfs4_acl.clear();
  std::string& acl = rights.posix_acl;
  posix_acl_xattr_entry entry{};
  for (std::size_t at = sizeof(posix_acl_xattr_header); at + sizeof entry <= acl.size();
       at += sizeof entry) {
    std::memcpy(&entry, &acl[at], sizeof entry);
    if (entry.e_tag == ACL_GROUP_OBJ || entry.e_tag == ACL_OTHER) entry.e_perm = 0;
    std::memcpy(&acl[at], &entry, sizeof entry);
  }
}

std::string signature(const struct stat& status, std::string_view name) {
  return formatted("{} {}.{} {}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                   name);
}

}  // namespace

std::optional<Status> status(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return Status{S_ISDIR(status.st_mode), static_cast<std::uint64_t>(status.st_size)};
}

bool is_folder(const std::string& path) { return status(path).value_or(Status{}).is_folder; }

bool is_link(const std::string& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0 && S_ISLNK(status.st_mode);
}

std::vector<std::string> list(const std::string& folder) {
  if (::access(folder.c_str(), R_OK) != 0) return {};
  return list_folder(folder);
}

bool have_same_bytes(const std::string& a, const std::string& b) {
  if (!status(a) || is_stream(a)) return false;
  const File first = File::open_for_reading(a);
  const File second = File::open_for_reading(b);
  if (first.size() != second.size()) return false;
  constexpr std::size_t kBlockBytes = std::size_t{64} << 10;
  const Buffer ours(kBlockBytes);
  const Buffer theirs(kBlockBytes);
  while (const std::size_t size = first.read(ours.data(), kBlockBytes)) {
    if (second.read(theirs.data(), size) != size) return false;
    if (std::memcmp(ours.data(), theirs.data(), size) != 0) return false;
  }
  return true;
}

std::optional<Rights> rights_of(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return Rights{status.st_mode & 0777, status.st_uid, status.st_gid, attribute_of(path, kPosixAcl),
                attribute_of(path, kNfs4Acl)};
}

void give_rights(const std::string& path, Rights rights, const std::string& output) {
  const std::optional<Rights> own = rights_of(path);
  if (!own || own == rights) return;
  const char* const file = path.c_str();
  if (own->group != rights.group && ::chown(file, static_cast<uid_t>(-1), rights.group) != 0)
    narrow_for_another_group(rights);
  // The file may have inherited an ACL from its folder.
  if (!own->posix_acl.empty() && ::removexattr(file, kPosixAcl) != 0)
    raise_io_error("keep the permissions of", output, errno);
  // Some file systems have no permissions to set.
  ::chmod(file, rights.permissions);
  const auto set_acl = [&](const char* name, const std::string& acl) {
    if (!acl.empty() && ::setxattr(file, name, acl.data(), acl.size(), 0) != 0)
      raise_io_error("keep the permissions of", output, errno);
  };
  set_acl(kPosixAcl, rights.posix_acl);
  set_acl(kNfs4Acl, rights.nfs4_acl);
  std::ignore = ::chown(file, rights.owner, static_cast<gid_t>(-1));
}

void make_folders(const std::string& folder, const std::string& output,
                  std::vector<std::string>& made) {
  if (status(folder)) return;
  for (std::size_t end = 0; (end = folder.find('/', end + 1)) != std::string::npos;) {
    std::string path = folder.substr(0, end);
    if (!status(path) && make_folder(path, 0777, output)) made.push_back(std::move(path));
  }
}

bool make_folder(const std::string& path, std::uint32_t permissions, const std::string& output) {
  if (::mkdir(path.c_str(), permissions) == 0) return true;
  if (errno != EEXIST && errno != ENOENT) raise_io_error("write", output, errno);
  return false;
}

void check_writable(const std::string& folder, const std::string& output) {
  if (::access(folder.c_str(), W_OK | X_OK) != 0) raise_io_error("write", output, errno);
}

File create(const std::string& path, const std::string& output) {
  return open_or_raise(path, O_RDWR | O_CREAT | O_EXCL, 0666, output);
}

File reopen(const std::string& path, const std::string& output) {
  return open_or_raise(path, O_RDWR, 0, output);
}

File open_standard_output() {
  const std::string path(kStandardOutput);
  // Opened anew, a pipe can be made not to block without its other writers noticing. A file must
  // share its offset with them.
  struct stat status{};
  const bool is_pipe = ::fstat(STDOUT_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);
  int descriptor = is_pipe ? ::open(path.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC) : -1;
  if (descriptor < 0) descriptor = ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  if (descriptor < 0) raise_io_error("write", path, errno);
  return {descriptor, path};
}

std::optional<File> open_stream(const std::string& path) {
  if (path == kStandardOutput) return open_standard_output();
  const int descriptor =
      ::open(path.c_str(), O_WRONLY | O_APPEND | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor >= 0) return File(descriptor, path);
  const int cause = errno;
  struct stat status{};
  if (cause == ENXIO && ::stat(path.c_str(), &status) == 0 && S_ISFIFO(status.st_mode)) return {};
  raise_io_error("write", path, cause);
}

std::optional<std::size_t> write_some(const File& stream, std::string_view bytes) {
  constexpr int kMomentMilliseconds = 50;
  ssize_t written = ::send(stream.descriptor(), bytes.data(), bytes.size(), MSG_DONTWAIT);
  if (written < 0 && errno == ENOTSOCK) {
    written = ::write(stream.descriptor(), bytes.data(), bytes.size());
  }
  if (written >= 0) return written;
  if (errno == EPIPE || errno == ECONNRESET) return std::nullopt;
  if (errno != EAGAIN && errno != EINTR) raise_io_error("write", stream.name(), errno);
  pollfd room{.fd = stream.descriptor(), .events = POLLOUT};
  ::poll(&room, 1, kMomentMilliseconds);
  return 0;
}

void cut_off(const File& file, std::uint64_t size) {
  if (file.size() > size && ::ftruncate(file.descriptor(), static_cast<off_t>(size)) != 0) {
    raise_io_error("write", file.name(), errno);
  }
}

File duplicate(const File& file) {
  const int descriptor = ::fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0);
  if (descriptor < 0) raise_io_error("write", file.name(), errno);
  return {descriptor, file.name()};
}

void flush(const File& file) {
  const int descriptor = ::fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0);
  if (descriptor < 0 || ::close(descriptor) != 0) raise_io_error("write", file.name(), errno);
}

void start_write_back(const File& file) {
  // Only a hint: the sync reports what went wrong.
  ::sync_file_range(file.descriptor(), 0, 0, SYNC_FILE_RANGE_WRITE);
}

bool rename(const std::string& from, const std::string& to, bool replace,
            const std::string& output) {
  if (!replace) {
    if (::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0)
      return true;
    // Where that flag is unknown, the folder's lock keeps at least other runs away.
    if (errno == EEXIST || status(to)) return false;
  }
  if (::rename(from.c_str(), to.c_str()) != 0) raise_io_error("replace", output, errno);
  return true;
}

void remove_file(const std::string& path) {
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) raise_io_error("remove", path, errno);
}

void sync_folder(const std::string& folder) {
  const File entries(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), folder);
  // A folder that may be written but not read cannot be synced, nor can any on some file systems.
  if (entries.descriptor() >= 0 && ::fsync(entries.descriptor()) == 0) return;
  if (errno != EACCES && errno != EINVAL) raise_io_error("sync", folder, errno);
}

void discard_file(const std::string& path) noexcept { ::unlink(path.c_str()); }

void discard_folder(const std::string& path) noexcept { ::rmdir(path.c_str()); }

Lock lock_file(const std::string& path, const std::string& output) {
  // Network file systems lock only what is open for writing; another user's file can only be read.
  Lock writing = lock(path, O_RDWR | O_CREAT, output);
  if (writing.outcome != Lock::Outcome::Unsupported) return writing;
  return lock(path, O_RDONLY | O_CREAT, output);
}

void sign(const File& file, std::string_view name) {
  struct stat status{};
  if (::fstat(file.descriptor(), &status) != 0) raise_io_error("examine", file.name(), errno);
  const std::string text = signature(status, name);
  if (::fsetxattr(file.descriptor(), kSignatureAttribute, text.data(), text.size(), 0) == 0) return;
  if (errno == ENOSPC || errno == EDQUOT || errno == EIO)
    raise_io_error("write", file.name(), errno);
}

bool is_signed(const std::string& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  const std::string expected = signature(status, name_of(path));
  std::string found(expected.size(), '\0');
  return ::lgetxattr(path.c_str(), kSignatureAttribute, found.data(), found.size()) > 0 &&
         found == expected;
}

}  // namespace headrace::file_system
