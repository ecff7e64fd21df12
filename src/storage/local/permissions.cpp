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
struct Rights {
  std::uint32_t permissions = 0;
  std::uint32_t owner = 0;
  std::uint32_t group = 0;
  /// The bytes of the extended attributes, which are empty if the file has no ACL.
  std::string posix_acl = {};
  std::string nfs4_acl = {};

  bool operator==(const Rights&) const = default;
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

/// Absent if there is no such file.
std::optional<Rights> rights_of(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return Rights{status.st_mode & 0777, status.st_uid, status.st_gid, attribute_of(path, kPosixAcl),
                attribute_of(path, kNfs4Acl)};
}

}  // namespace

bool copy_permissions(const std::string& model, const std::string& path,
                      const std::string& output) {
  const std::optional<Rights> wanted = rights_of(model);
  if (!wanted) return false;
  Rights rights = *wanted;
  const std::optional<Rights> own = rights_of(path);
  if (!own || own == rights) return true;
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
  return true;
}

bool have_same_permissions(const std::string& a, const std::string& b) {
  return rights_of(a) == rights_of(b);
}

}  // namespace headrace::local
