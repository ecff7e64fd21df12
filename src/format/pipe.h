// Inputs that may keep their reader waiting: standard input, named pipes and devices.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "base/file.h"

namespace headrace {

/// What `path: "-"` stands for.
inline constexpr std::string_view kStandardInput = "/dev/stdin";
inline constexpr std::string_view kStandardOutput = "/dev/stdout";

/// Called several times a second while a pipe is silent. It may throw. It may be null.
using WhileWaiting = std::function<void()>;

/// Opens any file, and does not wait for a named pipe's writer.
File open_input(const std::string& path);

/// As `File::read`, for what `open_input` gave.
std::size_t read_patiently(const File& file, char* into, std::size_t bytes,
                           const WhileWaiting& while_waiting);

/// Writes all that is left of `from` to `to`.
void copy_patiently(const File& from, const File& to, const WhileWaiting& while_waiting);

}  // namespace headrace
