#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/base64.h>
#include <arrow/util/compression.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/writer.h>
#include <parquet/properties.h>

#include <memory>
#include <span>
#include <vector>

#include "arrow_module/common.h"

namespace headrace::arrow_module {
namespace {

/// Keeps what is written until it is taken.
class PendingBytes final : public arrow::io::OutputStream {
 public:
  using OutputStream::Write;
  arrow::Status Write(const void* data, std::int64_t size) override {
    waiting_.erase(0, std::exchange(taken_, 0));
    if (size > 0) waiting_.append(static_cast<const char*>(data), size);
    position_ += size;
    return arrow::Status::OK();
  }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Status Close() override {
    closed_ = true;
    return arrow::Status::OK();
  }
  bool closed() const override { return closed_; }

  /// Valid until the next write.
  std::string_view take() {
    return std::string_view(waiting_).substr(std::exchange(taken_, waiting_.size()));
  }

 private:
  std::string waiting_;
  std::size_t taken_ = 0;
  std::int64_t position_ = 0;
  bool closed_ = false;
};

std::shared_ptr<arrow::Schema> without_dictionaries(const arrow::Schema& schema) {
  arrow::FieldVector fields = schema.fields();
  for (std::shared_ptr<arrow::Field>& field : fields) {
    if (field->type()->id() != arrow::Type::DICTIONARY) continue;
    field = field->WithType(static_cast<const arrow::DictionaryType&>(*field->type()).value_type());
  }
  return arrow::schema(std::move(fields));
}

arrow::Compression::type codec_of(const OutputOptions& options) {
  if (*options.codec == '\0') return arrow::Compression::UNCOMPRESSED;
  return must(arrow::util::Codec::GetCompressionType(options.codec));
}

int leaves_of(const arrow::DataType& type) {
  int leaves = type.num_fields() == 0 ? 1 : 0;
  for (const auto& child : type.fields()) leaves += leaves_of(*child->type());
  return leaves;
}

/// Parquet counts leaves, of which a nested column has several.
std::vector<parquet::SortingColumn> sorting_of(const OutputOptions& options,
                                               const arrow::Schema& schema) {
  std::vector<parquet::SortingColumn> sorting;
  for (const SortingColumn& key : std::span(options.sorted_by, options.sorted_by_count)) {
    int leaf = 0;
    for (int i = 0; i < key.column; ++i) leaf += leaves_of(*schema.field(i)->type());
    sorting.push_back({leaf, key.descending, key.nulls_first});
  }
  return sorting;
}

}  // namespace

class Output {
 public:
  Output(const OutputOptions& options, const arrow::Schema& schema)
      : plain_(without_dictionaries(schema)) {
    if (options.container == Container::Parquet) {
      open_parquet(options, schema);
    } else {
      open_ipc(options);
    }
  }

  void write(ArrowArray* array, bool starts_group) {
    const auto batch = must(arrow::ImportRecordBatch(array, plain_));
    if (parquet_ && starts_group) must(parquet_->NewBufferedRowGroup());
    must(parquet_ ? parquet_->WriteRecordBatch(*batch) : ipc_->WriteRecordBatch(*batch));
  }
  void finish() { must(parquet_ ? parquet_->Close() : ipc_->Close()); }
  std::string_view take() { return pending_->take(); }

 private:
  void open_parquet(const OutputOptions& options, const arrow::Schema& schema) {
    // Each column holds a page and a dictionary while it is written.
    constexpr std::int64_t kPageBytes = 256 << 10;
    parquet::WriterProperties::Builder properties;
    properties.memory_pool(pool())
        ->compression(codec_of(options))
        ->data_pagesize(kPageBytes)
        ->dictionary_pagesize_limit(kPageBytes)
        ->enable_store_decimal_as_integer()
        ->enable_page_checksum()
        ->set_sorting_columns(sorting_of(options, *plain_));
    parquet_ =
        must(parquet::arrow::FileWriter::Open(*plain_, pool(), pending_, properties.build()));
    // Readers restore dictionaries and the names of time zones from this.
    const auto serialised = must(arrow::ipc::SerializeSchema(schema, pool()));
    must(parquet_->AddKeyValueMetadata(arrow::key_value_metadata(
        {"ARROW:schema"}, {arrow::util::base64_encode(std::string_view(*serialised))})));
  }

  void open_ipc(const OutputOptions& options) {
    auto settings = arrow::ipc::IpcWriteOptions::Defaults();
    settings.memory_pool = pool();
    settings.use_threads = false;
    settings.codec = must(arrow::util::Codec::Create(codec_of(options)));
    ipc_ = must(arrow::ipc::MakeFileWriter(pending_, plain_, settings));
  }

  std::shared_ptr<arrow::Schema> plain_;
  std::shared_ptr<PendingBytes> pending_ = std::make_shared<PendingBytes>();
  std::unique_ptr<parquet::arrow::FileWriter> parquet_;
  std::shared_ptr<arrow::ipc::RecordBatchWriter> ipc_;
};

void add_writing(Table& table) {
  table.open_output = [](const OutputOptions* options, ArrowSchema* schema, Output** output) {
    return guarded([&] { *output = new Output(*options, *must(arrow::ImportSchema(schema))); });
  };
  table.write_batch = [](Output* output, ArrowArray* batch, bool starts_group) {
    return guarded([&] { output->write(batch, starts_group); });
  };
  table.finish_output = [](Output* output) { return guarded([&] { output->finish(); }); };
  table.take_bytes = [](Output* output, std::size_t* size) {
    const std::string_view bytes = output->take();
    *size = bytes.size();
    return bytes.data();
  };
  table.close_output = [](Output* output) { delete output; };
}

}  // namespace headrace::arrow_module

extern "C" [[gnu::visibility("default")]] const headrace::arrow_module::Table*
headrace_arrow_table() {
  using namespace headrace::arrow_module;
  static const Table kTable = [] {
    Table table{.version = kVersion};
    add_reading(table);
    add_writing(table);
    return table;
  }();
  return &kTable;
}
