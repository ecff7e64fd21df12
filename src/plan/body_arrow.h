// A body's input and results, through the Arrow C data interface. All of it throws a BodyError for
// values that cannot cross.
#pragma once

#include <vector>

#include "format/arrow/c_data.h"
#include "plan/function_body.h"

namespace headrace {

/// A struct of the fields that a body reads.
struct ArrowInput {
  arrow_c::Owned<ArrowSchema> schema;
  arrow_c::Owned<ArrowArray> array;
};

ArrowInput as_arrow(const BodySetting& setting, const BodyInput& input);

/// Copies the batches that a body gives into its result.
class ArrowResults {
 public:
  ArrowResults(const BodySetting& setting, BodyResult& result);

  /// A struct with a child for each field that the body writes, in that sequence.
  void append(const ArrowSchema& schema, const ArrowArray& array);
  void finish();

 private:
  const BodySetting& setting_;
  BodyResult& result_;
  std::vector<std::vector<Column>> parts_;  // By field.
};

}  // namespace headrace
