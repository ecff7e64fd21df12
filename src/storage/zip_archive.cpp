#include "storage/zip_archive.h"

#include <zip.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <exception>
#include <mutex>
#include <utility>
#include <vector>

#include "base/buffer.h"
#include "base/diagnostic.h"
#include "storage/library.h"

namespace headrace {
namespace {

/// It loads libcrypto too.
struct Libzip {
  Library library{
      {"zip", 5, "zip archives and workbooks need libzip", "install libzip 1.10 or later"}};
  decltype(&zip_source_function_create) new_source =
      HEADRACE_LOADED(library, zip_source_function_create);
  decltype(&zip_source_free) free_source = HEADRACE_LOADED(library, zip_source_free);
  decltype(&zip_source_seek_compute_offset) seek =
      HEADRACE_LOADED(library, zip_source_seek_compute_offset);
  decltype(&zip_open_from_source) open = HEADRACE_LOADED(library, zip_open_from_source);
  decltype(&zip_discard) discard = HEADRACE_LOADED(library, zip_discard);
  decltype(&zip_get_num_entries) count = HEADRACE_LOADED(library, zip_get_num_entries);
  decltype(&zip_stat_index) describe = HEADRACE_LOADED(library, zip_stat_index);
  decltype(&zip_fopen_index) open_member = HEADRACE_LOADED(library, zip_fopen_index);
  decltype(&zip_fread) read_member = HEADRACE_LOADED(library, zip_fread);
  decltype(&zip_fclose) close_member = HEADRACE_LOADED(library, zip_fclose);
  decltype(&zip_get_error) error_of = HEADRACE_LOADED(library, zip_get_error);
  decltype(&zip_file_get_error) error_of_member = HEADRACE_LOADED(library, zip_file_get_error);
  decltype(&zip_error_strerror) error_text = HEADRACE_LOADED(library, zip_error_strerror);
  decltype(&zip_error_fini) free_error = HEADRACE_LOADED(library, zip_error_fini);
  decltype(&zip_error_to_data) copy_error = HEADRACE_LOADED(library, zip_error_to_data);
};

const Libzip& libzip() {
  static const Libzip kLoaded;
  return kLoaded;
}

/// libzip holds a few times this much for the list of members.
constexpr std::uint64_t kMaxDirectoryBytes = std::uint64_t{8} << 20;

Diagnostic zip_error(const InputFile& archive, std::string_view fault,
                     std::string_view code = "E406") {
  return Diagnostic::error(code, formatted("{} {}", printable(archive.name, 1000), fault))
      .exits(ExitCode::Io);
}

/// Makes large reads of libzip's small ones.
class ReadWindow {
 public:
  explicit ReadWindow(VersionedFile file) : file_(std::move(file)) {}

  std::size_t read(std::uint64_t offset, char* into, std::size_t bytes) {
    constexpr std::size_t kAfterSeek = std::size_t{16} << 10;
    constexpr std::size_t kInSequence = std::size_t{128} << 10;
    bytes = std::min<std::uint64_t>(bytes, file_.size() - offset);
    if (bytes == 0) return 0;
    if (offset < from_ || offset + bytes > from_ + held_.size()) {
      const bool goes_on = offset > from_ && offset <= from_ + held_.size();
      Buffer next(std::min<std::uint64_t>(std::max(bytes, goes_on ? kInSequence : kAfterSeek),
                                          file_.size() - offset));
      file_.read(offset, next.data(), next.size());
      held_ = std::move(next);
      from_ = offset;
    }
    std::memcpy(into, held_.data() + (offset - from_), bytes);
    return bytes;
  }

 private:
  VersionedFile file_;
  Buffer held_;
  std::uint64_t from_ = 0;
};

}  // namespace

/// libzip's view of an archive. It holds no open file, as each call brings its own.
class ZipArchive::Directory {
 public:
  Directory(InputFile archive, const VersionedFile& file, int flags)
      : archive_(std::move(archive)) {
    ReadWindow window(file);
    window_ = &window;
    allowance_ = (flags & ZIP_CHECKCONS) != 0 ? 2 * kMaxDirectoryBytes : kMaxDirectoryBytes;
    zip_error_t error{};
    zip_source_t* const source = libzip().new_source(serve, this, &error);
    if (source == nullptr) throw std::bad_alloc();
    zip_.reset(libzip().open(source, ZIP_RDONLY | flags, &error));
    window_ = nullptr;
    allowance_.reset();
    if (!zip_) {
      libzip().free_source(source);
      const std::string why = libzip().error_text(&error);
      libzip().free_error(&error);
      rethrow_fault();
      zip_error(archive_, formatted("is cut short, damaged or no zip archive: {}", why))
          .help("copy the file again, or wait for the program that writes it")
          .raise();
    }
    list_entries();
  }

  /// Each member is opened as a file of its own, and should not cost a read of the whole list.
  static std::shared_ptr<Directory> of(const InputFile& archive, const VersionedFile& file) {
    constexpr std::size_t kMostKept = 3;
    if (!archive.version || archive.copy) return std::make_shared<Directory>(archive, file, 0);
    static std::mutex mutex;
    static std::deque<std::shared_ptr<Directory>> recent;
    const auto identity = [](const InputFile& each) {
      return std::tie(each.path, each.name, each.size, each.version);
    };
    std::unique_lock lock(mutex);
    std::shared_ptr<Directory> found;
    for (const std::shared_ptr<Directory>& known : recent) {
      if (identity(known->archive_) == identity(archive)) found = known;
    }
    if (!found) {
      // An archive that is a member opens the one around it.
      lock.unlock();
      found = std::make_shared<Directory>(archive, file, 0);
      lock.lock();
    }
    std::erase(recent, found);
    if (recent.size() == kMostKept) recent.pop_front();
    return recent.emplace_back(std::move(found));
  }

  std::span<const ZipEntry> entries() const { return entries_; }

  class Member {
   public:
    Member(std::shared_ptr<Directory> directory, VersionedFile file, const ZipEntry& entry,
           bool as_stored)
        : directory_(std::move(directory)),
          window_(std::move(file)),
          entry_(entry),
          left_(as_stored ? entry.stored_size : entry.size) {
      const std::scoped_lock lock(directory_->mutex_);
      directory_->window_ = &window_;
      zip_t* const zip = directory_->zip_.get();
      file_ = libzip().open_member(zip, entry.index, as_stored ? ZIP_FL_COMPRESSED : 0);
      if (file_ == nullptr) raise(libzip().error_of(zip));
    }
    Member(const Member&) = delete;
    ~Member() {
      const std::scoped_lock lock(directory_->mutex_);
      libzip().close_member(file_);
    }

    std::size_t read(char* into, std::size_t bytes) {
      const std::scoped_lock lock(directory_->mutex_);
      directory_->window_ = &window_;
      const std::size_t size = std::min<std::uint64_t>(bytes, left_);
      if (take(into, size) != size) raise_damaged("it is shorter than its archive says");
      left_ -= size;
      // The checksum is compared by the read that finds the end.
      if (char more = 0; left_ == 0 && take(&more, 1) != 0)
        raise_damaged("it is longer than its archive says");
      return size;
    }

   private:
    std::size_t take(char* into, std::size_t bytes) {
      std::size_t done = 0;
      while (done < bytes) {
        const zip_int64_t more = libzip().read_member(file_, into + done, bytes - done);
        if (more < 0) raise(libzip().error_of_member(file_));
        if (more == 0) break;
        done += static_cast<std::size_t>(more);
      }
      return done;
    }

    [[noreturn]] void raise(zip_error_t* error) const {
      directory_->rethrow_fault();
      const int code = error->zip_err;
      const bool is_locked = code == ZIP_ER_NOPASSWD || code == ZIP_ER_ENCRNOTSUPP;
      if (!is_locked && code != ZIP_ER_COMPNOTSUPP) raise_damaged(libzip().error_text(error));
      zip_error(directory_->archive_,
                formatted("holds {}, which {}", printable(entry_.name),
                          is_locked ? "has a password"
                                    : "is packed by a method other than deflate or bzip2"))
          .help("unpack it first")
          .raise();
    }

    [[noreturn]] void raise_damaged(std::string_view why) const {
      zip_error(directory_->archive_,
                formatted("is damaged in {}: {}", printable(entry_.name), why))
          .raise();
    }

    std::shared_ptr<Directory> directory_;
    ReadWindow window_;
    const ZipEntry& entry_;
    std::uint64_t left_;
    zip_file_t* file_ = nullptr;
  };

 private:
  struct Discard {
    void operator()(zip_t* zip) const { libzip().discard(zip); }
  };

  void list_entries() {
    entries_.resize(static_cast<std::size_t>(libzip().count(zip_.get(), 0)));
    for (std::uint64_t index = 0; ZipEntry& entry : entries_) {
      zip_stat_t facts{};
      if (libzip().describe(zip_.get(), index, ZIP_FL_ENC_GUESS, &facts) != 0) {
        zip_error(archive_, formatted("is a damaged zip archive: {}",
                                      libzip().error_text(libzip().error_of(zip_.get()))))
            .raise();
      }
      entry = {facts.name, index++, facts.size, facts.comp_size, facts.crc};
      // Some programs for Windows write its separator.
      std::ranges::replace(entry.name, '\\', '/');
    }
  }

  void rethrow_fault() {
    if (fault_) std::rethrow_exception(std::exchange(fault_, nullptr));
  }

  zip_int64_t read(char* into, std::size_t bytes) noexcept {
    try {
      if (allowance_ && bytes > *allowance_) {
        zip_error(archive_,
                  formatted("has a list of members of more than {}, the limit",
                            byte_size(kMaxDirectoryBytes)),
                  "E660")
            .help("divide it into several archives")
            .raise();
      }
      if (allowance_) *allowance_ -= bytes;
      bytes = window_->read(offset_, into, bytes);
      offset_ += bytes;
      return static_cast<zip_int64_t>(bytes);
    } catch (...) {
      fault_ = std::current_exception();
      error_.zip_err = ZIP_ER_READ;
      return -1;
    }
  }

  static zip_int64_t serve(void* self, void* data, zip_uint64_t size, zip_source_cmd_t command) {
    Directory& own = *static_cast<Directory*>(self);
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_READ: return own.read(static_cast<char*>(data), size);
      case ZIP_SOURCE_TELL: return static_cast<zip_int64_t>(own.offset_);
      case ZIP_SOURCE_ERROR: return libzip().copy_error(&own.error_, data, size);
      case ZIP_SOURCE_STAT:
        *static_cast<zip_stat_t*>(data) = {.valid = ZIP_STAT_SIZE, .size = own.archive_.size};
        return sizeof(zip_stat_t);
      case ZIP_SOURCE_SEEK: {
        const zip_int64_t to =
            libzip().seek(own.offset_, own.archive_.size, data, size, &own.error_);
        if (to >= 0) own.offset_ = static_cast<std::uint64_t>(to);
        return to >= 0 ? 0 : -1;
      }
      default: return 0;
    }
  }

  InputFile archive_;
  std::vector<ZipEntry> entries_;
  std::mutex mutex_;
  ReadWindow* window_ = nullptr;  // That of the call in hand.
  std::uint64_t offset_ = 0;
  std::optional<std::uint64_t> allowance_;  // What opening may still read.
  std::exception_ptr fault_;
  zip_error_t error_{};
  std::unique_ptr<zip_t, Discard> zip_;
};

void check_expansion(std::string_view file_name, std::uint64_t max_expansion, std::uint64_t stored,
                     std::uint64_t unpacked) {
  constexpr std::uint64_t kAlwaysAllowed = std::uint64_t{64} << 20;
  if (unpacked <= kAlwaysAllowed || unpacked / max_expansion <= stored) return;
  Diagnostic::error("E660", formatted("{} unpacks to more than {} times its size, the limit",
                                      printable(file_name, 1000), max_expansion))
      .note(formatted("{} of it give {}", byte_size(stored), byte_size(unpacked)))
      .help("if you trust the file, raise the Source's `max_expansion`")
      .exits(ExitCode::Io)
      .raise();
}

ZipArchive::ZipArchive(const InputFile& archive)
    : archive_(archive),
      file_(open_input(archive), archive),
      directory_(Directory::of(archive, file_)) {
  // Members may share their bytes, so only the total shows how far they expand.
  std::uint64_t unpacked = 0;
  for (const ZipEntry& entry : entries()) unpacked += std::min(entry.size, ~unpacked);
  check_expansion(archive.name, archive.max_expansion, archive.size, unpacked);
}

std::span<const ZipEntry> ZipArchive::entries() const { return directory_->entries(); }

const ZipEntry* ZipArchive::find(std::string_view name) const {
  const auto found = std::ranges::find(
      entries(), lower_case(name), [](const ZipEntry& entry) { return lower_case(entry.name); });
  return found == entries().end() ? nullptr : &*found;
}

void ZipArchive::check_names() const { const Directory checked(archive_, file_, ZIP_CHECKCONS); }

ZipArchive::Stream ZipArchive::open(const ZipEntry& entry, bool as_stored) const {
  return [member = std::make_unique<Directory::Member>(directory_, file_, entry, as_stored)](
             char* into, std::size_t bytes) { return member->read(into, bytes); };
}

}  // namespace headrace
