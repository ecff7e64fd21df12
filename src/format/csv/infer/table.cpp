#include <algorithm>

#include "base/diagnostic.h"
#include "base/strings.h"
#include "format/adaptation.h"
#include "format/csv/format.h"
#include "format/csv/infer/start.h"
#include "format/csv/options.h"
#include "format/csv/preamble.h"
#include "format/encoding.h"
#include "format/footer.h"
#include "format/infer/table_types.h"
#include "storage/stores.h"

namespace headrace::csv {
namespace {

/// Most headers need only a small look, which counts where there are thousands of files.
CsvHeader header_of(const InputFile& file, const ReadOptions& given) {
  constexpr std::size_t kSmallLook = std::size_t{32} << 10;
  constexpr std::ptrdiff_t kEnoughLines = 32;
  std::unique_ptr<ByteSource> text = decoded(open_bytes(file), given.encoding, file.name);
  if (given.skip_footer > 0)
    text = without_footer(std::move(text), last_lines(given.skip_footer), file.name);
  text = with_short_delimiter(std::move(text), own(given), {});
  for (std::size_t wanted = kSmallLook;; wanted *= 8) {
    const std::string_view start = text->peek(wanted);
    const bool is_all = start.size() < wanted;
    const bool is_last = is_all || wanted >= kMaxRowBytes;
    CsvHeader header = read_csv_header(start, is_all, given);
    const auto lines = std::max(std::ranges::count(start, '\n'), std::ranges::count(start, '\r'));
    if (is_last || (!header.options.columns.empty() && lines >= kEnoughLines)) return header;
  }
}

constexpr std::size_t kCsvWindow = std::size_t{1} << 20;

void settle_point(ReadOptions& options) {
  // A run then need not look for a number that shows it.
  const auto has_fraction = [](const ColumnSpec& column) {
    return column.type.kind == Kind::Float || column.type.kind == Kind::Decimal;
  };
  if (own(options).delimiter == ';' && options.format->may_doubt_point(options, {}) &&
      std::ranges::any_of(options.columns, has_fraction)) {
    options.decimal_separator = '.';
  }
}

/// `given` is as for `infer_columns`. Raises if a file's first lines may be either a title or rows,
/// or if no one set of options reads all files.
Headers read_csv_headers(std::span<const InputFile> files, const ReadOptions& given) {
  Headers all{given, std::vector<bool>(files.size())};
  const InputFile* first = nullptr;
  FilesAhead ahead(files.size(), [&](std::size_t i) { return first_look(files[i], false); });
  for (std::size_t i = 0; i < files.size(); ++i) {
    ahead.reach(i);
    const auto [own, doubtful_lines] = header_of(files[i], given);
    if (own.columns.empty()) continue;
    if (doubtful_lines) raise_doubtful_title(files[i], *doubtful_lines);
    if (first == nullptr) {
      first = &files[i];
      all.options = own;
      continue;
    }
    all.adds_columns[i] = add_header(given, own, *first, files[i], all.options);
    std::optional<char>& delimiter = csv::own(all.options).delimiter;
    if (csv::own(own).delimiter == delimiter) continue;
    if (!all.options.has_header) raise_unlike(*first, files[i]);
    delimiter = csv::own(given).delimiter;
  }
  return all;
}

}  // namespace

ReadOptions CsvFormat::infer_columns(std::span<const InputFile> files, const ReadOptions& given,
                                     std::uint64_t max_rows) const {
  const Headers headers = read_csv_headers(files, given);
  return find_types(files, headers, max_rows, own(headers.options).likely_delimiter());
}

Inference CsvFormat::infer_reading(const InputFile& file, const ReadOptions& given,
                                   std::uint64_t max_rows) const {
  const std::unique_ptr<ByteSource> text = decoded(open_bytes(file), given.encoding, file.name);
  const std::string_view start = text->peek(kCsvWindow);
  Inference found = read_csv_start(start, start.size() < kCsvWindow);
  found.options.encoding = given.encoding;
  if (!found.options.columns.empty())
    find_types(file, max_rows, found, own(found.options).likely_delimiter());
  settle_point(found.options);
  ReadOptions implied{.format = format()};
  if (file.name.ends_with(".csv")) own(implied).delimiter = ',';
  found.written_options = changed_options(implied, found.options);
  return found;
}

}  // namespace headrace::csv
