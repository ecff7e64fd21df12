#include "format/reader.h"

#include "format/adaptation.h"
#include "format/arrow/reader.h"
#include "format/byte_source.h"
#include "format/csv/reader.h"
#include "format/encoding.h"
#include "format/json/reader.h"

namespace headrace {

std::unique_ptr<FileReader> open_reader(const InputFile& file, const ReadRequest& request) {
  if (is_typed(request.options.format)) return make_typed_reader(file, request);
  const auto make = request.options.format == Format::Json ? json::make_reader : csv::make_reader;
  DecodedText text = decoded(open_bytes(file, request.while_waiting), request.options.encoding);
  if (text.encoding == Encoding::Utf16 && !request.options.encoding) {
    request.warn(adapted("read text as UTF-16", file.name));
  }
  return make(std::move(text.bytes), file, request, piece_bytes(request.batch_rows));
}

}  // namespace headrace
