#include "format/xlsx/format.h"

#include "base/paths.h"
#include "format/shared_keys.h"
#include "format/xlsx/references.h"
#include "format/xlsx/strings.h"
#include "format/xlsx/workbook.h"
#include "storage/zip_archive.h"

namespace headrace::xlsx {
namespace {

using namespace config;

std::string read_range(const Yaml::Entry& entry) {
  if (parse_range(entry.value.text)) return entry.value.text;
  Diagnostic::error("E443", formatted("`{}` is not a range of cells", printable(entry.value.text)))
      .at(entry.value.span)
      .help("write such as `B3:F100`, `B3:F` for all rows from the third, or `B:F`")
      .raise();
}

std::string read_sheet_name(const Yaml::Entry& entry) {
  constexpr std::size_t kMostUnits = 31;
  const std::string& name = entry.value.text;
  const bool has_control = std::ranges::any_of(name, [](unsigned char byte) { return byte < ' '; });
  if (!name.empty() && utf16_units(name) <= kMostUnits &&
      name.find_first_of("[]:*?/\\") == std::string::npos && !has_control &&
      !name.starts_with('\'') && !name.ends_with('\'') && lower_case(name) != "history") {
    return name;
  }
  Diagnostic::error("E443", formatted("Excel allows no sheet named `{}`", printable(name)))
      .at(entry.value.span)
      .help(
          "use 1 to 31 characters, with none of `[]:*?/\\` and no `'` at an end; `History` is "
          "reserved")
      .raise();
}

constexpr Extension kExtensions[] = {{".xlsx"}, {".xlsm"}};

constexpr SourceKey kSourceKeys[] = {
    {"sheet", kText, "the sheet's name, or its position from 1", Into<&SourceOptions::sheet>()},
    {"range", kText, "the cells to read, such as `B3:F100`",
     Into<&SourceOptions::range, read_range>()},
    kSkipRowsKey,
    kSkipFooterKey,
    kHasHeaderKey,
    kNullValuesKey,
    kDecimalSeparatorKey,
    kThousandsSeparatorKey,
    kSplitValuesKey,
};

constexpr SinkKey kSinkKeys[] = {
    {"sheet", kText, "the sheet's name, by default `Sheet1`",
     Into<&SinkOptions::sheet, read_sheet_name>()},
    {"include_header", kFlag, "start with the columns' names", Into<&SinkOptions::include_header>(),
     KeyLevel::Config},
};

}  // namespace

XlsxFormat::XlsxFormat()
    : FileFormat(
          {.name = "xlsx",
           .title = "Excel",
           .a_file = "a workbook",
           .extensions = kExtensions,
           .source_keys = kSourceKeys,
           .sink_keys = kSinkKeys,
           // libzip with libcrypto, and the shared strings that stay in memory.
           .memory = {.library = std::uint64_t{8} << 20, .per_writer = std::uint64_t{8} << 20},
           .has_header = true,
           .has_untyped_cells = true,
           .compresses_itself = true}) {}

void XlsxFormat::finish_source(const Yaml& config, std::string_view /*ending*/,
                               ReadOptions& options) const {
  const Yaml& written = config["options"];
  options.format.edit<SourceOptions>().may_be_position = !written["sheet"].quoted;
  settle_split_values(options);
  check_thousands_separator(written["thousands_separator"], options.point());
  check_cells_are_split(options);
}

void XlsxFormat::finish_sink(const Yaml& config, std::string_view ending,
                             WriteOptions& /*options*/) const {
  const Yaml& path = config["path"];
  if (ending != ".xlsm" && compression_ending(path.text).empty()) return;
  Diagnostic::error("E443", "Excel would not open a workbook with this name")
      .at(path.span)
      .help("end it in `.xlsx`")
      .raise();
}

/// It also takes the older kinds of workbook, to say what they are.
bool XlsxFormat::recognises(std::string_view start, std::string_view file) const {
  if (start.starts_with(kCompoundFileMagic)) return true;
  const bool has_parts = start.contains("[Content_Types].xml") || start.contains("xl/w") ||
                         start.contains("opendocument.spreadsheet");
  return start.starts_with(kZipMagic) &&
         (has_parts || lower_case(extension_of(file)).starts_with(".xls"));
}

const XlsxFormat& format() {
  static const XlsxFormat kFormat;
  return kFormat;
}

}  // namespace headrace::xlsx
