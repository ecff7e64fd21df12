#include "format/parquet/write/writer.h"

#include "base/diagnostic.h"
#include "column/nested.h"
#include "format/parquet/write/parts.h"
#include "format/parquet/write/row_group.h"
#include "format/typed/typed_options.h"
#include "format/typed/typed_writer.h"

namespace headrace::parquet {
namespace writing {
namespace {

/// Between multiples of `kGroupRows`, a row group ends with the batch that reaches this weight.
constexpr std::size_t kGroupBytes = 64 * kMegabyte;

Codec codec_of(const WriteRequest& request) {
  const std::string name = request.options.format.get<TypedOptions>().compression.value_or("zstd");
  if (name == "zstd") return Codec::Zstd;
  if (name == "snappy") return Codec::Snappy;
  if (name == "gzip") return Codec::Gzip;
  return name == "lz4" ? Codec::Lz4Raw : Codec::None;
}

/// A batch gives each leaf a page, so with very many leaves it must be larger.
BatchLimits limits_for(const WriteRequest& request) {
  std::size_t leaves = 0;
  for (const Type& type : request.types) leaves += leaf_count(type);
  return {kPageRows, std::clamp(leaves * 4 * kKilobyte, 2 * kMegabyte, 4 * kMegabyte), kGroupRows};
}

class ParquetFileWriter final : public TypedFileWriter {
 public:
  ParquetFileWriter(const WriteRequest& request, BatchLimits limits, Stash& stash)
      : TypedFileWriter(request, limits, stash), request_(request), stash_(stash) {}

  std::string head() override { return std::string(kMagic); }

 private:
  void start(std::shared_ptr<const FileColumns> columns) override {
    layout_ = std::make_shared<FileLayout>(request_, std::move(columns), codec_of(request_));
  }

  BlockJob job_for(GatheredRows batch) override {
    rows_ += batch.size();
    group_bytes_ += batch.bytes();
    return add_to_group(std::move(batch), rows_ % kGroupRows == 0 || group_bytes_ >= kGroupBytes);
  }

  BlockJob last_job_for(GatheredRows batch) override {
    BlockJob rest = group_ || batch.size() > 0 ? add_to_group(std::move(batch), true) : nullptr;
    return [this, rest = std::move(rest), layout = std::move(layout_)]() mutable -> BlockFinisher {
      return [this, finish = rest ? rest() : nullptr, layout](const ByteSink& write) mutable {
        if (finish) finish(write);
        write_end(*layout, write);
      };
    };
  }

  BlockJob add_to_group(GatheredRows batch, bool is_last) {
    if (!group_) group_ = std::make_shared<OpenRowGroup>(layout_, stash_);
    BlockJob job = [this, group = group_, batch = std::move(batch), index = group_batches_++,
                    is_last]() mutable -> BlockFinisher {
      return [this, group, pages = group->encode(std::move(batch), index, is_last),
              is_last](const ByteSink& write) mutable {
        group->add(std::move(pages));
        if (is_last) records_.push_back(stash_.keep(encode_record(group->write(write))));
      };
    };
    if (is_last) {
      group_.reset();
      group_batches_ = group_bytes_ = 0;
    }
    return job;
  }

  void write_end(const FileLayout& layout, const ByteSink& write) {
    const std::vector<Stash::Item> items = std::exchange(records_, {});
    const auto records = [&](const ByteSink& visit) {
      for (Buffer room; const Stash::Item& item : items) visit(item.read(room));
    };
    (request_.writes_parts ? write_end_of_part : write_footer)(layout, records, write);
  }

  const WriteRequest& request_;
  Stash& stash_;
  std::shared_ptr<const FileLayout> layout_;
  std::uint64_t rows_ = 0;
  std::shared_ptr<OpenRowGroup> group_;
  std::size_t group_batches_ = 0;
  std::size_t group_bytes_ = 0;
  // Only the second steps of jobs use it.
  std::vector<Stash::Item> records_;
};

class ParquetWriter final : public TypedWriter {
 public:
  explicit ParquetWriter(const WriteRequest& request)
      : TypedWriter(request), limits_(limits_for(request)) {}

  std::unique_ptr<FileWriter> new_file(bool /*with_header*/) override {
    return std::make_unique<ParquetFileWriter>(request(), limits_, stash());
  }

 private:
  BatchLimits limits_;
};

}  // namespace
}  // namespace writing

std::unique_ptr<Writer> make_writer(const WriteRequest& request) {
  for (std::size_t i = 0; i < request.types.size(); ++i) {
    if (writing::depth_of(request.types[i]) <= writing::kMaxDepth) continue;
    Diagnostic::error("E408", formatted("cannot write Parquet: `{}` nests more than {} deep",
                                        printable(request.names[i]), writing::kMaxDepth))
        .at(request.sink.span)
        .help("declare it as a `string` in the Sink's `schema`, or list it in `exclude`")
        .raise();
  }
  return std::make_unique<writing::ParquetWriter>(request);
}

std::unique_ptr<PartJoiner> join_parts(const WriteRequest& request) {
  return writing::make_joiner(request, writing::codec_of(request));
}

}  // namespace headrace::parquet
