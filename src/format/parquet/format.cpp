#include "format/parquet/format.h"

#include "base/memory.h"
#include "format/parquet/read/reader.h"
#include "format/parquet/write/writer.h"
#include "format/typed/typed_options.h"
#include "format/typed/typed_writer.h"

namespace headrace::parquet {
namespace {

constexpr Extension kExtensions[] = {{".parquet"}};

class ParquetFormat final : public FileFormat {
 public:
  constexpr ParquetFormat() : FileFormat({"parquet", "Parquet", "a Parquet file", kExtensions}) {
    // A writer keeps its next rows and an encoded row group. A worker encodes a batch of rows.
    memory = {.per_read_column = 2 * kMegabyte,
              .per_writer = 32 * kMegabyte,
              .per_written_column = 4 * kKilobyte,
              .per_writing_worker = 5 * kMegabyte,
              .least_per_scalar = 6 * kKilobyte};
    sink_keys = kTypedSinkKeys;
    has_schema = compresses_itself = skips_columns = skips_rows = knows_row_numbers = true;
  }

  std::unique_ptr<FileReader> open(const InputFile& file, const ReadRequest& request,
                                   const SplitRequest& part, ByteStream /*stream*/) const override {
    return open_file(file, request, part.split);
  }
  std::vector<std::uint64_t> split_points(const InputFile& file, const ReadOptions& /*options*/,
                                          std::span<const std::uint64_t> near) const override {
    return find_split_points(file, near);
  }
  std::vector<StoredColumn> read_schema(const InputFile& file) const override {
    return read_columns(file);
  }
  FileStatistics read_statistics(const InputFile& file) const override {
    return read_file_statistics(file);
  }
  bool recognises(std::string_view start, std::string_view /*name*/) const override {
    return start.starts_with("PAR1\x15");
  }

  std::unique_ptr<Writer> make_writer(const WriteRequest& request) const override {
    return parquet::make_writer(request);
  }
  std::unique_ptr<PartJoiner> join_parts(const WriteRequest& request) const override {
    return parquet::join_parts(request);
  }
  bool may_refuse_scalars(const WriteRequest& request) const override {
    return has_narrow_types(request);
  }
};

constexpr ParquetFormat kFormat;

}  // namespace

const FileFormat& format() { return kFormat; }

}  // namespace headrace::parquet
