// Reading one file in several processes, each a stretch of its bytes.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "format/byte_source.h"
#include "format/reader.h"

namespace headrace {

struct FileStretch {
  static constexpr std::uint64_t kToEnd = ~std::uint64_t{0};

  /// Both come from `cut_points`, unless they are the ends of the file.
  std::uint64_t from = 0;
  std::uint64_t to = kToEnd;
  /// Its rows' numbers follow this one. A typed file knows them itself.
  std::uint64_t rows_before = 0;

  bool is_whole() const { return from == 0 && to == kToEnd; }
};

struct StretchEnd {
  /// How many row numbers the stretch took.
  std::uint64_t rows = 0;
  /// If not, `to` was a wrong guess: the last row is left out, and the next stretch is nonsense.
  bool ends_with_row = true;
};

struct StretchRequest {
  FileStretch stretch;
  /// Called as the last piece of a text file is loaded, on its thread.
  std::function<void(StretchEnd)> on_end;
};

/// Offsets at which rows probably start, each at or after one of `near`, which ascend. There are
/// none if the file can only be read from its start, as when it is compressed.
std::vector<std::uint64_t> cut_points(const InputFile& file, const ReadOptions& options,
                                      std::span<const std::uint64_t> near);

/// As `open_reader`.
std::unique_ptr<FileReader> open_stretch(const InputFile& file, const ReadRequest& request,
                                         const StretchRequest& part);

/// The same for a text file whose bytes come from `stream`.
std::unique_ptr<FileReader> open_stream(ByteStream stream, const InputFile& file,
                                        const ReadRequest& request, const StretchRequest& part);

}  // namespace headrace
