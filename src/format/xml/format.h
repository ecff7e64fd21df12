#pragma once

#include <string>
#include <vector>

#include "format/text_format.h"

namespace headrace::xml {

/// The name of the text that a row's own element holds.
inline constexpr std::string_view kOwnText = "#text";

struct SourceOptions {
  std::string attribute_prefix = "@";
  bool keeps_prefixes = false;
};

/// How an array is written.
struct Repetition {
  Name field;
  std::string repeat_as;
  std::string wrap_in;
};

struct SinkOptions {
  std::string root_element = "Root";
  std::string record_element = "Record";
  std::string attribute_prefix = "@";
  bool preserve_nulls = false;
  std::vector<Repetition> join_values;
};

inline const SourceOptions& own(const ReadOptions& all) { return all.format.get<SourceOptions>(); }
inline const SinkOptions& own(const WriteOptions& all) { return all.format.get<SinkOptions>(); }

/// What `<?xml version="1.0" encoding="NAME"?>` names, or nothing.
std::string declared_encoding(std::string_view start);
/// Whether XML 1.0 allows it for an element or an attribute.
bool is_name(std::string_view name);

class XmlFormat final : public TextFormat {
 public:
  XmlFormat();

  void finish_source(const config::Yaml& config, std::string_view ending,
                     ReadOptions& options) const override;

  std::unique_ptr<ByteSource> text_of(std::unique_ptr<ByteSource> bytes, const ReadOptions& options,
                                      const InputFile& file) const override;
  std::unique_ptr<FileReader> read_text(std::unique_ptr<ByteSource> text, const InputFile& file,
                                        const ReadRequest& request, std::size_t piece_size,
                                        const SplitRequest& part) const override;

  bool recognises(std::string_view start, std::string_view file) const override;
  infer::Inference infer_reading(const InputFile& file, const ReadOptions& given,
                                 std::uint64_t max_rows) const override;
  ReadOptions infer_columns(std::span<const InputFile> files, const ReadOptions& given,
                            std::uint64_t max_rows) const override;

  std::unique_ptr<Writer> make_writer(const WriteRequest& request) const override;
  std::unique_ptr<PartJoiner> join_parts(const WriteRequest& request) const override;
  std::vector<Name*> column_names(WriteOptions& options) const override;
  bool may_refuse_scalars(const WriteRequest& /*request*/) const override { return true; }
};

const XmlFormat& format();

}  // namespace headrace::xml
