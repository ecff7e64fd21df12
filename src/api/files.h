// The settings that name files: expanding the short forms that programs write for Sources and
// Sinks, and making paths absolute so that nodes from several folders can share one job.
#pragma once

#include <string>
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

/// Absolute, and ending in a slash.
std::string working_directory();

/// Each takes the folder at which its relative paths start. A `regex` stays as it is.
void make_node_absolute(Yaml& node, const std::string& base_dir);
void make_settings_absolute(Yaml& document, const std::string& base_dir);
void make_dead_letters_absolute(Yaml& error_handling, const std::string& base_dir);

}  // namespace headrace::api
