#pragma once

#include <cstdint>

#include "format/infer/infer.h"

namespace headrace::infer {

/// All but the trial. Strings may become dates, but never numbers.
Inference infer_json(const InputFile& file, const ReadOptions& given, std::uint64_t most_rows);

/// See `infer_columns`.
ReadOptions json_columns(std::span<const InputFile> files, const ReadOptions& given,
                         std::uint64_t most_rows);

}  // namespace headrace::infer
