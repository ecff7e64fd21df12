#include "exec/spill/spill_file.h"

#include <lz4.h>
#include <xxhash.h>

#include "base/diagnostic.h"
#include "exec/spill/spill_space.h"

namespace headrace {
namespace {

struct Header {
  std::uint64_t size;
  std::uint64_t stored;  ///< Less than `size` if the record is compressed.
  std::uint64_t checksum;
};

std::uint64_t checksum(std::string_view stored, std::uint64_t size) {
  return XXH3_64bits_withSeed(stored.data(), stored.size(), size);
}

/// Writing to the page cache is several times as fast as compressing, so at first only data that
/// shrinks a lot is worth it. Once the disk's speed and room count, a small saving is enough.
std::size_t worthwhile_size(std::size_t size, std::uint64_t spilled_so_far) {
  constexpr std::uint64_t kLikelyCached = std::uint64_t{4} << 30;
  return spilled_so_far < kLikelyCached ? size / 4 : size / 4 * 3;
}

}  // namespace

std::size_t SpillFile::compress(std::string_view bytes, Buffer& into) {
  constexpr int kAcceleration = 4;
  constexpr int kRecordsBetweenTries = 63;
  if (bytes.size() > LZ4_MAX_INPUT_SIZE || untried_.fetch_sub(1) > 0) return 0;
  into = Buffer(worthwhile_size(bytes.size(), space_.bytes_written()));
  const int size = LZ4_compress_fast(bytes.data(), into.data(), static_cast<int>(bytes.size()),
                                     static_cast<int>(into.size()), kAcceleration);
  untried_ = size == 0 ? kRecordsBetweenTries : 0;
  return static_cast<std::size_t>(size);
}

std::uint64_t SpillFile::append(std::string_view bytes) {
  if (const std::scoped_lock lock(opening_); file_.descriptor() < 0) file_ = space_.create_file();
  Buffer room;
  const std::size_t compressed = compress(bytes, room);
  const std::string_view stored =
      compressed == 0 ? bytes : std::string_view(room.data(), compressed);
  const Header header{bytes.size(), stored.size(), checksum(stored, bytes.size())};

  const std::uint64_t place = end_.fetch_add(sizeof header + stored.size());
  file_.write_at(place, {reinterpret_cast<const char*>(&header), sizeof header});
  file_.write_at(place + sizeof header, stored);
  space_.count_written(sizeof header + stored.size());
  return place;
}

Buffer SpillFile::read(std::uint64_t place) const {
  Header header{};
  if (file_.read_at(place, reinterpret_cast<char*>(&header), sizeof header) < sizeof header ||
      header.stored > end_ - place) {
    raise_damaged();
  }
  Buffer stored(header.stored);
  if (file_.read_at(place + sizeof header, stored.data(), stored.size()) < stored.size() ||
      checksum({stored.data(), stored.size()}, header.size) != header.checksum) {
    raise_damaged();
  }
  if (header.stored == header.size) return stored;

  Buffer bytes(header.size);
  const int size = static_cast<int>(header.size);
  if (LZ4_decompress_safe(stored.data(), bytes.data(), static_cast<int>(stored.size()), size) !=
      size) {
    raise_damaged();
  }
  return bytes;
}

void SpillFile::raise_damaged() const {
  Diagnostic::error("", formatted("cannot read {}: its data does not match its checksum",
                                  printable(file_.name(), 1000)))
      .help("check that disk, or choose another with `--spill-dir`")
      .exits(ExitCode::Io)
      .raise();
}

}  // namespace headrace
