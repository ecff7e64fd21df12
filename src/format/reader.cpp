#include "format/reader.h"

#include "format/adaptation.h"
#include "format/arrow/reader.h"
#include "format/byte_source.h"
#include "format/csv/reader.h"
#include "format/encoding.h"
#include "format/json/reader.h"
#include "format/stretch.h"

namespace headrace {

std::unique_ptr<FileReader> open_reader(const InputFile& file, const ReadRequest& request) {
  return open_stretch(file, request, {});
}

std::unique_ptr<FileReader> open_stretch(const InputFile& file, const ReadRequest& request,
                                         const StretchRequest& part) {
  if (is_typed(request.options.format)) return make_typed_reader(file, request, part.stretch);
  const auto make = request.options.format == Format::Json ? json::make_reader : csv::make_reader;
  DecodedText text = decoded(open_bytes(file, request.while_waiting, request.most_window_bytes),
                             request.options.encoding);
  if (text.encoding == Encoding::Utf16 && !request.options.encoding) {
    request.warn(adapted("read text as UTF-16", file.name));
  }
  return make(std::move(text.bytes), file, request, piece_bytes(request.batch_rows), part);
}

std::vector<std::uint64_t> cut_points(const InputFile& file, const ReadOptions& options,
                                      std::span<const std::uint64_t> near) {
  if (is_typed(options.format)) return typed_cut_points(file, options.format, near);
  DecodedText text = decoded(open_bytes(file), options.encoding);
  if (!text.bytes->can_seek()) return {};
  const ReadRequest request{.options = options,
                            .built = std::vector<bool>(options.columns.size()),
                            .warn = [](const Diagnostic& /*warning*/) {}};
  const auto cut = options.format == Format::Json ? json::cut_points : csv::cut_points;
  return cut(std::move(text.bytes), file, request, near);
}

}  // namespace headrace
