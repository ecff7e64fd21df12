#include "cluster/parts.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "exec/sink/file_system.h"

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

std::string header_line(const File& part) {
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

  const File narrow = File::open_for_reading(part.file.path);
  const File wide = file_system::create(path, part.file.target.path);
  wide.write(header);
  std::vector<std::string_view> cells;
  std::vector<std::string_view> row(names.size());
  Buffer block(kBlockBytes);
  ByteWriter out;
  for (std::uint64_t offset = part.header.size(); offset < part.bytes;) {
    checkpoint();
    const std::size_t bytes = narrow.read_at(offset, block.data(), block.size());
    std::string_view text(block.data(), bytes);
    while (const std::size_t size = cut_line(text, delimiter, cells)) {
      for (std::size_t i = 0; i < std::min(cells.size(), places.size()); ++i)
        row[places[i]] = cells[i];
      append_line(row, delimiter, out);
      text.remove_prefix(size);
    }
    wide.write(out.view());
    out.clear();
    offset += bytes - text.size();
    // A row may be longer than the block.
    if (text.size() == bytes && bytes < block.size()) raise_io_error("read", narrow.name(), EIO);
    if (text.size() == bytes) block = Buffer(2 * block.size());
  }
  file_system::flush(wide);
  return {part.sink, {part.file.target, path, part.file.rows}, wide.size(), header};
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

void write_splice(const Splice& splice, const File& output, const Checkpoint& checkpoint) {
  if (splice.part.empty()) return output.write_at(splice.offset, splice.text);
  constexpr std::uint64_t kStepBytes = std::uint64_t{8} << 20;
  const File part = File::open_for_reading(splice.part);
  const Buffer block(kBlockBytes);
  bool system_copies = true;
  for (std::uint64_t done = 0; done < splice.bytes;) {
    checkpoint();
    auto from = static_cast<off_t>(splice.from + done);
    auto to = static_cast<off_t>(splice.offset + done);
    if (system_copies) {
      const ssize_t copied = ::copy_file_range(part.descriptor(), &from, output.descriptor(), &to,
                                               std::min(splice.bytes - done, kStepBytes), 0);
      // If that was a real fault, reading or writing reports it.
      system_copies = copied > 0;
      done += std::max<ssize_t>(copied, 0);
      file_system::start_write_back(output);
      continue;
    }
    const std::size_t bytes =
        part.read_at(from, block.data(), std::min(splice.bytes - done, block.size()));
    if (bytes == 0) raise_io_error("read", part.name(), EIO);
    output.write_at(to, {block.data(), bytes});
    done += bytes;
  }
}

}  // namespace headrace::cluster
