#include "format/reader.h"

#include "format/byte_source.h"
#include "format/csv/reader.h"
#include "format/json/reader.h"

namespace headrace {

std::unique_ptr<FileReader> open_reader(const InputFile& file, const ReadRequest& request) {
  const auto make = request.options.format == Format::Json ? json::make_reader : csv::make_reader;
  return make(open_bytes(file), file, request, piece_bytes(request.batch_rows));
}

}  // namespace headrace
