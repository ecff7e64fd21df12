// The system calls behind publishing. With those of `File`, they are all that change an output.
// A failure raises an Error that names `output`, as the author knows no staged path.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"

namespace headrace::file_system {

struct Status {
  bool is_folder = false;
  std::uint64_t size = 0;
};

/// Absent if there is nothing at `path` that can be reached.
std::optional<Status> status(const std::string& path);
bool is_folder(const std::string& path);
bool is_link(const std::string& path);
/// Sorted. Empty if the folder may not be read.
std::vector<std::string> list(const std::string& folder);
bool have_same_bytes(const std::string& a, const std::string& b);

/// Who may do what with a file.
struct Rights {
  std::uint32_t permissions = 0;
  std::uint32_t owner = 0;
  std::uint32_t group = 0;
  /// As the extended attributes hold them. Empty for none.
  std::string posix_acl = {};
  std::string nfs4_acl = {};

  bool operator==(const Rights&) const = default;
};

/// Absent if there is no such file.
std::optional<Rights> rights_of(const std::string& path);
/// Gives the file these, with the owner and the group as far as that is allowed. If it keeps
/// another group, it loses the rights by which anyone would gain.
void give_rights(const std::string& path, Rights rights, const std::string& output);

/// Makes the missing folders of an absolute path, and appends them to `made`, outermost first.
void make_folders(const std::string& folder, const std::string& output,
                  std::vector<std::string>& made);
/// Returns false if the name is taken, or the folder above has just gone.
bool make_folder(const std::string& path, std::uint32_t permissions, const std::string& output);
/// Raises unless files can be made in the folder.
void check_writable(const std::string& folder, const std::string& output);

/// A new file, with the rights that the umask and its folder give.
File create(const std::string& path, const std::string& output);
File reopen(const std::string& path, const std::string& output);
File open_standard_output();
/// Opens a device or a pipe for writing. Absent while a pipe has no reader.
std::optional<File> open_stream(const std::string& path);
/// Returns how many bytes the stream took within a moment, or nothing if its reader has gone.
std::optional<std::size_t> write_some(const File& stream, std::string_view bytes);
/// Removes all past the first `size` bytes.
void cut_off(const File& file, std::uint64_t size);
/// Another handle for the same open file.
File duplicate(const File& file);
/// Raises the faults that a network file system reports only when a file is closed.
void flush(const File& file);
/// Starts the file on its way to disk, so that syncing many small ones waits less for each.
void start_write_back(const File& file);

/// Returns false if `to` exists and may not be replaced.
bool rename(const std::string& from, const std::string& to, bool replace,
            const std::string& output);
/// A file that is not there is no failure.
void remove_file(const std::string& path);
void sync_folder(const std::string& folder);

/// Both are for cleaning up, and so never fail. A folder goes only if it is empty.
void discard_file(const std::string& path) noexcept;
void discard_folder(const std::string& path) noexcept;

/// An exclusive lock lasts until its File is closed, or its process ends in any way.
struct Lock {
  enum class Outcome : std::uint8_t { Held, Busy, NoFolder, Unsupported };

  Outcome outcome = Outcome::Busy;
  File file = {};
};
/// Makes the file if it is missing, and never waits. It is Busy also if its holder has just removed
/// it. There is no lock for a folder, as a network file system would keep that to one host.
Lock lock_file(const std::string& path, const std::string& output);

/// Records, in an extended attribute where the file system has them, that Headrace wrote this file
/// as it now is, to be called `name`.
void sign(const File& file, std::string_view name);
/// False once the file has been renamed or changed.
bool is_signed(const std::string& path);

}  // namespace headrace::file_system
