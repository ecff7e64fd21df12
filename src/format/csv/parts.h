// Bringing lines that the writer made under a wider header: within a file whose header grew, and
// among the parts of one file.
#pragma once

#include <string_view>
#include <vector>

#include "format/writer.h"

namespace headrace::csv {

/// Whether a row can be a blank line, which is null in a file's one column of text. Readers pass
/// over those at a file's end, so the last row is then written as `""`.
bool writes_blank_lines(const WriteRequest& request);

class LineWidener {
 public:
  /// Makes lines of `columns` cells. Each cell goes to its one of `places`, or without those stays
  /// where it is.
  LineWidener(const WriteRequest& request, std::size_t columns,
              std::vector<std::size_t> places = {});

  /// Copies the first line of `text`, and returns its size, or 0 if it does not end there.
  std::size_t widen_line(std::string_view text, ByteWriter& out);
  /// Passes on the lines between two offsets of a file, a block at a time.
  void widen_file(const ReadFile& file, std::uint64_t from, std::uint64_t to,
                  const ByteSink& write);

 private:
  char delimiter_;
  bool keeps_lone_quotes_;
  std::vector<std::size_t> places_;
  std::vector<std::string_view> narrow_;
  std::vector<std::string_view> wide_;
};

}  // namespace headrace::csv
