#pragma once

#include "format/csv/options.h"
#include "format/text_format.h"

namespace headrace::csv {

class CsvFormat final : public TextFormat {
 public:
  CsvFormat();

  void finish_source(const config::Yaml& config, std::string_view ending,
                     ReadOptions& options) const override;
  void finish_sink(const config::Yaml& config, std::string_view ending,
                   WriteOptions& options) const override;

  std::unique_ptr<FileReader> read_text(std::unique_ptr<ByteSource> text, const InputFile& file,
                                        const ReadRequest& request, std::size_t piece_size,
                                        const SplitRequest& part) const override;
  RowFinder find_rows(std::unique_ptr<ByteSource>& text, const InputFile& file,
                      const ReadRequest& request) const override;
  bool reads_by_position(const ReadOptions& options) const override { return !options.has_header; }
  bool may_doubt_point(const ReadOptions& options,
                       std::optional<std::string_view> start) const override;

  infer::Inference infer_reading(const InputFile& file, const ReadOptions& given,
                                 std::uint64_t max_rows) const override;
  ReadOptions infer_columns(std::span<const InputFile> files, const ReadOptions& given,
                            std::uint64_t max_rows) const override;

  std::unique_ptr<Writer> make_writer(const WriteRequest& request) const override;
  std::unique_ptr<PartJoiner> join_parts(const WriteRequest& request) const override;
  std::string_view ending_for(const WriteOptions& options) const override {
    return own(options).delimiter == '\t' ? ".tsv" : ".csv";
  }
  std::vector<Name*> column_names(WriteOptions& options) const override;
  bool may_refuse_scalars(const WriteRequest& request) const override {
    return request.extras_can_nest || checks_each_text(request.options);
  }
  bool can_reject_rows(const WriteRequest& request) const override;
};

const CsvFormat& format();

}  // namespace headrace::csv
