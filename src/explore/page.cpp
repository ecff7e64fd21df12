#include "explore/page.h"

#include <algorithm>
#include <array>

#include "base/diagnostic.h"
#include "base/strings.h"

namespace headrace::explore {
namespace {

constexpr char kPage[] =
#include "page.inc"
    ;
constexpr std::string_view kPlaceOfData = "@DATA@";

constexpr std::array kFields = {"department", "day", "region"};
constexpr std::array kDepartments = {"books", "garden", "music", "toys"};
constexpr std::array kRegions = {"east", "north", "west"};
constexpr int kDays = 5;
constexpr int kStores = 3;
/// Each store sells once for each department, day and region.
constexpr int kSales = kDepartments.size() * kDays * kRegions.size() * kStores;

constexpr std::string_view kDepartmentsFile =
    "department,since,until\n"
    "books,2024-01-01,2025-01-01\n"
    "garden,2024-01-01,2025-01-01\n"
    "music,2024-01-01,2025-01-01\n"
    "toys,2024-01-01,2025-01-01\n";

constexpr std::string_view kComposition = R"(_compose:
  name: {0}
  inputs:
    rows:
      schema: [{{ name: {1}, type: {2} }}]
  outputs: {{ out: body }}
nodes:
  - type: transform
    name: body
    input: rows
    config:
      cxl: {3}
)";

struct Sale {
  std::array<std::string, kFields.size()> keys;
  int store = 0;
  int amount = 0;
};

/// In no order by any field.
std::vector<Sale> shuffled_sales() {
  // It has no factor in common with the count, so each sale comes once.
  constexpr int kStride = 77;
  std::vector<Sale> sales;
  for (int i = 0; i < kSales; ++i) {
    const int sale = i * kStride % kSales;
    const int cell = sale / kStores;
    sales.push_back(
        {{kDepartments[cell % kDepartments.size()], formatted("2024-03-{:02}", 4 + (cell % kDays)),
          kRegions[cell % kRegions.size()]},
         (sale % kStores) + 1,
         4 + ((sale * sale + 11 * sale) % 59)});
  }
  return sales;
}

/// Store 0 stands for all of them.
std::string csv_of(const std::vector<Sale>& sales, int store) {
  std::string text = "department,day,region,amount\n";
  for (const Sale& sale : sales) {
    if (store == 0 || sale.store == store)
      text += formatted("{},{}\n", join(sale.keys, ","), sale.amount);
  }
  return text;
}

void add_folder(std::string_view name, const std::vector<Sale>& sales,
                std::vector<SampleFile>& files) {
  files.push_back({formatted("data/{}/sales.csv", name), csv_of(sales, 0)});
  for (int store = 1; store <= kStores; ++store)
    files.push_back({formatted("data/{}/store-{}.csv", name, store), csv_of(sales, store)});
}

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

std::vector<SampleFile> sample_files() {
  std::vector<SampleFile> files = {
      {"data/departments.csv", std::string(kDepartmentsFile)},
      {"parts/large.comp.yaml",
       formatted(kComposition, "large", "amount", "int", "filter amount >= 10")},
      {"parts/upper.comp.yaml", formatted(kComposition, "upper", "department", "string",
                                          "emit department = department.upper()")}};
  std::vector<Sale> sales = shuffled_sales();
  add_folder("shuffled", sales, files);
  std::array<std::size_t, kFields.size()> by = {0, 1, 2};
  do {
    std::ranges::stable_sort(sales, {}, [&](const Sale& sale) {
      return std::tie(sale.keys[by[0]], sale.keys[by[1]], sale.keys[by[2]]);
    });
    add_folder(formatted("{}-{}-{}", kFields[by[0]], kFields[by[1]], kFields[by[2]]), sales, files);
  } while (std::ranges::next_permutation(by).found);
  return files;
}

}  // namespace headrace::explore
