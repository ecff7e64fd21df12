#include "cluster/parts.h"

#include <algorithm>
#include <cerrno>

#include "storage/file_system.h"

namespace headrace::cluster {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{256} << 10;
/// As the CSV writer has it, so that readers do not take the row for a blank line.
constexpr std::string_view kLoneEmptyCell = "\"\"";
constexpr std::string_view kArrayHead = "[";
constexpr std::string_view kArrayTail = "\n]\n";

/// Cuts the first line of written CSV into its cells, quotes and all. Returns its size, or 0 if it
/// does not end in `text`.
std::size_t cut_line(std::string_view text, char delimiter, std::vector<std::string_view>& cells) {
  cells.clear();
  bool quoted = false;
  for (std::size_t start = 0, i = 0; i < text.size(); ++i) {
    quoted ^= text[i] == '"';
    if (quoted || (text[i] != delimiter && text[i] != '\n')) continue;
    if (i > 0 || text[i] != '\n') cells.push_back(text.substr(start, i - start));
    start = i + 1;
    if (text[i] != '\n') continue;
    if (cells.size() == 1 && cells.front() == kLoneEmptyCell) cells.front() = {};
    return start;
  }
  return 0;
}

std::vector<std::string_view> cells_of(std::string_view line, char delimiter) {
  std::vector<std::string_view> cells;
  cut_line(line, delimiter, cells);
  return cells;
}

void append_line(std::span<const std::string_view> cells, char delimiter, ByteWriter& out) {
  for (const std::string_view& cell : cells) {
    if (&cell != cells.data()) out.append(delimiter);
    out.append(cell);
  }
  if (cells.size() == 1 && cells.front().empty()) out.append(kLoneEmptyCell);
  out.append('\n');
}

}  // namespace

std::string header_line(const ReadFile& part) {
  std::vector<std::string_view> cells;
  for (std::string text(4096, '\0');; text.resize(2 * text.size())) {
    const std::size_t bytes = part.read_at(0, text.data(), text.size());
    const std::size_t size = cut_line({text.data(), bytes}, '\n', cells);
    if (size > 0 || bytes < text.size()) return text.substr(0, size);
  }
}

std::string widest_header(std::span<const OutputPart> parts, char delimiter) {
  if (std::ranges::all_of(parts,
                          [&](const OutputPart& part) { return part.header == parts[0].header; })) {
    return parts[0].header;
  }
  std::vector<std::string_view> names;
  for (const OutputPart& part : parts) {
    for (const std::string_view name : cells_of(part.header, delimiter)) {
      if (!std::ranges::contains(names, name)) names.push_back(name);
    }
  }
  ByteWriter line;
  append_line(names, delimiter, line);
  return std::string(line.view());
}

OutputPart widen(const OutputPart& part, const std::string& header, char delimiter,
                 const std::string& path, const Checkpoint& checkpoint) {
  const std::vector<std::string_view> names = cells_of(header, delimiter);
  std::vector<std::size_t> places;
  for (const std::string_view name : cells_of(part.header, delimiter)) {
    places.push_back(std::ranges::find(names, name) - names.begin());
  }

  const auto narrow = open_file(part.file.path);
  const auto wide = create_file(path, WriteMode::New, part.file.target.path);
  wide->write(header);
  std::vector<std::string_view> cells;
  std::vector<std::string_view> row(names.size());
  Buffer block(kBlockBytes);
  ByteWriter out;
  for (std::uint64_t offset = part.header.size(); offset < part.bytes;) {
    checkpoint();
    const std::size_t bytes = narrow->read_at(offset, block.data(), block.size());
    std::string_view text(block.data(), bytes);
    while (const std::size_t size = cut_line(text, delimiter, cells)) {
      for (std::size_t i = 0; i < std::min(cells.size(), places.size()); ++i)
        row[places[i]] = cells[i];
      append_line(row, delimiter, out);
      text.remove_prefix(size);
    }
    wide->write(out.view());
    out.clear();
    offset += bytes - text.size();
    // A row may be longer than the block.
    if (text.size() == bytes && bytes < block.size()) raise_io_error("read", narrow->name(), EIO);
    if (text.size() == bytes) block = Buffer(2 * block.size());
  }
  wide->flush();
  return {part.sink, {part.file.target, path, part.file.rows}, wide->size(), header};
}

std::vector<Splice> splices_of(std::span<const OutputPart> parts, const WriteOptions& options,
                               const std::string& output) {
  const bool is_array = options.format == Format::Json && !options.json_lines;
  std::vector<Splice> splices;
  std::uint64_t offset = 0;
  for (const OutputPart& part : parts) {
    const bool follows = &part != parts.data();
    if (follows && is_array) splices.push_back({output, offset++, {}, 0, 1, ","});
    const std::uint64_t head = is_array ? kArrayHead.size() : part.header.size();
    const std::uint64_t from = follows ? head : 0;
    const std::uint64_t end =
        part.bytes - (is_array && &part != &parts.back() ? kArrayTail.size() : 0);
    splices.push_back({output, offset, part.file.path, from, end - from});
    offset += end - from;
  }
  return splices;
}

void write_splice(const Splice& splice, const WriteFile& output, const Checkpoint& checkpoint) {
  if (splice.part.empty()) return output.write_at(splice.offset, splice.text);
  output.copy_from(splice.part, splice.from, splice.bytes, splice.offset, checkpoint);
}

}  // namespace headrace::cluster
