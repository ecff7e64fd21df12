// Reading zip archives, wherever they are stored.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "storage/input_file.h"

namespace headrace {

inline constexpr std::string_view kZipMagic = "PK\x03\x04";

/// Raises if `unpacked` bytes are more than that file's `stored` bytes may give.
void check_expansion(std::string_view file_name, std::uint64_t max_expansion, std::uint64_t stored,
                     std::uint64_t unpacked);

struct ZipEntry {
  std::string name;  ///< In UTF-8, and with `/` between its folders.
  std::uint64_t index = 0;
  std::uint64_t size = 0;
  std::uint64_t stored_size = 0;
  std::uint32_t checksum = 0;
};

/// Thread-safe, and cheap to copy. Damage raises an Error that names the archive.
class ZipArchive {
 public:
  /// Fills `into`, and returns less than `bytes` only once the end is reached and verified. It may
  /// outlive the archive.
  using Stream = std::move_only_function<std::size_t(char* into, std::size_t bytes)>;

  explicit ZipArchive(const InputFile& archive);

  std::span<const ZipEntry> entries() const;
  /// In any letter case. Null if there is none.
  const ZipEntry* find(std::string_view name) const;
  Stream unpack(const ZipEntry& entry) const { return open(entry, /*as_stored=*/false); }
  Stream read_as_stored(const ZipEntry& entry) const { return open(entry, /*as_stored=*/true); }
  /// No checksum covers the names. This compares each with the copy in front of its member.
  void check_names() const;

 private:
  class Directory;
  Stream open(const ZipEntry& entry, bool as_stored) const;

  InputFile archive_;
  VersionedFile file_;
  std::shared_ptr<Directory> directory_;
};

/// As `open_input`. The first read that is out of sequence copies it to a scratch file.
std::shared_ptr<const ReadFile> open_member(const InputFile& member);

}  // namespace headrace
