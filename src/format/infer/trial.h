// Reading a file as a run would, on one thread.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "format/infer/infer.h"
#include "format/reader.h"

namespace headrace::infer {

/// Takes a block's columns, and the rows in them that did not fail.
using OnRows = std::function<void(RowBlock&, std::span<const Column>, Rows)>;

/// Leaves the trial's `order` empty.
Trial read_rows(const InputFile& file, const ReadOptions& options, std::uint64_t most_rows,
                const OnRows& on_rows);

Trial try_reading(const InputFile& file, const ReadOptions& options, std::uint64_t most_rows);

}  // namespace headrace::infer
