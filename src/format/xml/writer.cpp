// Writes one element for each row. A dot in a name opens an element, as it opens an object in JSON.
#include <algorithm>
#include <deque>
#include <map>

#include "column/extras.h"
#include "column/nested.h"
#include "format/key_paths.h"
#include "format/text_rows.h"
#include "format/xml/format.h"
#include "format/xml/markup.h"
#include "format/xml/parser.h"

namespace headrace::xml {
namespace {

/// A value of the row in hand. With neither text nor a box it is null.
struct Cell {
  Text text = {};
  const Value* boxed = nullptr;
};

/// Where a row's cells stand in its element.
class Shape {
 public:
  explicit Shape(const WriteRequest& request)
      : request_(request), options_(own(request.options)), record_{options_.record_element} {
    for (const std::string& name : request.names)
      add(name, std::ranges::contains(request.literal_names, name) ? path_of_key(name)
                                                                   : path_of_name(name));
  }

  /// Adds the next cell. Raises if its path is no place for it.
  void add(std::string_view name, std::string_view path) {
    const std::vector<std::string> keys = keys_of(path);
    const std::string column = formatted("the column `{}`", printable(name));
    if (keys.size() > json_text::kMaxDepth) raise_unwritable(request_, column, kTooDeep);
    Element* element = &record_;
    for (const std::string& key : keys) {
      const std::optional<std::string_view> attribute = attribute_name(key, options_);
      if (key == kOwnText && &key == &keys.back()) break;
      if (!is_name(attribute.value_or(key)))
        raise_unwritable(
            request_, column,
            why_no_name(attribute.value_or(key)) + "; rename it in `mapping`, or `exclude` it");
      if (attribute && &key != &keys.back())
        raise_unwritable(request_, column, "an attribute cannot hold elements");
      if (!attribute && element->cell && element != &record_) raise_clash(name, *element->cell);
      std::vector<Element>& parts = attribute ? element->attributes : element->children;
      const auto known = std::ranges::find(parts, attribute.value_or(key), &Element::name);
      element = known != parts.end()
                    ? &*known
                    : &parts.emplace_back(std::string(attribute.value_or(key)), names_.size());
    }
    if (element->cell || (!element->children.empty() && element != &record_))
      raise_clash(name, element->cell.value_or(element->first_cell));
    element->cell = names_.size();
    const auto rule = std::ranges::find(
        options_.join_values, name,
        [](const Repetition& each) -> std::string_view { return each.field.text; });
    if (rule != options_.join_values.end()) element->repetition = &*rule;
    names_.emplace_back(name);
  }

  void write(std::span<const Cell> cells, ByteWriter& out) const {
    if (!write(record_, cells, out)) Markup(options_, out).empty_element(record_.name);
  }

 private:
  struct Element {
    std::string name;
    std::size_t first_cell = 0;
    std::optional<std::size_t> cell = {};
    const Repetition* repetition = nullptr;
    std::vector<Element> attributes = {};
    std::vector<Element> children = {};
  };

  [[noreturn]] void raise_clash(std::string_view name, std::size_t earlier) const {
    raise_unwritable(
        request_, formatted("both `{}` and `{}`", printable(names_[earlier]), printable(name)),
        "a dot in a name opens an element, so they need the same one; rename or exclude one");
  }

  /// Returns false, and writes nothing, if nothing is in it.
  bool write(const Element& element, std::span<const Cell> cells, ByteWriter& out) const {
    Markup markup(options_, out);
    const std::size_t start = out.size();
    const Cell own = element.cell ? cells[*element.cell] : Cell();
    if (element.cell && element.attributes.empty() && &element != &record_) {
      write_value(element, own, markup, out);
      return out.size() > start;
    }
    markup.open(element.name);
    const std::size_t bare = out.size();
    for (const Element& attribute : element.attributes) {
      if (const Text text = scalar_of(cells, *attribute.cell); text.data() != nullptr)
        markup.attribute(attribute.name, text);
    }
    const Text text = element.cell ? scalar_of(cells, *element.cell) : Text();
    const bool has_values = out.size() > bare || text.data() != nullptr;
    const std::size_t content = markup.start_content(text);
    bool has_children = false;
    for (const Element& child : element.children) has_children |= write(child, cells, out);
    markup.close(element.name, content);
    if (has_values || has_children || (element.cell && options_.preserve_nulls)) return true;
    out.truncate(start);
    return false;
  }

  Text scalar_of(std::span<const Cell> cells, std::size_t cell) const {
    if (cells[cell].boxed == nullptr) return cells[cell].text;
    raise_unwritable(request_, formatted("the column `{}`", printable(names_[cell])),
                     "an attribute, and the text beside one, cannot be an array or a map");
  }

  static void write_value(const Element& element, Cell cell, Markup& markup, ByteWriter& out) {
    const Repetition* const rule = element.repetition;
    const std::string& name =
        rule != nullptr && !rule->repeat_as.empty() ? rule->repeat_as : element.name;
    const bool wraps = rule != nullptr && !rule->wrap_in.empty();
    const std::size_t start = out.size();
    if (wraps) markup.open(rule->wrap_in);
    const std::size_t content = wraps ? markup.start_content({}) : 0;
    if (cell.boxed != nullptr) {
      markup.value(name, *cell.boxed);
    } else {
      markup.scalar(name, cell.text);
    }
    if (wraps) out.size() == content ? out.truncate(start) : markup.close(rule->wrap_in, content);
  }

  const WriteRequest& request_;
  const SinkOptions& options_;
  Element record_;
  std::vector<std::string> names_;  // Of the cells.
};

class XmlRows final : public TextRows {
 public:
  XmlRows(const WriteRequest& request, const Shape& declared)
      : request_(request), declared_(declared) {}

  std::size_t add(const OutputRows& rows, std::size_t first) override {
    CellGrid grid(rows.columns.size(), rows.size);
    while (first < rows.size) {
      const std::size_t count = std::min(grid.capacity(), rows.size - first);
      grid.clear();
      for (std::size_t i = 0; i < rows.columns.size(); ++i) {
        if (!is_boxed(rows.columns[i].kind()))
          grid.fill_plain(i, rows.columns[i], request_.types[i], first, count);
      }
      for (std::size_t row = 0; row < count; ++row, ++first) add_row(rows, first, grid, row);
    }
    return first;
  }

 private:
  Cell cell_of(Value value, CellGrid& grid) {
    if (value.is_null()) return {};
    if (is_boxed(value.kind())) return {.boxed = &boxes_.emplace_back(std::move(value))};
    return {grid.build([&](ByteWriter& out) { out.append(to_text(value)); })};
  }

  void add_row(const OutputRows& rows, std::size_t row, CellGrid& grid, std::size_t row_of_grid) {
    cells_.clear();
    boxes_.clear();
    for (std::size_t i = 0; i < rows.columns.size(); ++i) {
      const Column& column = rows.columns[i];
      cells_.push_back(
          is_boxed(column.kind())
              ? cell_of(shown_value(column, static_cast<Row>(row), request_.types[i]), grid)
              : Cell{grid.row(row_of_grid)[i]});
    }
    signature_.clear();
    const auto add = [&](std::string_view name, std::string_view path, Cell cell) {
      if (std::ranges::contains(request_.skipped_extras, name)) return;
      encode_text(name, signature_);
      encode_text(path, signature_);
      cells_.push_back(cell);
    };
    for_each_extra_with_path(
        rows.extras.empty() ? kEmptyText : rows.extras[row],
        [&](std::string_view name, std::string_view path, Text text) { add(name, path, {text}); },
        [&](std::string_view name, std::string_view path, Value value) {
          add(name, path, cell_of(std::move(value), grid));
        },
        [&](std::string_view name, std::string_view path, json_text::Token array) {
          add(name, path, cell_of(to_value(array), grid));
        });
    (signature_.size() == 0 ? declared_ : shape_of(signature_.view())).write(cells_, text_);
    ends_.push_back(text_.size());
  }

  /// A signature has each undeclared column's name and path.
  const Shape& shape_of(std::string_view signature) {
    constexpr std::size_t kMaxShapes = 16;
    if (const auto known = shapes_.find(signature); known != shapes_.end()) return known->second;
    if (shapes_.size() == kMaxShapes) shapes_.clear();
    Shape shape = declared_;
    for (const char* in = signature.data(); in != signature.data() + signature.size();) {
      const std::string_view name = decode_text(in);
      const std::string_view path = decode_text(in);
      shape.add(name, path.empty() ? path_of_key(name) : path);
    }
    return shapes_.emplace(signature, std::move(shape)).first->second;
  }

  const WriteRequest& request_;
  const Shape& declared_;
  std::map<std::string, Shape, std::less<>> shapes_;
  ByteWriter signature_;
  std::vector<Cell> cells_;
  std::deque<Value> boxes_;
};

/// What stands around the rows.
struct RootTags {
  explicit RootTags(const WriteRequest& request)
      : opening(formatted("<{}>", own(request.options).root_element)),
        closing(formatted("</{}>\n", own(request.options).root_element)) {}

  std::string opening;
  std::string closing;
};

class XmlFile final : public FileWriter {
 public:
  explicit XmlFile(const WriteRequest& request) : tags_(request) {}

  std::string head() override { return tags_.opening; }
  std::string_view append(RowBuffer& rows, std::size_t first, std::size_t end) override {
    return static_cast<XmlRows&>(rows).text(first, end);
  }
  std::string tail() override { return tags_.closing; }
  std::size_t bytes_to_end(const RowBuffer& rows, std::size_t first,
                           std::size_t end) const override {
    return rows.bytes(first, end) + tags_.closing.size();
  }

 private:
  RootTags tags_;
};

class XmlWriter final : public Writer {
 public:
  explicit XmlWriter(const WriteRequest& request) : request_(request), declared_(request) {
    for (std::size_t i = 0; i < request.names.size(); ++i) {
      const Kind kind = request.types[i].kind;
      if ((kind != Kind::Array && kind != Kind::Map) ||
          !attribute_name(keys_of(request.names[i]).back(), own(request.options)))
        continue;
      Diagnostic::error("E359",
                        formatted("`{}` is an attribute, which holds one value, but it is {}",
                                  printable(request.names[i]), type_name(request.types[i])))
          .at(request.sink.span)
          .help("rename it in `mapping`, so that it is written as elements")
          .raise();
    }
  }

  void check(const OutputRows& rows, RowFailures& failures) const override {
    const SinkOptions& options = own(request_.options);
    for_each_unusual_value(
        request_, rows, may_be_unwritable, [&](Row row, std::string_view name, const Value& value) {
          if (std::string why = why_unwritable(value, options); !why.empty())
            failures.add({row, std::move(why), std::string(name), to_text(value)});
        });
  }

  std::unique_ptr<RowBuffer> new_buffer() const override {
    return std::make_unique<XmlRows>(request_, declared_);
  }
  std::unique_ptr<FileWriter> new_file(bool /*with_header*/) override {
    return std::make_unique<XmlFile>(request_);
  }

 private:
  const WriteRequest& request_;
  Shape declared_;
};

struct RootJoiner final : RootTags, PartJoiner {
  explicit RootJoiner(const WriteRequest& request) : RootTags(request), PartJoiner({}, closing) {}
  std::string read_head(const ReadFile& /*part*/) const override { return opening; }
};

}  // namespace

std::unique_ptr<Writer> XmlFormat::make_writer(const WriteRequest& request) const {
  return std::make_unique<XmlWriter>(request);
}

std::unique_ptr<PartJoiner> XmlFormat::join_parts(const WriteRequest& request) const {
  return std::make_unique<RootJoiner>(request);
}

}  // namespace headrace::xml
