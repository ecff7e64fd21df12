#pragma once

#include "format/json/options.h"
#include "format/text_format.h"

namespace headrace::json {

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
  bool splits_records(const ReadOptions& options) const override {
    return !own(options).split_to_rows.empty();
  }

  bool recognises(std::string_view start, std::string_view file) const override;
  infer::Inference infer_reading(const InputFile& file, const ReadOptions& given,
                                 std::uint64_t most_rows) const override;
  ReadOptions infer_columns(std::span<const InputFile> files, const ReadOptions& given,
                            std::uint64_t most_rows) const override;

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
