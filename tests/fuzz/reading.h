// The check that the targets of the text formats share.
#pragma once

#include <string_view>

#include "format/text_format.h"

namespace headrace::fuzz {

/// One column of each kind, each named by the first letter of its kind (`m` for decimal, `t` for
/// date_time).
ReadOptions options_with_every_kind(const FileFormat& format);

/// Reads `text` whole and in pieces of `piece_size`, and requires the same rows and failures.
void read_both_ways(const TextFormat& format, const ReadOptions& options, std::string_view text,
                    std::size_t piece_size);

}  // namespace headrace::fuzz
