#include "explore/page.h"

#include "base/diagnostic.h"

namespace headrace::explore {
namespace {

constexpr char kPage[] =
#include "page.inc"
    ;
constexpr std::string_view kPlaceOfData = "@DATA@";

}  // namespace

void require_page(std::string_view needed_by) {
  if (kPage[0] != '\0') return;
  Diagnostic::error("E413", formatted("{} needs the page, and this build has none", needed_by))
      .note("the page is made with Node.js when Headrace is built; all else works without it")
      .help("in a checkout, run `./dev build`, which installs Node.js and adds the page")
      .help("with CMake alone, put Node.js on PATH and configure with `-DHEADRACE_BUILD_PAGE=ON`")
      .raise();
}

std::string page_with(std::string_view json) {
  HEADRACE_CHECK(!json.contains('<'));
  std::string page(kPage, sizeof kPage - 1);
  return page.replace(page.find(kPlaceOfData), kPlaceOfData.size(), json);
}

}  // namespace headrace::explore
