// The settings of Sources and Sinks, from the shorter forms that programs write.
#pragma once

#include <string_view>

#include "api/values.h"
#include "format/file_format.h"

namespace headrace::api {

/// Moves the keys that belong under `options` there, makes a list of a lone name where the dialect
/// wants one, and a list of columns of a `schema` that maps names to types.
void expand_settings(Map& settings, bool (*is_option)(std::string_view key));

/// The last of the format's endings with which the name's extension starts, or an empty one.
Extension extension_in(std::string_view path, const FileFormat& format);

/// Adds the defaults that frames have for a Sink, and returns its `type`. `format` is empty, a
/// format's name, or an ending that stands for an option, as `ndjson` does.
std::string add_sink_defaults(std::string_view path, std::string format, Map& settings);

}  // namespace headrace::api
