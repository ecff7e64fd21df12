#include "format/text_format.h"

#include "format/adaptation.h"
#include "format/compression.h"
#include "format/encoding.h"

namespace headrace {

std::unique_ptr<FileReader> TextFormat::open(const InputFile& file, const ReadRequest& request,
                                             const SplitRequest& part, ByteStream stream) const {
  std::unique_ptr<ByteSource> bytes =
      stream ? decompressed(sequential_bytes(std::move(stream)), file, request.max_window_bytes)
             : open_bytes(file, request.while_waiting, request.max_window_bytes);
  const std::string& encoding = request.options.encoding;
  if (encoding.empty() && marked_encoding(bytes->peek(kFirstLook)).starts_with("UTF-16")) {
    request.warn(adapted("read text as UTF-16", file.name));
  }
  return read_text(text_of(std::move(bytes), request.options, file), file, request,
                   piece_bytes(request.batch_rows), part);
}

std::unique_ptr<ByteSource> TextFormat::text_of(std::unique_ptr<ByteSource> bytes,
                                                const ReadOptions& options,
                                                const InputFile& file) const {
  return decoded(std::move(bytes), options.encoding, file.name);
}

std::vector<std::uint64_t> TextFormat::split_points(const InputFile& file,
                                                    const ReadOptions& options,
                                                    std::span<const std::uint64_t> near) const {
  std::unique_ptr<ByteSource> text = text_of(open_bytes(file), options, file);
  if (!text->can_seek()) return {};
  const ReadRequest request{.options = options, .built = std::vector<bool>(options.columns.size())};
  const RowFinder finder = find_rows(text, file, request);
  return finder ? find_row_starts(*text, near, finder) : std::vector<std::uint64_t>();
}

}  // namespace headrace
