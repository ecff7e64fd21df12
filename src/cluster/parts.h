// Joining the files that tasks wrote for one Sink. Each is a whole file of its format.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cluster/messages.h"
#include "format/options.h"
#include "storage/file.h"

namespace headrace::cluster {

/// The first line of a CSV file, with its line end.
std::string header_line(const ReadFile& part);

/// The header that one writer would have ended with: each column, by first appearance.
std::string widest_header(std::span<const OutputPart> parts, char delimiter);

/// Writes a CSV part anew at `path`, with its cells under the columns of `header`.
OutputPart widen(const OutputPart& part, const std::string& header, char delimiter,
                 const std::string& path, const Checkpoint& checkpoint);

/// What makes one file at `output` of parts that have rows, and all the same header. The first part
/// may take the place of `output`, and so of the first splice.
std::vector<Splice> splices_of(std::span<const OutputPart> parts, const WriteOptions& options,
                               const std::string& output);

void write_splice(const Splice& splice, const WriteFile& output, const Checkpoint& checkpoint);

}  // namespace headrace::cluster
