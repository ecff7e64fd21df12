// Tuning the C allocator to the memory limit. What it keeps for reuse counts as resident, and what
// it gives back must be faulted in again.
#pragma once

#include <cstddef>
#include <cstdint>

namespace headrace {

/// Measures the process. The caller supplies it, as this layer cannot read files.
using ResidentBytes = std::uint64_t (*)();

/// Lets the allocator keep as much as that limit can afford. Call it before threads start.
void fit_allocator_to(std::uint64_t memory_limit, unsigned threads, ResidentBytes resident_bytes);

/// For an engine inside another program: from now on no setting of the allocator is changed, and a
/// limit counts from what is resident when a run starts.
void share_allocator_with_host();

/// Returns free memory to the system, if `bytes` more would bring the process close to its limit.
void make_room_for(std::size_t bytes);

}  // namespace headrace
