#include "storage/input_file.h"

#include <unistd.h>

#include <cerrno>

#include "base/address.h"
#include "base/buffer.h"
#include "base/diagnostic.h"
#include "storage/local/posix.h"
#include "storage/remote/listings.h"
#include "storage/remote/remote_files.h"
#include "storage/zip_archive.h"

namespace headrace {

InputFile archive_of(InputFile input) {
  if (const std::optional<ZipMember> member = std::exchange(input.member, {})) {
    input.name.resize(member->archive_name_size);
    input.size = member->archive_size;
  }
  return input;
}

InputFile select_input(std::string path, std::string_view name, const FileStatus& status,
                       const Span& named_at) {
  check_access(Access::Data, path, named_at);
  InputFile input{std::move(path), shown_address(name), status.size};
  if (status.kind == FileStatus::Kind::Regular) input.version = status.version;
  return input;
}

InputFile select_unchanging(std::string path, std::string_view name, std::uint64_t size) {
  InputFile input{std::move(path), shown_address(name), size};
  if (is_address(input.path)) input.version = version_from(remote::Evidence::Promised, size);
  return input;
}

FileStatus standard_input_status() {
  const StatusOrError status = local::status_at(STDIN_FILENO, "", AT_EMPTY_PATH);
  if (!status) raise_io_error("read", kStandardInput, status.error().value());
  const bool is_whole =
      status->kind == FileStatus::Kind::Regular && ::lseek(STDIN_FILENO, 0, SEEK_CUR) == 0;
  return {.size = is_whole ? status->size : 0};
}

bool is_pipe(const InputFile& input) {
  if (input.size > 0 || input.copy || input.path.empty() || is_address(input.path)) return false;
  if (input.path == kStandardInput) return true;
  const StatusOrError status = file_status(input.path);
  return status && status->kind == FileStatus::Kind::Stream;
}

std::shared_ptr<const ReadFile> open_input(const InputFile& input) {
  if (input.member) return open_member(input);
  if (input.copy) return input.copy;
  if (input.version && is_address(input.path)) return remote::open_selected(input);
  if (input.path != kStandardInput) return open_file(input.path);
  check_access(Access::Data, input.path);
  // Opened anew, standard input would lose its offset, and a socket could not be opened at all.
  const int descriptor = ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
  if (descriptor < 0) raise_io_error("open", input.path, errno);
  return std::make_shared<LocalFile>(descriptor, input.path);
}

bool has_ranges(const InputFile& input, const ReadFile& file) {
  if (input.member) return false;
  const FileStatus status = file.status();
  // Files that the kernel makes up as they are read have no size, nor has standard input if a part
  // of it is gone.
  const bool has_size = input.size > 0 || (status.size > 0 && input.path != kStandardInput);
  return status.kind == FileStatus::Kind::Regular && has_size;
}

void copy_rest(const ReadFile& from, const WriteFile& to, const Checkpoint& waiting) {
  const Buffer block(std::size_t{256} << 10);
  for (std::size_t bytes = block.size(); bytes == block.size();) {
    bytes = from.read(block.data(), block.size(), waiting);
    to.write({block.data(), bytes});
  }
}

VersionedFile::VersionedFile(std::shared_ptr<const ReadFile> file, InputFile input)
    : file_(std::move(file)), input_(std::move(input)) {
  if (!input_.version) input_.version = file_->status().version;
}

void VersionedFile::read(std::uint64_t offset, char* into, std::size_t bytes) const {
  if (file_->read_at(offset, into, bytes) != bytes) raise_changed(input_);
  check();
}

void VersionedFile::check() const {
  const FileStatus now = file_->status();
  if (now.size != input_.size || now.version != input_.version) raise_changed(input_);
}

void raise_changed(const InputFile& input) {
  Diagnostic::error("E403", formatted("{} changed while it was being read", printable(input.name)))
      .help("run again once the program that writes it has finished")
      .exits(ExitCode::Io)
      .raise();
}

}  // namespace headrace
