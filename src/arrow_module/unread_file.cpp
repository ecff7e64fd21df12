#include "arrow_module/unread_file.h"

#include <arrow/buffer.h>
#include <arrow/buffer_builder.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <utility>

#include "arrow_module/common.h"

namespace headrace::arrow_module {
namespace {

/// Pages of zeros that stand for the bytes of a file from `position` on.
class Unread final : public arrow::MutableBuffer {
 public:
  Unread(void* pages, std::int64_t size, std::int64_t from)
      : MutableBuffer(static_cast<std::uint8_t*>(pages), size), position(from) {}
  ~Unread() override { ::munmap(mutable_data(), size()); }

  const std::int64_t position;
};

const Unread* origin_of(const arrow::Buffer& buffer) {
  const arrow::Buffer* root = &buffer;
  while (root->parent()) root = root->parent().get();
  return dynamic_cast<const Unread*>(root);
}

void check_within(const arrow::Buffer* buffer, std::int64_t from, std::int64_t bytes) {
  const std::int64_t size = buffer != nullptr ? buffer->size() : 0;
  if (from >= 0 && bytes >= 0 && from <= size && bytes <= size - from) return;
  throw std::runtime_error("a column's values lie outside their buffer");
}

BufferPtr read_part(arrow::io::RandomAccessFile& file, const BufferPtr& buffer, std::int64_t from,
                    std::int64_t bytes) {
  check_within(buffer.get(), from, bytes);
  BufferPtr part = must(arrow::AllocateBuffer(bytes, pool()));
  if (bytes == 0) return part;
  const Unread& origin = *origin_of(*buffer);
  const std::int64_t position = origin.position + (buffer->data() - origin.data()) + from;
  if (must(file.ReadAt(position, bytes, part->mutable_data())) == bytes) return part;
  throw std::runtime_error("the file ends too soon");
}

/// Reads the bytes that `offsets` span, and makes those start at 0.
template <class Offset>
BufferPtr read_spanned(arrow::io::RandomAccessFile& file, const BufferPtr& bytes,
                       arrow::Buffer& offsets) {
  const std::span<Offset> all(offsets.mutable_data_as<Offset>(), offsets.size() / sizeof(Offset));
  if (!std::ranges::is_sorted(all) || all.front() < 0) {
    throw std::runtime_error("a column's offsets are out of order");
  }
  const Offset first = all.front();
  for (Offset& offset : all) offset -= first;
  return read_part(file, bytes, first, all.back());
}

/// Gathers the bytes that the views of `slice` point to, and points them there.
BufferPtr read_viewed(arrow::io::RandomAccessFile& file, std::span<const BufferPtr> buffers,
                      const arrow::ArrayData& slice) {
  constexpr std::int64_t kWindowBytes = 16 << 10;
  arrow::BufferBuilder gathered(pool());
  BufferPtr window;
  std::int32_t window_buffer = -1;
  std::int64_t window_start = 0;
  auto* const views =
      slice.buffers[1]->mutable_data_as<arrow::BinaryViewType::c_type>() + slice.offset;
  for (std::int64_t row = 0; row < slice.length; ++row) {
    if (slice.buffers[0] &&
        !arrow::bit_util::GetBit(slice.buffers[0]->data(), slice.offset + row)) {
      views[row] = {};
    }
    if (views[row].is_inline()) continue;
    auto& view = views[row].ref;
    const bool has_buffer = view.buffer_index >= 0 && view.buffer_index < std::ssize(buffers);
    const BufferPtr buffer = has_buffer ? buffers[view.buffer_index] : nullptr;
    check_within(buffer.get(), view.offset, view.size);
    if (!window || view.buffer_index != window_buffer || view.offset < window_start ||
        std::int64_t{view.offset} + view.size > window_start + window->size()) {
      window_buffer = view.buffer_index;
      window_start = view.offset;
      window = read_part(
          file, buffer, window_start,
          std::max<std::int64_t>(view.size, std::min(kWindowBytes, buffer->size() - window_start)));
    }
    if (!std::in_range<std::int32_t>(gathered.length()))
      throw std::runtime_error("a column's texts are too long");
    const std::int64_t within = view.offset - window_start;
    view.buffer_index = 0;
    view.offset = static_cast<std::int32_t>(gathered.length());
    must(gathered.Append(window->data() + within, view.size));
  }
  return must(gathered.Finish());
}

}  // namespace

IpcView::IpcView(FilePtr file) : file_(std::move(file)), size_(must(file_->GetSize())) {}

arrow::Result<BufferPtr> IpcView::read(std::int64_t position, std::int64_t bytes,
                                       std::int64_t metadata_bytes) {
  if (position < 0 || bytes < 0) return arrow::Status::Invalid("a message lies outside the file");
  bytes = std::clamp<std::int64_t>(size_ - position, 0, bytes);
  if (!unread_ || bytes == 0) return file_->ReadAt(position, bytes);
  void* const pages = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) return arrow::Status::OutOfMemory("cannot map ", bytes, " bytes");
  BufferPtr buffer = std::make_shared<Unread>(pages, bytes, position);
  ARROW_RETURN_NOT_OK(file_->ReadAt(position, std::min(metadata_bytes, bytes), pages));
  return buffer;
}

arrow::Result<BufferPtr> IpcView::ReadAt(std::int64_t position, std::int64_t bytes) {
  // A body may start like a message by chance, and must not be read whole for that.
  constexpr std::int32_t kMaxMetadata = 16 << 20;
  std::array<std::int32_t, 2> prefix{};
  if (unread_) ARROW_RETURN_NOT_OK(file_->ReadAt(position, sizeof prefix, prefix.data()));
  const bool is_message = prefix[0] == -1 && prefix[1] > 0 && prefix[1] <= kMaxMetadata;
  return read(position, bytes, is_message ? std::int64_t{sizeof prefix} + prefix[1] : 0);
}

arrow::Result<std::int64_t> IpcView::ReadAt(std::int64_t position, std::int64_t bytes, void* out) {
  return file_->ReadAt(position, bytes, out);
}

arrow::Result<BufferPtr> IpcView::Read(std::int64_t bytes) {
  const bool is_metadata = bytes == std::exchange(last_word_, 0);
  ARROW_ASSIGN_OR_RAISE(BufferPtr buffer, read(position_, bytes, is_metadata ? bytes : 0));
  position_ += buffer->size();
  return buffer;
}

arrow::Result<std::int64_t> IpcView::Read(std::int64_t bytes, void* out) {
  ARROW_ASSIGN_OR_RAISE(const std::int64_t size, file_->ReadAt(position_, bytes, out));
  position_ += size;
  if (size == sizeof last_word_) std::memcpy(&last_word_, out, sizeof last_word_);
  return size;
}

arrow::Status IpcView::Seek(std::int64_t position) {
  position_ = position;
  return arrow::Status::OK();
}

bool is_unread(const arrow::ArrayData& column) {
  const auto is_place = [](const BufferPtr& buffer) {
    return !buffer || buffer->size() == 0 || origin_of(*buffer) != nullptr;
  };
  return std::ranges::all_of(column.buffers, is_place) &&
         std::ranges::all_of(column.child_data,
                             [](const auto& child) { return is_unread(*child); }) &&
         (!column.dictionary || is_unread(*column.dictionary));
}

std::shared_ptr<arrow::ArrayData> read_rows(arrow::io::RandomAccessFile& file,
                                            const arrow::ArrayData& column, std::int64_t first,
                                            std::int64_t rows) {
  using Layout = arrow::DataTypeLayout;
  const Layout layout = column.type->layout();
  // A bitmap can be cut only between bytes.
  const std::int64_t start = first - (first % 8);
  const std::int64_t count = first + rows - start;
  auto slice = arrow::ArrayData::Make(column.type, rows, arrow::BufferVector(layout.buffers.size()),
                                      arrow::kUnknownNullCount, first - start);
  const bool has_offsets = layout.buffers.back().kind == Layout::VARIABLE_WIDTH;
  for (std::size_t i = 0; i < layout.buffers.size(); ++i) {
    const BufferPtr& whole = column.buffers.at(i);
    const std::int64_t width = layout.buffers[i].byte_width;
    BufferPtr& part = slice->buffers[i];
    switch (layout.buffers[i].kind) {
      case Layout::ALWAYS_NULL: break;
      case Layout::BITMAP:
        if (whole || i > 0) part = read_part(file, whole, start / 8, (count + 7) / 8);
        break;
      case Layout::FIXED_WIDTH:
        part = read_part(file, whole, start * width, (count + (has_offsets ? 1 : 0)) * width);
        break;
      case Layout::VARIABLE_WIDTH:
        part = layout.buffers[1].byte_width == sizeof(std::int32_t)
                   ? read_spanned<std::int32_t>(file, whole, *slice->buffers[1])
                   : read_spanned<std::int64_t>(file, whole, *slice->buffers[1]);
        break;
    }
  }
  if (slice->buffers[0]) slice->null_count = arrow::kUnknownNullCount;
  if (layout.variadic_spec)
    slice->buffers.push_back(read_viewed(file, std::span(column.buffers).subspan(2), *slice));
  return slice;
}

std::shared_ptr<arrow::ArrayData> read_whole(arrow::io::RandomAccessFile& file,
                                             const arrow::ArrayData& column) {
  std::shared_ptr<arrow::ArrayData> copy = column.Copy();
  for (BufferPtr& buffer : copy->buffers) {
    if (buffer) buffer = read_part(file, buffer, 0, buffer->size());
  }
  for (auto& child : copy->child_data) child = read_whole(file, *child);
  if (copy->dictionary) copy->dictionary = read_whole(file, *copy->dictionary);
  return copy;
}

}  // namespace headrace::arrow_module
