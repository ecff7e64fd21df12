// What every fuzz target defines.
#pragma once

#include <string_view>

namespace headrace::fuzz {

/// Must return for any input. A refusal is fine; a crash, a leak or a hang is not.
void try_input(std::string_view input);

}  // namespace headrace::fuzz
