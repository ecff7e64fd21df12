#include "format/reader.h"

#include "format/byte_source.h"
#include "format/csv/reader.h"

namespace headrace {

std::unique_ptr<FileReader> open_reader(const InputFile& file, const ReadRequest& request) {
  if (request.options.format == Format::Json) {
    Diagnostic::error("", "reading JSON is not supported yet").raise();
  }
  return csv::make_reader(open_bytes(file), file, request, piece_bytes(request.batch_rows));
}

}  // namespace headrace
