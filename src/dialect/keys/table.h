// The key table: every key that a pipeline file may hold, and every key that is refused.
#pragma once

#include "config/shape.h"
#include "dialect/yaml.h"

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

/// Why a key is refused, where several are for one reason.
namespace lacks {
inline constexpr std::string_view kTimeWindows = "Headrace has no time windows or watermarks";
inline constexpr std::string_view kMultiRecord = "Headrace does not read multi-record files";
inline constexpr std::string_view kEdi = "Headrace does not read or write EDI";
inline constexpr std::string_view kRest = "Headrace has no REST sources";
inline constexpr std::string_view kEnvelopes = "Headrace has no envelopes";
inline constexpr std::string_view kResources = "Headrace has no catalog of resources";
inline constexpr std::string_view kScopedVariables =
    "a pipeline cannot declare or write `$pipeline` or `$source` variables";
}  // namespace lacks

}  // namespace headrace::dialect
