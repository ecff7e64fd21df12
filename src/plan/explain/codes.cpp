#include "plan/explain/codes.h"

#include <algorithm>
#include <cctype>
#include <vector>

#include "base/diagnostic.h"
#include "plan/explain/page.h"

namespace headrace {
namespace {

std::string entry_text(const CodeEntry& entry) {
  Page page;
  page.heading(formatted("{}: {}", entry.code, entry.title));
  page.block(2, entry.meaning);
  page.heading("Example");
  for (std::string_view rest = entry.example; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    page.block(2, line);
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
  }
  page.heading("Fix");
  page.block(2, entry.fix);
  return page.take();
}

}  // namespace

std::string explain_code(std::string_view code) {
  std::string wanted(code);
  std::ranges::transform(wanted, wanted.begin(), [](unsigned char c) { return std::toupper(c); });
  std::vector<std::string> known;
  for (const CodeEntry& entry : code_catalogue()) {
    if (entry.code == wanted) return entry_text(entry);
    known.emplace_back(entry.code);
  }
  Diagnostic::error("", formatted("Headrace raises no diagnostic `{}`", printable(code)))
      .note(formatted("its codes are {}", join(known)))
      .raise();
}

}  // namespace headrace
