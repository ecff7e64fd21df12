#include "plan/explain/page.h"

#include <algorithm>

#include "base/strings.h"

namespace headrace {

void Page::heading(std::string_view title) {
  if (!text_.empty()) text_ += '\n';
  paragraph(0, title);
}

void Page::wrap(std::size_t indent, std::size_t hang, std::string_view raw) {
  // Counted in bytes, as no character takes more columns than it has bytes.
  constexpr std::size_t kWidth = 100;
  const std::string safe = printable(raw, std::string::npos);
  std::string_view rest = safe;
  for (std::size_t margin = indent; !rest.empty(); margin = indent + hang) {
    std::size_t end = std::min(rest.size(), kWidth - margin);
    if (end < rest.size()) {
      const std::size_t space = rest.rfind(' ', end);
      if (space != std::string_view::npos && space > 0) end = space;
      while ((rest[end] & 0xC0) == 0x80) --end;
    }
    text_.append(margin, ' ').append(rest.substr(0, end)) += '\n';
    rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(' ', end)));
  }
}

}  // namespace headrace
