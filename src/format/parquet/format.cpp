#include "format/parquet/format.h"

#include "format/columnar/columnar_format.h"

namespace headrace::parquet {
namespace {

constexpr Extension kExtensions[] = {{".parquet"}};

class ParquetFormat final : public ColumnarFormat {
 public:
  constexpr ParquetFormat()
      : ColumnarFormat({"parquet", "Parquet", "a Parquet file", kExtensions},
                       arrow_module::Container::Parquet, "Parquet") {}

  bool recognises(std::string_view start, std::string_view /*name*/) const override {
    return start.starts_with("PAR1\x15");
  }
  std::string codec(const ColumnarOptions& options) const override {
    if (options.compression == "none") return {};
    return options.compression == "lz4" ? "lz4_raw" : options.compression.value_or("zstd");
  }
};

constexpr ParquetFormat kFormat;

}  // namespace

const FileFormat& format() { return kFormat; }

}  // namespace headrace::parquet
