#include "format/writer.h"

#include "format/columnar/writer.h"
#include "format/csv/cells.h"
#include "format/csv/writer.h"
#include "format/json/writer.h"

namespace headrace {

std::unique_ptr<Writer> make_writer(const WriteRequest& request) {
  switch (request.options.format) {
    case Format::Csv: return make_csv_writer(request);
    case Format::Json: return make_json_writer(request);
    case Format::Parquet:
    case Format::Arrow: return make_typed_writer(request);
  }
  std::unreachable();
}

bool can_reject_rows(const WriteRequest& request) {
  if (request.options.format != Format::Csv) return false;
  for (std::size_t i = 0; i < request.names.size(); ++i) {
    const Kind kind = request.types[i].kind;
    const JoinValues& join = join_rule(request.options, request.names[i]);
    const bool holds_arrays = kind == Kind::Array || kind == Kind::Any;
    if (holds_arrays && join.on_conflict == JoinValues::OnConflict::Error) return true;
  }
  return request.extras_can_nest;
}

}  // namespace headrace
