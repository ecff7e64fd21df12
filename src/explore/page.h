// The page: one HTML file that holds its script and its style. web/build.js makes it.
#pragma once

#include <string>
#include <string_view>

namespace headrace::explore {

/// Raises, saying how to add the page, if this build has none. `needed_by` starts that message.
void require_page(std::string_view needed_by);

/// The page, with the JSON that it starts from. That must hold no `<`.
std::string page_with(std::string_view json);

}  // namespace headrace::explore
