// Excel's workbooks, as ECMA-376 describes them: XML parts in a zip archive.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "format/file_format.h"

namespace headrace::xlsx {

// Excel's limits.
inline constexpr std::uint32_t kMaxRows = 1'048'576;
inline constexpr std::uint32_t kMaxSheetColumns = 16'384;
inline constexpr std::size_t kMaxCellUnits = 32'767;
/// It keeps so many of a number's digits.
inline constexpr int kSignificantDigits = 15;

struct SourceOptions {
  /// A name, or unless it was written in quotes, perhaps a position.
  std::optional<std::string> sheet;
  bool may_be_position = false;
  /// As `parse_range` reads it, or empty.
  std::string range;
};

struct SinkOptions {
  std::string sheet = "Sheet1";
  bool include_header = true;
};

inline const SourceOptions& own(const ReadOptions& all) { return all.format.get<SourceOptions>(); }
inline const SinkOptions& own(const WriteOptions& all) { return all.format.get<SinkOptions>(); }

class XlsxFormat final : public FileFormat {
 public:
  XlsxFormat();

  void finish_source(const config::Yaml& config, std::string_view ending,
                     ReadOptions& options) const override;
  void finish_sink(const config::Yaml& config, std::string_view ending,
                   WriteOptions& options) const override;

  std::unique_ptr<FileReader> open(const InputFile& file, const ReadRequest& request,
                                   const SplitRequest& part, ByteStream stream) const override;
  std::vector<std::uint64_t> split_points(const InputFile& /*file*/, const ReadOptions& /*options*/,
                                          std::span<const std::uint64_t> /*near*/) const override {
    return {};
  }
  bool reads_by_position(const ReadOptions& options) const override { return !options.has_header; }

  bool recognises(std::string_view start, std::string_view file) const override;
  infer::Inference infer_reading(const InputFile& file, const ReadOptions& given,
                                 std::uint64_t max_rows) const override;
  ReadOptions infer_columns(std::span<const InputFile> files, const ReadOptions& given,
                            std::uint64_t max_rows) const override;

  std::unique_ptr<Writer> make_writer(const WriteRequest& request) const override;
  bool may_refuse_scalars(const WriteRequest& /*request*/) const override { return true; }
  std::string_view section_name(const WriteOptions& options) const override {
    return own(options).sheet;
  }
  void combine_sections(std::span<const Section> sections, const ByteSink& write) const override;
};

const XlsxFormat& format();

}  // namespace headrace::xlsx
