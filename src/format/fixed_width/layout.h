// What the options and a file's start say of its records, and how records become blocks by that.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "format/byte_source.h"
#include "format/table_layout.h"

namespace headrace::fixed_width {

/// Stands for each byte that is no ASCII character by itself.
inline constexpr char kBeyondAscii = '\x80';

struct Layout : TableLayout {
  /// By cell.
  std::vector<FixedField> fields = {};
  /// Where the last field ends.
  std::size_t extent = 0;
  /// That of every record, if that is known. Without line ends it is.
  std::optional<std::size_t> record_length = {};
  /// That of most of the first lines, and whether all have it.
  std::size_t usual_length = 0;
  bool is_uniform = false;

  /// The byte that ends a line in the file. A CR before it is a part of the line's end.
  std::optional<char> line_end = {};
  /// The text is then UTF-8.
  bool counts_characters = false;
  /// Whether the author has left it open what widths count.
  bool doubts_unit = false;
  /// Empty for UTF-8.
  std::string encoding = {};
  /// The ASCII character of each byte, if some are not their own.
  std::optional<std::array<char, 256>> ascii = {};

  char ascii_of(char byte) const {
    return ascii ? (*ascii)[static_cast<unsigned char>(byte)] : byte;
  }
};

/// Leaves `bytes` at the first record, and without the footer.
Layout read_layout(std::unique_ptr<ByteSource>& bytes, const InputFile& file,
                   const ReadRequest& request);

/// The offset at which padded UTF-8 has had `count` characters, or else its size.
std::size_t after_characters(std::string_view text, std::size_t count);

/// Without its line end.
struct Record {
  std::uint32_t begin = 0;
  std::uint32_t size = 0;
};

/// Whole records, whose place in the file is known.
struct Records {
  Buffer bytes;
  std::vector<Record> all = {};
  std::uint64_t rows_before = 0;
  /// The last ends the file, and has no line end.
  bool is_unterminated = false;
};

void for_each_block(Records records, const Layout& layout, std::size_t batch_rows,
                    const std::function<void(RowBlock&)>& on_block);

}  // namespace headrace::fixed_width
