// The text of a pipeline file, before it is parsed.
#pragma once

#include <cstddef>
#include <string>

#include "base/span.h"

namespace headrace::dialect {

inline constexpr std::size_t kMaxFileBytes = std::size_t{16} << 20;

/// The file as UTF-8 with LF line ends and no byte order mark, and with `${NAME}` and
/// `${NAME:-default}` replaced from the environment. Diagnostics show it as it was written.
Span read_text(const std::string& path);

/// The two halves of `read_text`.
std::string read_bytes(const std::string& path);
Span text_of(const std::string& path, std::string bytes);

}  // namespace headrace::dialect
