// Finds the line of a file that names the declared columns, below a title.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "format/reader.h"

namespace headrace {

/// A header is among this many lines that hold anything.
inline constexpr std::size_t kSearchedLines = 30;

/// Counts the cells that hold more than spaces.
std::size_t count_filled(std::span<const std::string> cells);

/// A file's first lines, without blank ones. Each may have several readings, as by delimiter.
struct FirstLines {
  std::size_t count = 0;
  std::size_t readings = 1;
  std::function<std::vector<std::string>(std::size_t line, std::size_t reading)> cells;
  bool pads_short_rows = false;
};

struct FoundHeader {
  std::size_t line = 0;
  std::size_t reading = 0;
  std::size_t found = 0;  ///< Declared columns.
  std::vector<std::string> cells = {};
  /// A line above it that could be data.
  std::optional<std::size_t> data_above = {};
};

/// Takes the first reading of the first line, unless another is plainly better.
FoundHeader search_header(const FirstLines& lines, const ReadOptions& options);

/// Raises if there is `data_above`, which is shown as `line`. Warns of any other lines above.
void report_lines_above(const FoundHeader& header, std::string_view line, const InputFile& file,
                        const ReadRequest& request);

}  // namespace headrace
