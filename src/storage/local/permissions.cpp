// A file that replaces another may be used by the same people, and never by more.
#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <tuple>

#include "base/diagnostic.h"
#include "storage/local/posix.h"

namespace headrace::local {
namespace {

constexpr const char* kPosixAcl = "system.posix_acl_access";
constexpr const char* kNfs4Acl = "system.nfs4_acl";

/// Who may do what with a file.
struct Permissions {
  std::uint32_t mode = 0;
  std::uint32_t owner = 0;
  std::uint32_t group = 0;
  /// The bytes of the extended attributes, which are empty if the file has no ACL.
  std::string posix_acl = {};
  std::string nfs4_acl = {};

  bool operator==(const Permissions&) const = default;
};

/// Empty if the file has none.
std::string attribute_of(const std::string& path, const char* name) {
  std::string value(XATTR_SIZE_MAX, '\0');
  const ssize_t size = ::getxattr(path.c_str(), name, value.data(), value.size());
  if (size < 0 && errno != ENODATA && errno != ENOTSUP) raise_io_error("examine", path, errno);
  return value.substr(0, static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
}

/// For a file that changes its group: the old group's members become others, and some others become
/// its group. So both get only what both had.
void narrow_for_another_group(Permissions& granted) {
  if (granted.posix_acl.empty() && granted.nfs4_acl.empty()) {
    const std::uint32_t both = (granted.mode >> 3) & granted.mode & 07;
    granted.mode = (granted.mode & 0700) | (both << 3) | both;
    return;
  }
  // An ACL may also deny, so only the users and groups that it names keep their access.
  granted.mode &= 0700;
  granted.nfs4_acl.clear();
  std::string& acl = granted.posix_acl;
  posix_acl_xattr_entry entry{};
  for (std::size_t at = sizeof(posix_acl_xattr_header); at + sizeof entry <= acl.size();
       at += sizeof entry) {
    std::memcpy(&entry, &acl[at], sizeof entry);
    if (entry.e_tag == ACL_GROUP_OBJ || entry.e_tag == ACL_OTHER) entry.e_perm = 0;
    std::memcpy(&acl[at], &entry, sizeof entry);
  }
}

/// Absent if there is no such file.
std::optional<Permissions> permissions_of(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return Permissions{status.st_mode & 0777, status.st_uid, status.st_gid,
                     attribute_of(path, kPosixAcl), attribute_of(path, kNfs4Acl)};
}

}  // namespace

bool copy_permissions(const std::string& model, const std::string& path,
                      const std::string& output) {
  std::optional<Permissions> granted = permissions_of(model);
  if (!granted) return false;
  const std::optional<Permissions> own = permissions_of(path);
  if (!own || own == granted) return true;
  const char* const file = path.c_str();
  if (own->group != granted->group && ::chown(file, static_cast<uid_t>(-1), granted->group) != 0)
    narrow_for_another_group(*granted);
  // The file may have inherited an ACL from its folder.
  if (!own->posix_acl.empty() && ::removexattr(file, kPosixAcl) != 0)
    raise_io_error("keep the permissions of", output, errno);
  // Some file systems have no permissions to set.
  ::chmod(file, granted->mode);
  const auto set_acl = [&](const char* name, const std::string& acl) {
    if (!acl.empty() && ::setxattr(file, name, acl.data(), acl.size(), 0) != 0)
      raise_io_error("keep the permissions of", output, errno);
  };
  set_acl(kPosixAcl, granted->posix_acl);
  set_acl(kNfs4Acl, granted->nfs4_acl);
  std::ignore = ::chown(file, granted->owner, static_cast<gid_t>(-1));
  return true;
}

bool have_same_permissions(const std::string& a, const std::string& b) {
  return permissions_of(a) == permissions_of(b);
}

}  // namespace headrace::local
