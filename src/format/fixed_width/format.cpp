#include "format/fixed_width/format.h"

namespace headrace::fixed_width {
namespace {

using namespace config;

constexpr Extension kExtensions[] = {{".fwf"}};

constexpr const Shape& kRecordLength = kInteger<1, kMaxRecordLength>;
constexpr std::string_view kRecordLengthDescription =
    "the length of every record, without its line end";
constexpr const Shape& kWidthUnit = kChoice<"bytes characters">;
constexpr std::string_view kWidthUnitDescription = "what `start` and `width` count";

constexpr SourceKey kSourceKeys[] = {
    {"line_separator", kLineSeparator, "`none` for records without line ends",
     Into<&SourceOptions::line_separator>()},
    {"record_length", kRecordLength, kRecordLengthDescription,
     Into<&SourceOptions::record_length>()},
    {"width_unit", kWidthUnit, kWidthUnitDescription, Into<&SourceOptions::width_unit>()},
    kSkipRowsKey,
    kSkipFooterKey,
    kNullValuesKey,
    kDecimalSeparatorKey,
    kThousandsSeparatorKey,
    kEncodingKey,
    kSplitValuesKey,
};

constexpr SinkKey kSinkKeys[] = {
    kLineSeparatorKey,
    {"record_length", kRecordLength, kRecordLengthDescription, Into<&SinkOptions::record_length>()},
    {"width_unit", kWidthUnit, kWidthUnitDescription, Into<&SinkOptions::width_unit>()},
    kSinkEncodingKey,
    kUnusedPreserveNullsKey,
};

}  // namespace

FixedWidthFormat::FixedWidthFormat()
    : TextFormat({.name = "fixed_width",
                  .title = "fixed-width",
                  .a_file = "a fixed-width file",
                  .extensions = kExtensions,
                  .source_keys = kSourceKeys,
                  .sink_keys = kSinkKeys,
                  .has_fixed_fields = true,
                  .is_text = true,
                  .has_untyped_cells = true}) {}

void FixedWidthFormat::finish_source(const Yaml& config, std::string_view /*ending*/,
                                     ReadOptions& options) const {
  settle_split_values(options);
  check_thousands_separator(config["options"]["thousands_separator"], options.point());
  check_cells_are_split(options);
  const std::optional<std::uint64_t> length = own(options).record_length;
  for (const ColumnSpec& column : options.columns) {
    if (!length || !column.field || column.field->end() <= *length) continue;
    Diagnostic::error("E663", formatted("`{}` ends at {}, past the `record_length`",
                                        printable(column.name.text), column.field->end()))
        .at(column.name.span)
        .raise();
  }
}

void FixedWidthFormat::finish_sink(const Yaml& config, std::string_view /*ending*/,
                                   WriteOptions& options) const {
  settle_encoding(config["options"], options);
}

const FixedWidthFormat& format() {
  static const FixedWidthFormat kFormat;
  return kFormat;
}

}  // namespace headrace::fixed_width
