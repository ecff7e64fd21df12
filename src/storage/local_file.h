#pragma once

#include "storage/file.h"

namespace headrace {

/// An open descriptor of this process: a file on a local path, a scratch file, a pipe or a socket.
class LocalFile final : public WriteFile {
 public:
  LocalFile() = default;
  /// Takes over `descriptor`.
  LocalFile(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
  LocalFile(LocalFile&& other) noexcept { *this = std::move(other); }
  LocalFile& operator=(LocalFile&& other) noexcept;
  ~LocalFile() override;

  /// Negative if no file is open.
  int descriptor() const { return descriptor_; }
  /// Another handle for the same open file.
  LocalFile duplicate() const;

  const std::string& name() const override { return name_; }
  FileStatus status() const override;
  std::size_t read_at(std::uint64_t offset, char* into, std::size_t bytes) const override;
  std::size_t read(char* into, std::size_t bytes, const Checkpoint& waiting) const override;
  void write_at(std::uint64_t offset, std::string_view bytes) const override;
  void write(std::string_view bytes) const override;
  void copy_from(const std::string& path, std::uint64_t from, std::uint64_t bytes,
                 std::uint64_t offset, const Checkpoint& checkpoint) const override;
  void truncate(std::uint64_t size) const override;
  void flush() const override;
  void start_sync() const override;
  void sync() const override;

 private:
  int descriptor_ = -1;
  std::string name_;
};

}  // namespace headrace
