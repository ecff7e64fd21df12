// A member of a zip archive as a file.
#include <mutex>

#include "base/buffer.h"
#include "base/diagnostic.h"
#include "storage/scratch.h"
#include "storage/zip_archive.h"

namespace headrace {
namespace {

class MemberFile final : public ReadFile {
 public:
  explicit MemberFile(InputFile member) : member_(std::move(member)) {}

  const std::string& name() const override { return member_.name; }
  /// Each read of the archive checks that it has not changed.
  FileStatus status() const override {
    return {FileStatus::Kind::Regular, member_.size, member_.version.value_or(0)};
  }

  std::size_t read(char* into, std::size_t bytes, const Checkpoint& /*waiting*/) const override {
    return read_at(position_, into, bytes);
  }

  std::size_t read_at(std::uint64_t offset, char* into, std::size_t bytes) const override {
    std::unique_lock lock(mutex_);
    if (!copy_ && offset == position_) {
      if (!stream_) stream_ = unpack();
      bytes = stream_(into, bytes);
      position_ += bytes;
      return bytes;
    }
    if (!copy_) copy_ = copy_whole();
    lock.unlock();
    return copy_->read_at(offset, into, bytes);
  }

 private:
  ZipArchive::Stream unpack() const {
    const ZipArchive archive(archive_of(member_));
    if (member_.member->index >= archive.entries().size()) raise_changed(member_);
    return archive.unpack(archive.entries()[member_.member->index]);
  }

  LocalFile copy_whole() const {
    const std::string& chosen = member_.member->scratch_folder;
    const std::string folder = chosen.empty() ? default_spill_dir() : chosen;
    auto copy = create_scratch_file(folder, formatted("a copy of {} in {}", member_.name, folder));
    if (!copy) raise_io_error("create a scratch file in", folder, copy.error().value());
    ZipArchive::Stream stream = unpack();
    const Buffer block(std::size_t{256} << 10);
    while (const std::size_t bytes = stream(block.data(), block.size()))
      copy->write({block.data(), bytes});
    return *std::move(copy);
  }

  InputFile member_;
  mutable std::mutex mutex_;
  mutable ZipArchive::Stream stream_;
  mutable std::uint64_t position_ = 0;
  mutable std::optional<LocalFile> copy_;
};

}  // namespace

std::shared_ptr<const ReadFile> open_member(const InputFile& member) {
  return std::make_shared<MemberFile>(member);
}

}  // namespace headrace
