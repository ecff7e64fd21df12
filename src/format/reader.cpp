#include "format/reader.h"

#include "format/adaptation.h"
#include "format/columnar/reader.h"
#include "format/byte_source.h"
#include "format/compression.h"
#include "format/csv/reader.h"
#include "format/encoding.h"
#include "format/json/reader.h"
#include "format/stretch.h"

namespace headrace {
namespace {

std::unique_ptr<FileReader> open_text(std::unique_ptr<ByteSource> bytes, const InputFile& file,
                                      const ReadRequest& request, const StretchRequest& part) {
  const auto make = request.options.format == Format::Json ? json::make_reader : csv::make_reader;
  const std::string& encoding = request.options.encoding;
  if (encoding.empty() && marked_encoding(bytes->peek(kFirstLook)).starts_with("UTF-16")) {
    request.warn(adapted("read text as UTF-16", file.name));
  }
  return make(decoded(std::move(bytes), encoding, file.name), file, request,
              piece_bytes(request.batch_rows), part);
}

}  // namespace

std::unique_ptr<FileReader> open_reader(const InputFile& file, const ReadRequest& request) {
  return open_stretch(file, request, {});
}

std::unique_ptr<FileReader> open_stretch(const InputFile& file, const ReadRequest& request,
                                         const StretchRequest& part) {
  if (is_typed(request.options.format)) return make_typed_reader(file, request, part.stretch);
  return open_text(open_bytes(file, request.while_waiting, request.most_window_bytes), file,
                   request, part);
}

std::unique_ptr<FileReader> open_stream(ByteStream stream, const InputFile& file,
                                        const ReadRequest& request, const StretchRequest& part) {
  return open_text(
      decompressed(sequential_bytes(std::move(stream)), file.name, request.most_window_bytes), file,
      request, part);
}

std::vector<std::uint64_t> cut_points(const InputFile& file, const ReadOptions& options,
                                      std::span<const std::uint64_t> near) {
  if (is_typed(options.format)) return typed_cut_points(file, options.format, near);
  std::unique_ptr<ByteSource> text = decoded(open_bytes(file), options.encoding, file.name);
  if (!text->can_seek()) return {};
  const ReadRequest request{.options = options,
                            .built = std::vector<bool>(options.columns.size()),
                            .warn = [](const Diagnostic& /*warning*/) {}};
  const auto cut = options.format == Format::Json ? json::cut_points : csv::cut_points;
  return cut(std::move(text), file, request, near);
}

}  // namespace headrace
