#pragma once

#include <cstdint>

namespace headrace {

/// No run can start in less: the program, one worker's buffers, and some room for rows.
inline constexpr std::uint64_t kLeastMemoryLimit = std::uint64_t{24} << 20;

}  // namespace headrace
