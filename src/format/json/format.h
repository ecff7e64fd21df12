#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "format/options.h"
#include "format/text_format.h"

namespace headrace::json {

enum class JsonShape : std::uint8_t { Array, Lines, Object };

struct SourceOptions {
  /// Detected if it is absent. A `record_path` outranks it.
  std::optional<JsonShape> shape;
  /// Without these two, a row fails if a value that is used has such a fault.
  bool takes_last_of_repeated_keys = false;
  bool replaces_lone_surrogates = false;
};

/// What JSON, which has neither, gets for NaN and the infinities.
enum class NonFinite : std::uint8_t { Error, Null, Keep };

struct SinkOptions {
  bool json_lines = false;
  bool pretty = false;
  bool preserve_nulls = false;
  NonFinite non_finite = NonFinite::Error;
};

inline const SourceOptions& own(const ReadOptions& all) { return all.format.get<SourceOptions>(); }
inline SourceOptions& own(ReadOptions& all) { return all.format.edit<SourceOptions>(); }
inline const SinkOptions& own(const WriteOptions& all) { return all.format.get<SinkOptions>(); }

class JsonFormat final : public TextFormat {
 public:
  JsonFormat();

  void finish_source(const config::Yaml& config, std::string_view ending,
                     ReadOptions& options) const override;

  std::unique_ptr<FileReader> read_text(std::unique_ptr<ByteSource> text, const InputFile& file,
                                        const ReadRequest& request, std::size_t piece_size,
                                        const SplitRequest& part) const override;
  RowFinder find_rows(std::unique_ptr<ByteSource>& text, const InputFile& file,
                      const ReadRequest& request) const override;

  bool recognises(std::string_view start, std::string_view file) const override;
  infer::Inference infer_reading(const InputFile& file, const ReadOptions& given,
                                 std::uint64_t max_rows) const override;
  ReadOptions infer_columns(std::span<const InputFile> files, const ReadOptions& given,
                            std::uint64_t max_rows) const override;

  std::unique_ptr<Writer> make_writer(const WriteRequest& request) const override;
  std::unique_ptr<PartJoiner> join_parts(const WriteRequest& request) const override;
  std::string_view ending_for(const WriteOptions& options) const override {
    return own(options).json_lines ? ".ndjson" : ".json";
  }
  bool may_refuse_scalars(const WriteRequest& request) const override {
    return std::ranges::contains(request.types, Kind::Float, &Type::kind);
  }
};

const JsonFormat& format();

}  // namespace headrace::json
