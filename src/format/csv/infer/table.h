#pragma once

#include <cstdint>
#include <string>

#include "format/infer/infer.h"

namespace headrace::infer {

/// All but the trial.
Inference infer_csv(const InputFile& file, const ReadOptions& given, std::uint64_t most_rows);

/// See `infer_columns`.
ReadOptions csv_columns(std::span<const InputFile> files, const ReadOptions& given,
                        std::uint64_t most_rows);

}  // namespace headrace::infer
