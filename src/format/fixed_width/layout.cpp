#include "format/fixed_width/layout.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/utf8.h"
#include "format/adaptation.h"
#include "format/encoding.h"
#include "format/fixed_width/format.h"
#include "format/footer.h"

namespace headrace::fixed_width {
namespace {

std::optional<std::array<char, 256>> ascii_table(const std::string& encoding) {
  Transcoder decoder = Transcoder::from(encoding);
  std::array<char, 256> table{};
  bool is_identity = true;
  ByteWriter text;
  for (std::size_t code = 0; code < table.size(); ++code) {
    const auto byte = static_cast<char>(code);
    text.clear();
    const bool is_known = decoder.convert({&byte, 1}, text);
    table[code] = is_known && text.size() == 1 ? text.view().front() : kBeyondAscii;
    // EBCDIC's own line end.
    if (is_known && code < 0x80 && text.view() == "\u0085") table[code] = '\n';
    is_identity = is_identity && table[code] == (code < 0x80 ? byte : kBeyondAscii);
  }
  return is_identity ? std::nullopt : std::optional(table);
}

/// Text whose widths count characters is decoded as a whole. So is UTF-16, where they always do.
void settle_encoding(std::unique_ptr<ByteSource>& bytes, const ReadOptions& options,
                     Layout& layout) {
  const std::string marked(marked_encoding(bytes->peek(kFirstLook)));
  const std::string encoding = iconv_name(marked.empty() ? options.encoding : marked);
  const bool is_wide =
      leaves_byte_order_open(encoding) || (!encoding.empty() && unit_bytes(encoding) > 1);
  layout.counts_characters = is_wide || own(options).width_unit == WidthUnit::Characters;
  layout.doubts_unit = encoding.empty() && !own(options).width_unit;
  if (encoding.empty() || layout.counts_characters) {
    bytes = decoded(std::move(bytes), options.encoding, layout.file_name);
  } else {
    layout.encoding = encoding;
    layout.ascii = ascii_table(encoding);
  }
}

/// The first byte that is a line feed, or if there is none a CR.
std::optional<char> line_end_in(std::string_view start, const Layout& layout) {
  for (const char wanted : {'\n', '\r'}) {
    const auto found =
        std::ranges::find(start, wanted, [&](char byte) { return layout.ascii_of(byte); });
    if (found != start.end()) return *found;
  }
  return std::nullopt;
}

std::string_view without_last_ends(std::string_view text, const Layout& layout) {
  while (!text.empty() && std::string_view("\r\n\x1A").contains(layout.ascii_of(text.back())))
    text.remove_suffix(1);
  return text;
}

std::size_t length_of(std::string_view text, const Layout& layout) {
  return layout.counts_characters ? count_characters(text) : text.size();
}

/// One long line would be read as one record with a tail, and all other rows be lost.
void check_has_lines(std::string_view start, const SourceOptions& options, const Layout& layout) {
  start = without_last_ends(start, layout);
  const std::size_t length = options.record_length.value_or(layout.extent);
  if (line_end_in(start, layout) || length_of(start, layout) < 2 * length) return;
  const bool has_more = std::ranges::any_of(
      start.substr(length), [&](char byte) { return layout.ascii_of(byte) != ' '; });
  if (!has_more) return;
  file_error(layout.file_name, "has no line end after its first record", "E664")
      .help(
          "if its records follow each other directly, set `line_separator: none` in the Source's "
          "`options`")
      .help(
          "if it is one long record, set `record_length`; if it is in EBCDIC, set `encoding`, such "
          "as `cp037`")
      .raise();
}

void check_has_no_lines(std::string_view start, const Layout& layout) {
  start = without_last_ends(start, layout);
  const std::size_t length = *layout.record_length;
  const std::size_t end = layout.counts_characters ? after_characters(start, length) : length;
  if (end >= start.size() || !std::string_view("\r\n").contains(layout.ascii_of(start[end])))
    return;
  file_error(layout.file_name, "has a line end after its first record", "E664")
      .help("remove `line_separator: none`, or count the line end in `record_length`")
      .raise();
}

void skip_record(ByteSource& bytes, const Layout& layout) {
  if (!layout.line_end) {
    const std::size_t length = *layout.record_length;
    return bytes.skip(layout.counts_characters ? after_characters(bytes.peek(4 * length), length)
                                               : bytes.peek(length).size());
  }
  while (true) {
    const std::string_view text = bytes.peek(kFirstLook);
    const std::size_t end = text.find(*layout.line_end);
    bytes.skip(end == std::string_view::npos ? text.size() : end + 1);
    if (text.empty() || end != std::string_view::npos) return;
  }
}

/// Lines beyond ASCII have no say, as their length depends on what is counted.
void measure_lines(std::string_view start, Layout& layout) {
  std::map<std::size_t, std::size_t> counts;
  for (const auto letters :
       std::views::split(start.substr(0, start.rfind(*layout.line_end) + 1), *layout.line_end)) {
    const std::string_view line = without_last_ends(std::string_view(letters), layout);
    if (!line.empty() && !line.contains('\r') && (!layout.doubts_unit || is_ascii(line)))
      ++counts[length_of(line, layout)];
  }
  const auto most =
      std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; });
  layout.usual_length = most != counts.end() ? most->first : layout.extent;
  layout.is_uniform = counts.size() == 1;
}

FooterFinder footer_finder(std::uint64_t count, const Layout& layout) {
  if (layout.line_end) return last_lines(count, *layout.line_end);
  return [count, layout](std::string_view text) {
    std::size_t at = without_last_ends(text, layout).size();
    for (std::uint64_t left = count * *layout.record_length; left > 0 && at > 0;)
      left -= continues_character(text[--at]) && layout.counts_characters ? 0 : 1;
    return at;
  };
}

}  // namespace

std::size_t after_characters(std::string_view text, std::size_t count) {
  std::size_t at = 0;
  for (; at < text.size(); ++at) {
    if (!continues_character(text[at]) && count-- == 0) break;
  }
  return at;
}

Layout read_layout(std::unique_ptr<ByteSource>& bytes, const InputFile& file,
                   const ReadRequest& request) {
  const ReadOptions& options = request.options;
  Layout layout{{file, request}};
  for (std::size_t i = 0; i < options.columns.size(); ++i) {
    const FixedField& field = *options.columns[i].field;
    layout.declared[i].cell = i;
    layout.fields.push_back(field);
    layout.extent = std::max(layout.extent, field.end());
  }
  layout.width = layout.fields.size();
  layout.key_cells.resize(request.folder_keys.size());
  layout.record_length = own(options).record_length;
  settle_encoding(bytes, options, layout);

  const std::size_t look = std::max<std::size_t>(std::size_t{64} << 10,
                                                 12 * layout.record_length.value_or(layout.extent));
  if (own(options).line_separator == LineSeparator::None) {
    layout.record_length = layout.record_length.value_or(std::max<std::size_t>(layout.extent, 1));
    layout.usual_length = *layout.record_length;
    check_has_no_lines(bytes->peek(look), layout);
  } else {
    if (!options.skip_rows) check_has_lines(bytes->peek(look), own(options), layout);
    constexpr char kEbcdicLineFeed = '\x25';
    layout.line_end = line_end_in(bytes->peek(look), layout)
                          .value_or(layout.ascii_of('\n') == '\n' ? '\n' : kEbcdicLineFeed);
  }
  for (std::uint64_t left = options.skip_rows.value_or(0); left > 0 && !bytes->peek(1).empty();
       --left)
    skip_record(*bytes, layout);
  if (options.skip_footer > 0)
    bytes = without_footer(std::move(bytes), footer_finder(options.skip_footer, layout), file.name);
  if (layout.line_end) measure_lines(bytes->peek(look), layout);
  return layout;
}

}  // namespace headrace::fixed_width
