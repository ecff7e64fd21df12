// Inferring the columns of XML files from their first records.
#include <algorithm>
#include <map>

#include "format/infer/cell_types.h"
#include "format/key_paths.h"
#include "format/xml/format.h"
#include "format/xml/leaves.h"
#include "format/xml/outline.h"

namespace headrace::xml {
namespace {

/// The flattened names of the rows so far, by first appearance.
class Fields {
 public:
  std::uint64_t rows() const { return rows_; }

  void add_file(const InputFile& file, const ReadOptions& options, std::uint64_t max_rows) {
    constexpr std::size_t kWindow = std::size_t{64} << 10;
    const ReadRequest request{.options = options};
    const json::Layout layout(file, request);
    const std::unique_ptr<ByteSource> text = format().text_of(open_bytes(file), options, file);
    RecordParser parser(file, request, options.record_path);
    for (bool is_last = false; !is_last && rows_ < max_rows;) {
      PendingChunk pending = text->next_chunk(kWindow, /*headroom=*/0);
      is_last = pending.last;
      parser.parse(pending.load().text(), is_last);
      if (is_last) parser.check_found();
      const Records records = parser.take();
      json::RowBudget unlimited(~std::uint64_t{0}, nullptr);
      json::Keys keys(layout, unlimited);
      TextArena arena;
      Flattener flattener(records, layout, keys, arena);
      for (const Records::Start& record : records.starts) {
        if (rows_ < max_rows)
          flattener.for_each_row(record, [&](std::span<Leaf> leaves) { add_row(leaves, options); });
      }
    }
  }

  /// Adds a String column for each name, and returns what their values show.
  std::vector<infer::CellEvidence> add_columns(ReadOptions& options) const {
    std::vector<infer::CellEvidence> evidence;
    for (const Field& field : fields_) {
      // An element that was empty here may hold others elsewhere.
      const auto below = places_.lower_bound(field.column.name.text + '.');
      const bool is_container =
          below != places_.end() && below->first.starts_with(field.column.name.text + '.');
      if (is_container && !field.evidence.has_values) continue;
      options.columns.push_back(field.column);
      evidence.push_back(field.evidence);
      evidence.back().has_empty |= field.rows < rows_ && !field.column.multiple;
    }
    return evidence;
  }

 private:
  struct Field {
    ColumnSpec column;
    infer::CellEvidence evidence = {};
    std::uint64_t rows = 0;
    std::uint64_t last_row = 0;
  };

  void add_row(std::span<const Leaf> leaves, const ReadOptions& options) {
    constexpr std::size_t kMostColumns = 2000;
    ++rows_;
    for (const Leaf& leaf : leaves) {
      const std::string_view name = leaf.key->name->text;
      auto place = places_.find(name);
      if (place == places_.end()) {
        if (fields_.size() == kMostColumns) continue;
        place = places_.emplace(name, fields_.size()).first;
        fields_.push_back({{.name = {std::string(name)},
                            .type = {Kind::String},
                            .literal_name = !leaf.key->is_nested && looks_like_path(name)}});
      }
      Field& field = fields_[place->second];
      const bool repeats = std::exchange(field.last_row, rows_) == rows_;
      field.column.multiple |= repeats;
      field.rows += repeats ? 0 : 1;
      field.evidence.add(std::ranges::contains(options.null_values, leaf.text) ? kEmptyText
                                                                               : leaf.text);
    }
  }

  std::vector<Field> fields_;
  std::map<std::string, std::size_t, std::less<>> places_;
  std::uint64_t rows_ = 0;
};

LikelyPath likely_path_of(const InputFile& file, const ReadOptions& options) {
  return likely_path(*format().text_of(open_bytes(file), options, file), file, options);
}

}  // namespace

ReadOptions XmlFormat::infer_columns(std::span<const InputFile> files, const ReadOptions& given,
                                     std::uint64_t max_rows) const {
  ReadOptions options = given;
  if (options.record_path.empty()) {
    const InputFile& largest = *std::ranges::max_element(files, {}, &InputFile::size);
    const auto [path, rivals] = likely_path_of(largest, given);
    if (!rivals.empty()) {
      file_error(largest.name,
                 formatted("has rows in `{}`, and perhaps also in {}", printable(join(path, "/")),
                           listed_names(rivals)),
                 "E662")
          .help("name those to read in `record_path`")
          .raise();
    }
    options.record_path = path;
  }
  Fields fields;
  for (std::size_t i = 0; i < files.size() && fields.rows() < max_rows; ++i)
    fields.add_file(files[i], options, max_rows);
  std::vector<infer::CellEvidence> evidence = fields.add_columns(options);
  infer::declare_unseen(evidence, options);
  return options;
}

infer::Inference XmlFormat::infer_reading(const InputFile& file, const ReadOptions& given,
                                          std::uint64_t max_rows) const {
  infer::Inference found{.options = given};
  // The file's own word outranks a guess.
  if (!declared_encoding(open_bytes(file)->peek(kFirstLook)).empty())
    found.options.encoding.clear();
  const auto [path, rivals] = likely_path_of(file, found.options);
  found.options.record_path = path;
  found.notes.push_back(formatted(
      "The rows are the elements `{}`. What stands beside them is not read{}.",
      printable(join(path, "/")), rivals.empty() ? "" : ", such as " + listed_names(rivals)));
  Fields fields;
  fields.add_file(file, found.options, max_rows);
  const std::vector<infer::CellEvidence> evidence = fields.add_columns(found.options);
  infer::declare_columns(evidence, found);
  for (std::size_t i = 0; i < evidence.size(); ++i) {
    ColumnSpec& column = found.options.columns[i];
    // Unlike a cell, an element can be absent.
    column.type.nullable |= evidence[i].has_empty;
    if (column.multiple) found.array_columns.push_back(column.name.text);
  }
  found.written_options = infer::changed_options({.format = *this}, found.options);
  return found;
}

}  // namespace headrace::xml
