// What the allocator keeps for reuse is resident, and what it gives back must be faulted in again.
#pragma once

#include <cstddef>
#include <cstdint>

namespace headrace {

/// Measures the process, which takes a layer that can read files.
using ResidentBytes = std::uint64_t (*)();

/// Lets it keep as much as a process with that limit can afford. Call it before threads start.
void fit_allocator_to(std::uint64_t memory_limit, unsigned threads, ResidentBytes resident_bytes);

/// For an engine inside another program: from now on no setting of the allocator is changed, and a
/// limit counts from what is resident when a run starts.
void share_allocator_with_host();

/// Makes it give back what it keeps, if `bytes` more would bring the process close to its limit.
void make_room_for(std::size_t bytes);

}  // namespace headrace
