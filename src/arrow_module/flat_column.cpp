#include "arrow_module/flat_column.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "arrow_module/common.h"

namespace headrace::arrow_module {
namespace {

/// 1 for a value, 0 for a null.
using Level = std::int16_t;
using Pages = std::unique_ptr<parquet::PageReader>;

/// Moves the first `present` values to their rows, and returns the bitmap of those rows.
template <class T>
std::shared_ptr<arrow::Buffer> spread(T* values, std::int64_t present,
                                      std::span<const Level> levels) {
  if (std::ranges::count(levels, Level{1}) != present) raise_wrong_row_count();
  auto bitmap = must(arrow::AllocateEmptyBitmap(std::ssize(levels), pool()));
  std::uint8_t* const bits = bitmap->mutable_data();
  for (std::size_t row = levels.size(); row-- > 0;) {
    const bool has_value = levels[row] == 1;
    present -= has_value ? 1 : 0;
    values[row] = has_value ? values[present] : T{};
    bits[row / 8] |= (has_value ? 1U : 0U) << (row % 8);
  }
  return bitmap;
}

/// Knows how the page in hand is encoded, as a writer may give up its dictionary at any page.
class WatchedPages final : public parquet::PageReader {
 public:
  explicit WatchedPages(Pages pages) : pages_(std::move(pages)) {}

  bool holds_indices() const {
    return encoding_ == parquet::Encoding::RLE_DICTIONARY ||
           encoding_ == parquet::Encoding::PLAIN_DICTIONARY;
  }

  std::shared_ptr<parquet::Page> NextPage() override {
    std::shared_ptr<parquet::Page> page = pages_->NextPage();
    if (page && (page->type() == parquet::PageType::DATA_PAGE ||
                 page->type() == parquet::PageType::DATA_PAGE_V2)) {
      encoding_ = std::static_pointer_cast<parquet::DataPage>(page)->encoding();
    }
    return page;
  }
  void set_max_page_header_size(std::uint32_t size) override {
    pages_->set_max_page_header_size(size);
  }

 private:
  Pages pages_;
  parquet::Encoding::type encoding_ = parquet::Encoding::PLAIN;
};

/// A column of the physical type `Stored`, whose arrays hold T.
template <class Stored, class T>
class Decoder : public FlatColumn {
 public:
  Decoder(const parquet::ColumnDescriptor* column, Pages pages,
          std::shared_ptr<arrow::DataType> type)
      : type_(std::move(type)) {
    auto watched = std::make_unique<WatchedPages>(std::move(pages));
    pages_ = watched.get();
    reader_ = std::static_pointer_cast<parquet::TypedColumnReader<Stored>>(
        parquet::ColumnReader::Make(column, std::move(watched), pool()));
  }

 protected:
  /// `read_page(rows, levels, values, present)` does as `ReadBatch`, and leaves nulls out.
  std::shared_ptr<arrow::ArrayData> decode(std::int64_t rows, bool are_last, auto read_page) {
    const std::shared_ptr<arrow::Buffer> buffer =
        must(arrow::AllocateBuffer(rows * std::int64_t{sizeof(T)}, pool()));
    T* const values = buffer->mutable_data_as<T>();
    levels_.resize(rows);
    std::int64_t present = 0;
    for (std::int64_t done = 0; done < rows;) {
      std::int64_t found = 0;
      const std::int64_t count =
          reader_->HasNext() ? read_page(rows - done, &levels_[done], values + present, &found) : 0;
      if (count <= 0) raise_wrong_row_count();
      done += count;
      present += found;
    }
    if (are_last && reader_->HasNext()) raise_wrong_row_count();
    const auto bitmap = present < rows ? spread(values, present, levels_) : nullptr;
    return arrow::ArrayData::Make(type_, rows, {bitmap, buffer}, rows - present);
  }

  std::shared_ptr<parquet::TypedColumnReader<Stored>> reader_;
  /// The reader owns them.
  const WatchedPages* pages_;

 private:
  std::shared_ptr<arrow::DataType> type_;
  std::vector<Level> levels_;
};

template <class Stored, class T = Stored::c_type>
class Numbers final : public Decoder<Stored, T> {
 public:
  using Decoder<Stored, T>::Decoder;

  std::shared_ptr<arrow::Array> next(std::int64_t rows, bool are_last) override {
    const auto read_page = [this](std::int64_t most, Level* levels, T* values,
                                  std::int64_t* found) {
      return this->reader_->ReadBatch(most, levels, nullptr, values, found);
    };
    return arrow::MakeArray(this->decode(rows, are_last, read_page));
  }
};

/// Strings as indices. Each array has its own dictionary: the file's, and any values beside it.
class Words final : public Decoder<parquet::ByteArrayType, std::int32_t> {
 public:
  Words(const parquet::ColumnDescriptor* column, Pages pages)
      : Decoder(column, std::move(pages), arrow::dictionary(arrow::int32(), arrow::utf8())) {}

  std::shared_ptr<arrow::Array> next(std::int64_t rows, bool are_last) override {
    dictionary_start_.reset();
    const auto indices = decode(rows, are_last, [this](auto... arguments) {
      return pages_->holds_indices() ? read_indices(arguments...) : read_values(arguments...);
    });
    indices->dictionary = must(words_.Finish())->data();
    return arrow::MakeArray(indices);
  }

 private:
  std::int64_t read_indices(std::int64_t most, Level* levels, std::int32_t* indices,
                            std::int64_t* found) {
    const parquet::ByteArray* dictionary = nullptr;
    std::int32_t size = 0;
    const std::int64_t rows =
        reader_->ReadBatchWithDictionary(most, levels, nullptr, indices, found, &dictionary, &size);
    if (size == 0 && *found > 0) throw std::runtime_error("an index lies outside its dictionary");
    if (!dictionary_start_) dictionary_start_ = add_words({dictionary, dictionary + size});
    if (const auto start = static_cast<std::uint32_t>(*dictionary_start_); start > 0) {
      for (std::int32_t& index : std::span(indices, *found)) {
        index = static_cast<std::int32_t>(static_cast<std::uint32_t>(index) + start);
      }
    }
    return rows;
  }

  std::int64_t read_values(std::int64_t most, Level* levels, std::int32_t* indices,
                           std::int64_t* found) {
    std::vector<parquet::ByteArray> values(most);
    const std::int64_t rows = reader_->ReadBatch(most, levels, nullptr, values.data(), found);
    std::iota(indices, indices + *found, add_words(std::span(values).first(*found)));
    return rows;
  }

  /// Returns the index of the first.
  std::int32_t add_words(std::span<const parquet::ByteArray> words) {
    const auto first = static_cast<std::int32_t>(words_.length());
    for (const parquet::ByteArray& word : words) must(words_.Append(std::string_view(word)));
    return first;
  }

  arrow::StringBuilder words_{pool()};
  std::optional<std::int32_t> dictionary_start_;
};

/// Small enough to copy for each array, with little beside the indices.
bool has_small_dictionary(const parquet::ColumnChunkMetaData& chunk) {
  constexpr std::int64_t kSmall = 4096;
  constexpr std::int64_t kMaxIndexBytes = 2;
  return chunk.has_dictionary_page() &&
         chunk.data_page_offset() - chunk.dictionary_page_offset() < kSmall &&
         chunk.total_uncompressed_size() < kSmall + (chunk.num_values() * kMaxIndexBytes);
}

}  // namespace

void raise_wrong_row_count() {
  throw std::runtime_error("a row group does not have as many rows as the footer says");
}

std::unique_ptr<FlatColumn> FlatColumn::open(parquet::RowGroupReader& group,
                                             const parquet::arrow::SchemaField& field) {
  if (!field.is_leaf()) return nullptr;
  const int leaf = field.column_index;
  const parquet::ColumnDescriptor* const column = group.metadata()->schema()->Column(leaf);
  if (column->max_repetition_level() > 0 || column->max_definition_level() > 1) return nullptr;

  const std::shared_ptr<arrow::DataType>& type = field.field->type();
  const auto is = [&](parquet::Type::type stored, auto... ids) {
    return column->physical_type() == stored && ((type->id() == ids) || ...);
  };
  const auto numbers = [&]<class Stored>(Stored /*tag*/) {
    return std::make_unique<Numbers<Stored>>(column, group.GetColumnPageReader(leaf), type);
  };
  using Id = arrow::Type;
  if (is(parquet::Type::INT32, Id::INT32, Id::DATE32)) return numbers(parquet::Int32Type());
  if (is(parquet::Type::INT64, Id::INT64)) return numbers(parquet::Int64Type());
  if (is(parquet::Type::DOUBLE, Id::DOUBLE)) return numbers(parquet::DoubleType());
  if (is(parquet::Type::BYTE_ARRAY, Id::STRING, Id::LARGE_STRING, Id::STRING_VIEW) &&
      has_small_dictionary(*group.metadata()->ColumnChunk(leaf))) {
    return std::make_unique<Words>(column, group.GetColumnPageReader(leaf));
  }
  return nullptr;
}

}  // namespace headrace::arrow_module
