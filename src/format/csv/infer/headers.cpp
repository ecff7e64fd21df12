
#include <algorithm>
#include <set>

#include "base/diagnostic.h"
#include "base/strings.h"
#include "format/adaptation.h"
#include "format/csv/infer/start.h"
#include "format/csv/options.h"
#include "format/encoding.h"

namespace headrace::csv {
namespace {

/// Most headers need only a small look, which counts where there are thousands of files.
CsvHeader header_of(const InputFile& file, const ReadOptions& given) {
  constexpr std::size_t kSmallLook = std::size_t{32} << 10;
  constexpr std::ptrdiff_t kEnoughLines = 32;
  const std::unique_ptr<ByteSource> text = decoded(open_bytes(file), given.encoding, file.name);
  for (std::size_t wanted = kSmallLook;; wanted *= 8) {
    const std::string_view start = text->peek(wanted);
    const bool is_all = start.size() < wanted;
    const bool is_last = is_all || wanted >= kMaxRowBytes;
    CsvHeader header = read_csv_header(start, is_all, given);
    const auto lines = std::max(std::ranges::count(start, '\n'), std::ranges::count(start, '\r'));
    if (is_last || (!header.options.columns.empty() && lines >= kEnoughLines)) return header;
  }
}

[[noreturn]] void raise_doubtful_title(const InputFile& file, std::uint64_t lines) {
  Diagnostic::error("E524",
                    formatted("the first lines of {} may be a title, or its header and rows",
                              printable(file.name)))
      .help(formatted("set `skip_rows` to {} if the header is on line {}, or to 0 if it is first",
                      lines, lines + 1))
      .exits(ExitCode::Io)
      .raise();
}

[[noreturn]] void raise_unlike(const InputFile& first, const InputFile& file) {
  Diagnostic::error(
      "E525", formatted("{} and {} start differently, and their columns cannot be matched by name",
                        printable(first.name), printable(file.name)))
      .note("columns are read by position where a header is absent, lacks a name or repeats one")
      .help("scan them apart, or declare the columns with `schema=`")
      .exits(ExitCode::Io)
      .raise();
}

bool reads_alike(const ReadOptions& a, const ReadOptions& b) {
  const auto name = [](const ColumnSpec& column) { return column.name.text; };
  const auto start = [](const csv::SourceOptions& options) {
    return std::tie(options.has_header, options.skip_rows, options.delimiter);
  };
  return start(csv::own(a)) == start(csv::own(b)) &&
         std::ranges::equal(a.columns, b.columns, {}, name, name);
}

/// Names match as the reader matches them: exactly, or else loosely. Returns whether any is new.
bool add_columns(const std::vector<ColumnSpec>& header, std::vector<ColumnSpec>& columns) {
  std::set<std::string> written;
  for (const ColumnSpec& column : header) written.insert(column.name.text);
  std::set<std::string> known;
  std::set<std::string> unmatched;
  for (const ColumnSpec& column : columns) {
    known.insert(column.name.text);
    if (!written.contains(column.name.text)) unmatched.insert(loose_name(column.name.text));
  }
  const std::size_t before = columns.size();
  for (const ColumnSpec& column : header) {
    if (!known.contains(column.name.text) && !unmatched.contains(loose_name(column.name.text)))
      columns.push_back(column);
  }
  return columns.size() > before;
}

}  // namespace

CsvHeaders read_csv_headers(std::span<const InputFile> files, const ReadOptions& given) {
  CsvHeaders all{given, std::vector<bool>(files.size())};
  const InputFile* first = nullptr;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const auto [own, doubtful_lines] = header_of(files[i], given);
    if (own.columns.empty()) continue;
    if (doubtful_lines) raise_doubtful_title(files[i], *doubtful_lines);
    if (first == nullptr) {
      first = &files[i];
      all.options = own;
      continue;
    }
    const csv::SourceOptions& written = csv::own(given);
    const csv::SourceOptions& here = csv::own(own);
    csv::SourceOptions& common = csv::own(all.options);
    const bool skips_header = written.has_header && !(here.has_header && common.has_header);
    if (skips_header && !reads_alike(own, all.options)) raise_unlike(*first, files[i]);
    if (here.delimiter != common.delimiter && !written.has_header) raise_unlike(*first, files[i]);
    // Where files differ, the reader finds each one's header by its names.
    if (here.skip_rows != common.skip_rows) common.skip_rows = written.skip_rows;
    if (here.delimiter != common.delimiter) common.delimiter = written.delimiter;
    all.adds_columns[i] = add_columns(own.columns, all.options.columns);
  }
  return all;
}

}  // namespace headrace::csv
