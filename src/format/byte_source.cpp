#include "format/byte_source.h"

#include <algorithm>
#include <utility>

#include "base/diagnostic.h"
#include "format/compression.h"

namespace headrace {
namespace {

std::uint64_t newly_used(const ByteSource& bytes, std::uint64_t& reported) {
  const std::uint64_t before = std::exchange(reported, bytes.position());
  return reported - before;
}

class SeekableBytes final : public ByteSource {
 public:
  explicit SeekableBytes(VersionedFile file)
      : left_(file.size()), file_(std::make_shared<const VersionedFile>(std::move(file))) {}

  std::string_view peek(std::size_t bytes) override {
    bytes = std::min<std::uint64_t>(bytes, left_);
    if (bytes > peeked_.size()) {
      buffer_ = Buffer(bytes);
      file_->read(position(), buffer_.data(), bytes);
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
    auto load = [file = file_, from = position(), bytes, headroom] {
      Chunk chunk(headroom, bytes);
      file->read(from, chunk.buffer.data() + chunk.begin, bytes);
      return chunk;
    };
    skip(bytes);
    return {std::move(load), newly_used(*this, reported_), left_ == 0};
  }

  std::uint64_t position() const override { return file_->size() - left_; }
  bool can_seek() const override { return true; }
  void expect_end_at(std::uint64_t offset) override { file_->unchecked().expect_end_at(offset); }

 private:
  std::uint64_t left_;
  std::uint64_t reported_ = 0;
  std::shared_ptr<const VersionedFile> file_;
  Buffer buffer_;
  std::string_view peeked_;
};

class BytesUpTo final : public ByteSource {
 public:
  BytesUpTo(std::unique_ptr<ByteSource> bytes, std::uint64_t from, std::uint64_t to)
      : bytes_(std::move(bytes)), reported_(from), to_(to) {}

  std::string_view peek(std::size_t bytes) override { return bytes_->peek(within(bytes)); }
  void skip(std::size_t bytes) override { bytes_->skip(bytes); }

  PendingChunk next_chunk(std::size_t bytes, std::size_t headroom) override {
    PendingChunk chunk = bytes_->next_chunk(within(bytes), headroom);
    chunk.bytes = newly_used(*this, reported_);
    chunk.last = chunk.last || position() == to_;
    return chunk;
  }

  std::uint64_t position() const override { return bytes_->position(); }

 private:
  std::size_t within(std::size_t bytes) const { return std::min(bytes, to_ - position()); }

  std::unique_ptr<ByteSource> bytes_;
  std::uint64_t reported_;
  std::uint64_t to_;
};

class SequentialBytes final : public ByteSource {
 public:
  /// If the stream converts another source, that is `stored`, and positions count its bytes.
  SequentialBytes(ByteStream stream, const ByteSource* stored)
      : stream_(std::move(stream)), stored_(stored) {}

  std::string_view peek(std::size_t bytes) override {
    if (bytes > peeked_.size() && !ended_) {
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
    return {[loaded = std::move(chunk)]() mutable { return std::move(loaded); },
            newly_used(*this, reported_), size < bytes};
  }

  std::uint64_t position() const override {
    return stored_ != nullptr ? stored_->position() : streamed_;
  }

 private:
  std::size_t read(char* into, std::size_t bytes) {
    std::size_t size = peeked_.copy(into, bytes);
    skip(size);
    if (size < bytes && !ended_) {
      const std::size_t more = stream_(into + size, bytes - size);
      streamed_ += more;
      size += more;
      ended_ = size < bytes;
    }
    return size;
  }

  ByteStream stream_;
  const ByteSource* stored_;
  bool ended_ = false;
  std::uint64_t streamed_ = 0;
  std::uint64_t reported_ = 0;
  Buffer buffer_;
  std::string_view peeked_;
};

/// A ByteStream of what `converter` makes of `input`.
struct Conversion {
  std::size_t operator()(char* into, std::size_t bytes) {
    constexpr std::size_t kWindow = std::size_t{64} << 10;
    std::span<char> room(into, bytes);
    while (!room.empty()) {
      std::string_view window = input->peek(peeked > 0 ? peeked : kWindow);
      const std::size_t window_size = window.size();
      const std::size_t before = room.size();
      converter->convert(window, room);
      peeked = window.size();
      input->skip(window_size - peeked);
      if (window_size == 0 && room.size() == before) {
        converter->check_end();
        break;
      }
    }
    return bytes - room.size();
  }

  std::unique_ptr<ByteSource> input;
  std::unique_ptr<Converter> converter;
  std::size_t peeked = 0;  // What is left of the last peek.
};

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
  return std::make_unique<SequentialBytes>(std::move(stream), nullptr);
}

std::unique_ptr<ByteSource> converted(std::unique_ptr<ByteSource> input,
                                      std::unique_ptr<Converter> converter) {
  const ByteSource* const stored = input.get();
  return std::make_unique<SequentialBytes>(Conversion{std::move(input), std::move(converter)},
                                           stored);
}

std::unique_ptr<ByteSource> open_raw_bytes(const InputFile& input, Checkpoint while_waiting) {
  std::shared_ptr<const ReadFile> file = open_input(input);
  if (has_ranges(input, *file)) return std::make_unique<SeekableBytes>(VersionedFile(file, input));
  return sequential_bytes(
      [file, waiting = std::move(while_waiting)](char* into, std::size_t bytes) {
        return file->read(into, bytes, waiting);
      });
}

std::unique_ptr<ByteSource> open_bytes(const InputFile& input, Checkpoint while_waiting,
                                       std::optional<std::uint64_t> max_window_bytes) {
  return decompressed(open_raw_bytes(input, std::move(while_waiting)), input, max_window_bytes);
}

std::uint64_t window_bytes(const InputFile& input) {
  return first_window_bytes(open_raw_bytes(input, {})->peek(kFirstLook));
}

std::unique_ptr<ByteSource> between(std::unique_ptr<ByteSource> bytes, std::uint64_t from,
                                    std::uint64_t to) {
  HEADRACE_CHECK(bytes->can_seek() && bytes->position() <= to);
  bytes->expect_end_at(to);
  if (from > bytes->position()) bytes->skip(from - bytes->position());
  return std::make_unique<BytesUpTo>(std::move(bytes), from, to);
}

std::vector<std::uint64_t> find_row_starts(ByteSource& bytes, std::span<const std::uint64_t> near,
                                           const RowFinder& find) {
  constexpr std::size_t kWindow = std::size_t{64} << 10;
  std::vector<std::uint64_t> starts;
  if (!bytes.can_seek()) return starts;
  for (const std::uint64_t offset : near) {
    if (offset < bytes.position()) continue;
    bytes.skip(offset - bytes.position());
    const std::string_view text = bytes.peek(kWindow);
    const std::size_t start = text.find_first_not_of("\r\n", find(text).value_or(text.size()));
    if (start == std::string_view::npos) continue;
    bytes.skip(start);
    starts.push_back(bytes.position());
  }
  return starts;
}

std::size_t piece_bytes(std::size_t batch_rows) {
  constexpr std::size_t kBytesPerRow = 128;
  // With its headroom, a larger piece would be a Buffer of fresh pages each time.
  constexpr std::size_t kMaxRows = 12'288;
  return kBytesPerRow * std::min(batch_rows, kMaxRows);
}

std::size_t piece_bytes_for_lines(std::size_t piece_size, std::size_t batch_rows,
                                  std::string_view sample) {
  constexpr std::size_t kLeastBytes = std::size_t{64} << 10;
  // Any piece may have this many, however small the batches.
  constexpr std::size_t kAffordableLines = 12'288;
  const std::size_t max_lines = std::max(2 * batch_rows, kAffordableLines);
  const auto lines = static_cast<std::size_t>(std::ranges::count(sample, '\n'));
  if (lines == 0) return piece_size;
  return std::min(piece_size, std::max(kLeastBytes, sample.size() * max_lines / lines));
}

}  // namespace headrace
