// The key table: every key that a pipeline file may hold, and every key that is refused.
#pragma once

#include "config/shape.h"

namespace headrace::dialect {

extern const Shape kPipelineFile;
extern const Shape kCompositionHeader;  ///< All of a `.comp.yaml` file but the inside of `nodes`.
extern const Shape kNodes;
extern const Shape kColumns;  ///< Also the whole of a schema file.
extern const Shape kSchema;
extern const Shape kSortField;
extern const Shape kSourceConfig;
extern const Shape kSinkConfig;
extern const Shape kFanoutPolicy;
extern const Shape kVariableType;

}  // namespace headrace::dialect
