// Steps and figures in the author's words, without the columns and steps that are the engine's own.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "plan/plan.h"

namespace headrace {

/// `text` with the engine's own columns named by what they stand for.
std::string plain_words(std::string text);

/// What a step does, a line for each action. None for a step that only keeps the books.
std::vector<std::string> actions_of(const Plan& plan, const Step& step);

/// "1,200".
std::string with_commas(std::uint64_t number);
/// "0.4 ms", "250 ms", "1.25 s".
std::string duration_text(double seconds);

}  // namespace headrace
