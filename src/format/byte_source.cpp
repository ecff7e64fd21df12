#include "format/byte_source.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/diagnostic.h"
#include "base/file.h"

namespace headrace {
namespace {

struct stat status_of(const File& file) {
  struct stat status{};
  if (::fstat(file.descriptor(), &status) != 0) raise_io_error("examine", file.name(), errno);
  return status;
}

/// A regular file that must stay as it was.
struct SteadyFile {
  File file;
  InputFile input;
  timespec modified;

  void read(std::uint64_t offset, char* into, std::size_t bytes) const {
    const bool whole = file.read_at(offset, into, bytes) == bytes;
    const struct stat now = status_of(file);
    if (whole && std::cmp_equal(now.st_size, input.size) && now.st_mtim.tv_sec == modified.tv_sec &&
        now.st_mtim.tv_nsec == modified.tv_nsec) {
      return;
    }
    Diagnostic::error("", formatted("{} changed while it was being read", printable(input.name)))
        .help("run again once the program that writes it has finished")
        .exits(ExitCode::Io)
        .raise();
  }
};

class SeekableBytes final : public ByteSource {
 public:
  explicit SeekableBytes(SteadyFile file)
      : left_(file.input.size), file_(std::make_shared<const SteadyFile>(std::move(file))) {}

  std::string_view peek(std::size_t bytes) override {
    bytes = std::min<std::uint64_t>(bytes, left_);
    if (bytes > peeked_.size()) {
      buffer_ = Buffer(bytes);
      file_->read(offset(), buffer_.data(), bytes);
      peeked_ = {buffer_.data(), bytes};
    }
    return peeked_.substr(0, bytes);
  }

  void skip(std::size_t bytes) override {
    left_ -= bytes;
    peeked_.remove_prefix(std::min(bytes, peeked_.size()));
  }

  PendingChunk next_chunk(std::size_t bytes, std::size_t headroom) override {
    bytes = std::min<std::uint64_t>(bytes, left_);
    auto load = [file = file_, from = offset(), bytes, headroom] {
      Chunk chunk(headroom, bytes);
      file->read(from, chunk.buffer.data() + chunk.begin, bytes);
      return chunk;
    };
    skip(bytes);
    return {std::move(load), bytes, left_ == 0};
  }

 private:
  std::uint64_t offset() const { return file_->input.size - left_; }

  std::uint64_t left_;
  std::shared_ptr<const SteadyFile> file_;
  Buffer buffer_;
  std::string_view peeked_;
};

class SequentialBytes final : public ByteSource {
 public:
  explicit SequentialBytes(ByteStream stream) : stream_(std::move(stream)) {}

  std::string_view peek(std::size_t bytes) override {
    if (bytes > peeked_.size()) {
      Buffer larger(bytes);
      const std::size_t size = read(larger.data(), bytes);
      buffer_ = std::move(larger);
      peeked_ = {buffer_.data(), size};
    }
    return peeked_.substr(0, bytes);
  }

  void skip(std::size_t bytes) override { peeked_.remove_prefix(bytes); }

  PendingChunk next_chunk(std::size_t bytes, std::size_t headroom) override {
    Chunk chunk(headroom, bytes);
    const std::size_t size = read(chunk.buffer.data() + chunk.begin, bytes);
    chunk.end = chunk.begin + size;
    return {[loaded = std::move(chunk)]() mutable { return std::move(loaded); }, size,
            size < bytes};
  }

 private:
  std::size_t read(char* into, std::size_t bytes) {
    std::size_t size = peeked_.copy(into, bytes);
    skip(size);
    if (size < bytes && !ended_) {
      size += stream_(into + size, bytes - size);
      ended_ = size < bytes;
    }
    return size;
  }

  ByteStream stream_;
  bool ended_ = false;
  Buffer buffer_;
  std::string_view peeked_;
};

std::unique_ptr<ByteSource> open_raw_bytes(const InputFile& input) {
  File file = File::open_for_reading(input.path);
  const struct stat status = status_of(file);
  // Files that the kernel makes up as they are read have no size.
  if (S_ISREG(status.st_mode) && (status.st_size > 0 || input.size > 0)) {
    return std::make_unique<SeekableBytes>(SteadyFile{std::move(file), input, status.st_mtim});
  }
  return sequential_bytes(
      [pipe = std::move(file)](char* into, std::size_t bytes) { return pipe.read(into, bytes); });
}

}  // namespace

void Chunk::prepend(std::string_view front) {
  if (front.size() >= begin) {
    Chunk larger(front.size() + 1, end - begin);
    text().copy(larger.buffer.data() + larger.begin, end - begin);
    *this = std::move(larger);
  }
  begin -= front.size();
  front.copy(buffer.data() + begin, front.size());
}

std::unique_ptr<ByteSource> sequential_bytes(ByteStream stream) {
  return std::make_unique<SequentialBytes>(std::move(stream));
}

std::unique_ptr<ByteSource> open_bytes(const InputFile& input) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  // Enough for the reader's own first look, which then needs no further call.
  constexpr std::size_t kFirstLook = 4096;
  std::unique_ptr<ByteSource> bytes = open_raw_bytes(input);
  if (bytes->peek(kFirstLook).starts_with(kByteOrderMark)) bytes->skip(kByteOrderMark.size());
  return bytes;
}

std::size_t piece_bytes(std::size_t batch_rows) {
  constexpr std::size_t kBytesPerRow = 128;
  constexpr std::size_t kMostRows = 16'384;
  return kBytesPerRow * std::min(batch_rows, kMostRows);
}

}  // namespace headrace
