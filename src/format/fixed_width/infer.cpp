// For `init`: fields are taken to be parted by the places that are blank in every line.
#include <algorithm>
#include <ranges>
#include <set>

#include "base/paths.h"
#include "base/utf8.h"
#include "format/adaptation.h"
#include "format/encoding.h"
#include "format/fixed_width/format.h"
#include "format/fixed_width/layout.h"
#include "format/infer/table_types.h"

namespace headrace::fixed_width {
namespace {

using Lines = std::vector<std::string_view>;

/// Blank ones too. Unless the text `is_all`, its last line is left out.
Lines lines_of(std::string_view text, bool is_all) {
  Lines lines;
  for (const auto letters :
       std::views::split(is_all ? text : text.substr(0, text.rfind('\n') + 1), '\n')) {
    const std::string_view line(letters);
    lines.push_back(line.substr(0, line.find_last_not_of("\r\x1A") + 1));
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

/// One byte for each place of the line: a space, or an `x`.
std::string marks_of(std::string_view line, bool counts_characters) {
  std::string marks;
  for (const char byte : line) {
    if (!counts_characters || !continues_character(byte)) marks += byte == ' ' ? ' ' : 'x';
  }
  return marks;
}

/// Each field goes on to the next, unless its values end at one place and start at several.
std::vector<FixedField> fields_in(const Lines& lines, bool counts_characters) {
  std::vector<std::string> marks;
  std::string used;
  std::size_t longest = 0;
  for (const std::string_view line : lines) {
    const std::string& own = marks.emplace_back(marks_of(line, counts_characters));
    longest = std::max(longest, own.size());
    used.resize(longest + 1, ' ');
    for (std::size_t at = 0; at < own.size(); ++at) used[at] = std::max(used[at], own[at]);
  }
  const auto count_using = [&](std::size_t at) {
    return std::ranges::count_if(
        marks, [at](const std::string& own) { return at < own.size() && own[at] != ' '; });
  };
  std::vector<FixedField> fields;
  for (std::size_t start = used.find('x'); start != std::string::npos;
       start = used.find('x', used.find(' ', start))) {
    const std::size_t end = used.find(' ', start);
    FixedField field{.start = fields.empty() ? 0 : start,
                     .is_right_justified = count_using(end - 1) > count_using(start)};
    if (!fields.empty() && fields.back().is_right_justified) field.start = fields.back().end();
    if (!fields.empty()) fields.back().width = field.start - fields.back().start;
    field.width = end - field.start;
    fields.push_back(field);
  }
  if (!fields.empty() && !fields.back().is_right_justified)
    fields.back().width = longest - fields.back().start;
  return fields;
}

std::string_view cell_of(std::string_view line, const FixedField& field, bool counts_characters) {
  if (!counts_characters)
    return trimmed(line.substr(std::min(field.start, line.size()), field.width));
  line.remove_prefix(after_characters(line, field.start));
  return trimmed(line.substr(0, after_characters(line, field.width)));
}

bool starts_with_digit(std::string_view cell) { return cell.find_first_of("0123456789") <= 1; }

/// Distinct words, one of them above a number or a date.
bool is_header(const Lines& lines, std::span<const FixedField> fields, bool counts_characters) {
  std::set<std::string_view> names;
  bool is_above_figure = false;
  for (const FixedField& field : fields) {
    const std::string_view name = cell_of(lines.front(), field, counts_characters);
    if (name.empty() || starts_with_digit(name) || !names.insert(name).second) return false;
    is_above_figure |= starts_with_digit(cell_of(lines.back(), field, counts_characters));
  }
  return is_above_figure;
}

bool have_one_length(const Lines& lines, bool counts_characters) {
  const auto length = [&](std::string_view line) {
    return counts_characters ? count_characters(line) : line.size();
  };
  return std::ranges::all_of(
      lines, [&](std::string_view line) { return length(line) == length(lines.front()); });
}

}  // namespace

bool FixedWidthFormat::recognises(std::string_view start, std::string_view file) const {
  constexpr std::size_t kLeastLines = 3;
  const std::string ending = lower_case(extension_of(file));
  if (ending.starts_with(extensions.front().ending)) return true;
  const Lines lines = lines_of(start, start.size() < kFirstLook);
  const auto is_delimiter = [&](char mark) {
    return std::ranges::all_of(lines,
                               [mark](std::string_view line) { return line.contains(mark); });
  };
  return !ending.contains("sv") && lines.size() >= kLeastLines && start.contains("  ") &&
         std::ranges::none_of(std::string_view(",;\t|"), is_delimiter) &&
         (have_one_length(lines, false) || have_one_length(lines, true)) &&
         fields_in(lines, !have_one_length(lines, false)).size() > 1;
}

ReadOptions FixedWidthFormat::infer_columns(std::span<const InputFile> files,
                                            const ReadOptions& /*given*/,
                                            std::uint64_t /*max_rows*/) const {
  file_error(files.front().name, "is a fixed-width file, which does not say where its fields are",
             "E663")
      .help("give each column's `width` in `schema`; `headrace init` suggests them")
      .raise();
}

infer::Inference FixedWidthFormat::infer_reading(const InputFile& file, const ReadOptions& given,
                                                 std::uint64_t max_rows) const {
  constexpr std::size_t kWindow = std::size_t{4} << 20;
  const std::unique_ptr<ByteSource> text = decoded(open_bytes(file), given.encoding, file.name);
  const std::string_view start = text->peek(kWindow);
  Lines lines = lines_of(start, start.size() < kWindow);
  infer::Inference found{.options = given};
  if (lines.empty()) return found;
  const bool was_decoded =
      !given.encoding.empty() || marked_encoding(open_bytes(file)->peek(kFirstLook)).contains("16");
  const bool counts_characters =
      !is_ascii(start) && (was_decoded || !have_one_length(lines, false));
  if (counts_characters)
    found.options.format.edit<SourceOptions>().width_unit = WidthUnit::Characters;

  const bool has_rule = lines.size() > 2 && !lines[1].empty() &&
                        lines[1].find_first_not_of("-= ") == std::string_view::npos;
  if (has_rule) lines.erase(lines.begin() + 1);
  const std::vector<FixedField> fields = fields_in(lines, counts_characters);
  const bool has_names = is_header(lines, fields, counts_characters);
  if (has_names || has_rule) found.options.skip_rows = has_rule ? 2 : 1;
  for (const FixedField& field : fields) {
    const std::string name = has_names
                                 ? std::string(cell_of(lines.front(), field, counts_characters))
                                 : formatted("col_{}", found.options.columns.size());
    found.options.columns.push_back(
        {.name = {with_bad_bytes_escaped(name)}, .type = {Kind::String}, .field = field});
  }
  if (!fields.empty()) infer::find_types(file, max_rows, found);
  found.notes.emplace_back(
      "Fields are taken to be parted where all lines have a space. Check them against the file's "
      "description: two that touch are taken for one, and one may be taken for two.");
  found.written_options = infer::changed_options({.format = *this}, found.options);
  return found;
}

}  // namespace headrace::fixed_width
