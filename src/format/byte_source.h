// The bytes of one input, cut into chunks. A regular file is read at offsets, by the threads that
// load its chunks; anything else is read in sequence, as its chunks are handed out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "format/file_selection.h"

namespace headrace {

/// Bytes with room in front of them, for the start of a row that the chunk before left unfinished.
struct Chunk {
  Chunk() = default;
  Chunk(std::size_t headroom, std::size_t size)
      : buffer(headroom + size + 1), begin(headroom), end(headroom + size) {}

  std::string_view text() const { return {buffer.data() + begin, end - begin}; }
  /// Leaves a byte of room, and moves the bytes only if that needs it.
  void prepend(std::string_view front);
  /// There is room for one byte, such as a missing line end.
  void append(char byte) { buffer.data()[end++] = byte; }

  Buffer buffer;
  std::size_t begin = 0;
  std::size_t end = 0;
};

struct PendingChunk {
  /// Called once, on any thread. It may outlive its source.
  std::move_only_function<Chunk()> load;
  /// How much of the input it stands for, with what was skipped before it.
  std::uint64_t bytes = 0;
  /// The last chunk may be empty.
  bool last = false;
};

class ByteSource {
 public:
  virtual ~ByteSource() = default;

  /// The next `bytes`, or fewer at the end, without consuming them. Padded, and valid until the
  /// next call.
  virtual std::string_view peek(std::size_t bytes) = 0;
  /// Consumes bytes that were peeked at.
  virtual void skip(std::size_t bytes) = 0;
  /// Consumes the next `bytes`. Not to be called after the last chunk.
  virtual PendingChunk next_chunk(std::size_t bytes, std::size_t headroom) = 0;
  /// How much of the input, as it is stored, has been used up.
  virtual std::uint64_t position() const = 0;
  /// Whether these are the bytes as stored, of which any number can be skipped unseen.
  virtual bool can_seek() const { return false; }
  /// As that of a ReadFile.
  virtual void expect_end_at(std::uint64_t /*offset*/) {}
};

/// Enough for each of the looks at a file's start, which then need only one call between them.
inline constexpr std::size_t kFirstLook = 4096;

/// Fills `into`, and returns less than `bytes` only at the end.
using ByteStream = std::move_only_function<std::size_t(char* into, std::size_t bytes)>;
std::unique_ptr<ByteSource> sequential_bytes(ByteStream stream);

/// Turns one stream of bytes into another.
class Converter {
 public:
  virtual ~Converter() = default;
  /// Takes from the front of `input`, fills the front of `output`, or both, and removes those
  /// parts. `input` is empty only once it has ended, and then doing neither ends the output.
  virtual void convert(std::string_view& input, std::span<char>& output) = 0;
  /// Raises if the input should not have ended where it did.
  virtual void check_end() const {}
};
std::unique_ptr<ByteSource> converted(std::unique_ptr<ByteSource> input,
                                      std::unique_ptr<Converter> converter);

/// The file's bytes, decompressed if it is an archive. For text, see `decoded`. A regular file that
/// has changed since it was selected, or changes while it is read, raises an Error.
std::unique_ptr<ByteSource> open_bytes(const InputFile& input, Checkpoint while_waiting = {},
                                       std::optional<std::uint64_t> max_window_bytes = {});
/// The same as they are stored.
std::unique_ptr<ByteSource> open_raw_bytes(const InputFile& input, Checkpoint while_waiting = {});
/// As `first_window_bytes`, of a regular file.
std::uint64_t window_bytes(const InputFile& input);

/// What is left of the bytes from offset `from` up to `to`. They must be able to seek.
std::unique_ptr<ByteSource> between(std::unique_ptr<ByteSource> bytes, std::uint64_t from,
                                    std::uint64_t to);

/// Tells where in some padded text, which starts anywhere, a row probably starts.
using RowFinder = std::function<std::optional<std::size_t>(std::string_view)>;
/// As `FileFormat::split_points`, among the bytes that are left.
std::vector<std::uint64_t> find_row_starts(ByteSource& bytes, std::span<const std::uint64_t> near,
                                           const RowFinder& find);

/// The size of a text format's pieces: about two batches of usual rows.
std::size_t piece_bytes(std::size_t batch_rows);
/// Less than `piece_size` if the sample's lines are short, as what a piece holds until its turn
/// comes grows with its rows.
std::size_t piece_bytes_for_lines(std::size_t piece_size, std::size_t batch_rows,
                                  std::string_view sample);

/// No row of a text format may be longer, so that a quote left open cannot fill the memory.
inline constexpr std::size_t kMaxRowBytes = std::size_t{16} << 20;

}  // namespace headrace
