// Puts sheets into a workbook. All workbooks have the same styles, so a sheet can be moved from one
// to another as it is packed.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "format/writer.h"

namespace headrace::xlsx {

/// The number of a cell's style.
enum class Style : std::uint8_t {
  General,
  Header,
  /// Stays text when the cell is edited.
  Quoted,
  Whole,
  Date,
  // Each is followed by the same with milliseconds.
  DateTime,
  Time = DateTime + 2,
  Duration = Time + 2,
  /// Followed by those with more places, up to `kMostPlaces`.
  OnePlace = Duration + 2,
};
inline constexpr int kMostPlaces = 20;

inline constexpr std::string_view kXmlDeclaration =
    "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n";
inline constexpr std::string_view kMainNamespace =
    "http://schemas.openxmlformats.org/spreadsheetml/2006/main";

/// A part as a deflate stream.
struct PackedPart {
  std::uint64_t size = 0;
  std::uint64_t packed_size = 0;
  std::uint32_t checksum = 0;
  std::function<void(const ByteSink&)> write = {};
};

struct PackedSheet {
  std::string name;
  PackedPart part;
};

void write_workbook(std::span<const PackedSheet> sheets, const ByteSink& write);

}  // namespace headrace::xlsx
