// The files that a job reads. Each must stay as it was when it was selected.
#pragma once

#include "storage/file_system.h"

namespace headrace {

/// What `path: "-"` stands for in a Source.
inline constexpr std::string_view kStandardInput = "/dev/stdin";

/// Where a file is in a zip archive.
struct ZipMember {
  std::uint64_t index = 0;
  /// The file's name starts with the archive's.
  std::size_t archive_name_size = 0;
  std::uint64_t archive_size = 0;
  /// For its copy, if it needs one. Empty stands for the default.
  std::string scratch_folder = {};
};

inline constexpr std::uint64_t kUsualMaxExpansion = 200;

struct InputFile {
  std::string path;  ///< To open.
  std::string name;  ///< As the pipeline spells it, for messages and `$source.file`.
  std::uint64_t size = 0;
  /// `$source.path`, where another process found the file under another `path`.
  std::string found_as = {};
  /// Its `FileStatus::version` when it was selected. Only a regular file has one.
  std::optional<std::uint64_t> version = {};
  /// Read in its place: all that a pipe gave, or a scratch file. It never reaches a cluster.
  std::shared_ptr<const ReadFile> copy = {};
  /// With this, `path` and `version` are those of the archive, and `size` is the unpacked one.
  std::optional<ZipMember> member = {};
  /// How many times its size it may unpack to, as a zip, bzip2 or xz archive.
  std::uint64_t max_expansion = kUsualMaxExpansion;
};

/// The file at its `path`: itself, unless it is a member.
InputFile archive_of(InputFile input);

/// Takes a file as a job's input, if the guard allows that.
InputFile select_input(std::string path, std::string_view name, const FileStatus& status,
                       const Span& named_at);
/// The same for a file that never changes, and whose size is known. Nothing is examined.
InputFile select_unchanging(std::string path, std::string_view name, std::uint64_t size);
/// It has a size if it is the whole of a regular file, and can then be read as any other.
FileStatus standard_input_status();
/// Whether reading it uses it up.
bool is_pipe(const InputFile& input);

std::shared_ptr<const ReadFile> open_input(const InputFile& input);
/// Whether `file`, which is `input` opened, is read as a VersionedFile and not as a stream.
bool has_ranges(const InputFile& input, const ReadFile& file);
/// Writes all that is left of `from` to `to`.
void copy_rest(const ReadFile& from, const WriteFile& to, const Checkpoint& waiting);

[[noreturn]] void raise_changed(const InputFile& input);

/// An input that is read by range. Thread-safe.
class VersionedFile {
 public:
  /// `file` is `input`, opened.
  VersionedFile(std::shared_ptr<const ReadFile> file, InputFile input);

  std::uint64_t size() const { return input_.size; }
  /// Reads all of `bytes`, and checks.
  void read(std::uint64_t offset, char* into, std::size_t bytes) const;
  /// Raises if the file has changed. Otherwise all that was read before the call is of one version.
  void check() const;
  /// For a reader that makes many small reads, and then calls `check`.
  const ReadFile& unchecked() const { return *file_; }

 private:
  std::shared_ptr<const ReadFile> file_;
  InputFile input_;
};

}  // namespace headrace
