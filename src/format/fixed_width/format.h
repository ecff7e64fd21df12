#pragma once

#include <cstdint>
#include <optional>

#include "format/text_format.h"

namespace headrace::fixed_width {

enum class WidthUnit : std::uint8_t { Bytes, Characters };

/// An option that is absent was not written.
struct SourceOptions {
  std::optional<LineSeparator> line_separator;
  std::optional<std::uint64_t> record_length;
  std::optional<WidthUnit> width_unit;
};

struct SinkOptions {
  std::optional<std::uint64_t> record_length;
  WidthUnit width_unit = WidthUnit::Bytes;
};

inline const SourceOptions& own(const ReadOptions& all) { return all.format.get<SourceOptions>(); }
inline const SinkOptions& own(const WriteOptions& all) { return all.format.get<SinkOptions>(); }

class FixedWidthFormat final : public TextFormat {
 public:
  FixedWidthFormat();

  void finish_source(const config::Yaml& config, std::string_view ending,
                     ReadOptions& options) const override;
  void finish_sink(const config::Yaml& config, std::string_view ending,
                   WriteOptions& options) const override;

  /// Widths count the file's own bytes, so each field is decoded apart.
  std::unique_ptr<ByteSource> text_of(std::unique_ptr<ByteSource> bytes,
                                      const ReadOptions& /*options*/,
                                      const InputFile& /*file*/) const override {
    return bytes;
  }
  std::unique_ptr<FileReader> read_text(std::unique_ptr<ByteSource> bytes, const InputFile& file,
                                        const ReadRequest& request, std::size_t piece_size,
                                        const SplitRequest& part) const override;
  std::vector<std::uint64_t> split_points(const InputFile& file, const ReadOptions& options,
                                          std::span<const std::uint64_t> near) const override;
  bool reads_by_position(const ReadOptions& /*options*/) const override { return true; }

  bool recognises(std::string_view start, std::string_view file) const override;
  infer::Inference infer_reading(const InputFile& file, const ReadOptions& given,
                                 std::uint64_t max_rows) const override;
  ReadOptions infer_columns(std::span<const InputFile> files, const ReadOptions& given,
                            std::uint64_t max_rows) const override;

  std::unique_ptr<Writer> make_writer(const WriteRequest& request) const override;
  std::unique_ptr<PartJoiner> join_parts(const WriteRequest& request) const override;
  bool may_refuse_scalars(const WriteRequest& /*request*/) const override { return true; }
};

const FixedWidthFormat& format();

}  // namespace headrace::fixed_width
