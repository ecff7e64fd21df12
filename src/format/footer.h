// Leaves out the end of a text, such as a row of totals.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "format/byte_source.h"

namespace headrace {

/// Where the footer would start, if the file ended with this text.
using FooterFinder = std::function<std::size_t(std::string_view)>;

/// Finds the last lines as an editor counts them, but for the blank ones that end the file.
FooterFinder last_lines(std::uint64_t count, char line_feed = '\n');

std::unique_ptr<ByteSource> without_footer(std::unique_ptr<ByteSource> bytes, FooterFinder find,
                                           std::string file_name);

}  // namespace headrace
