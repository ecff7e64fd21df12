#pragma once

#include <cstdint>

#include "format/infer/infer.h"

namespace headrace::infer {

/// All but the trial. `encoding` is the one that the file's first bytes show.
Inference infer_csv(const InputFile& file, Encoding encoding, std::uint64_t most_rows);

/// See `infer_columns`.
ReadOptions csv_columns(std::span<const InputFile> files, const ReadOptions& given,
                        std::uint64_t most_rows);

}  // namespace headrace::infer
