// Outputs that are written into and cannot be replaced: standard output, pipes and devices.
#pragma once

#include "storage/output_transaction.h"

namespace headrace {

/// What `path: "-"` stands for in a Sink.
inline constexpr std::string_view kStandardOutput = "/dev/stdout";
inline constexpr std::string_view kNullDevice = "/dev/null";

/// Stages in a file that is never published: a scratch file, or the null device.
std::unique_ptr<StagedFile> stage_in(std::shared_ptr<const WriteFile> file);
/// Writes all of `file` into the stream at `path`, and waits for a named pipe's reader.
void copy_into_stream(const ReadFile& file, const std::string& path,
                      const std::atomic<bool>* interrupted);

/// Sends its bytes to standard output at once. Once the reader has gone it drops them, or if it
/// `ends_run`, raises an Error with ExitCode::Ok.
std::unique_ptr<StagedFile> stage_standard_output(bool ends_run,
                                                  const std::atomic<bool>* interrupted);

}  // namespace headrace
