// Open files. Every failure raises an Error that names the file and the cause, with ExitCode::Io.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace headrace {

class File {
 public:
  static File open_for_reading(const std::string& path);

  File() = default;
  /// Takes over `descriptor`. Messages call the file `name`.
  File(int descriptor, std::string name);
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  int descriptor() const { return descriptor_; }
  const std::string& name() const { return name_; }
  std::uint64_t size() const;

  /// Both return less than `bytes` only at the end of the file. `read_at` is thread-safe.
  std::size_t read_at(std::uint64_t offset, char* into, std::size_t bytes) const;
  std::size_t read(char* into, std::size_t bytes) const;

  /// Both write all of `bytes`. `write_at` is thread-safe.
  void write_at(std::uint64_t offset, std::string_view bytes) const;
  void write(std::string_view bytes) const;
  void sync() const;

 private:
  int descriptor_ = -1;
  std::string name_;
};

std::string read_whole_file(const std::string& path);

/// Raises "cannot `action` `path`", with the cause that `error_number` stands for.
[[noreturn]] void raise_io_error(std::string_view action, std::string_view path, int error_number);

}  // namespace headrace
