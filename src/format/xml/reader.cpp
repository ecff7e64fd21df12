// Reading one XML file. One piece at a time is parsed, while the others turn records into rows.
#include <algorithm>
#include <utility>

#include "format/json/block.h"
#include "format/xml/format.h"
#include "format/xml/leaves.h"
#include "format/xml/outline.h"

namespace headrace::xml {
namespace {

using json::Tag;
using json::Token;

/// Fills blocks as a JSON file of strings would.
class RowReader {
 public:
  RowReader(const Records& records, std::uint64_t records_before, const json::Layout& layout,
            std::shared_ptr<json::PieceText> text, const std::function<void(RowBlock&)>& on_block)
      : layout_(layout),
        on_block_(on_block),
        arena_(text->made),
        budget_(layout.request.memory_limit, [this] { stop(too_many_names()); }),
        keys_(layout, budget_),
        flattener_(records, layout, keys_, arena_),
        block_(layout, std::move(text), block_rows(records, layout.request)),
        parsers_(layout.width),
        number_(static_cast<std::int64_t>(records_before)) {
    const ReadOptions& options = layout.request.options;
    for (std::size_t i = 0; i < options.columns.size(); ++i) {
      const ColumnSpec& column = options.columns[i];
      parsers_[layout.cell_of_column[i]].emplace(options, i);
      if (is_list(column) && !may_be_missing(column) && !column.required)
        needed_lists_.push_back(
            &keys_.member(keys_.top(), arena_.copy(json::flattened_name(column.name_in_file()))));
    }
  }

  void read(const Records::Start& record) {
    ++number_;
    budget_.start_row();
    flattener_.for_each_row(record, [&](std::span<Leaf> leaves) { add_row(leaves); });
  }

  void finish() {
    flush();
    keys_.report_declared();
  }

 private:
  /// All the values that a row has for one name.
  struct Entry {
    const Leaf* leaf;
    ByteWriter collected = {};  ///< An unclosed JSON array, for a column of lists.
  };

  static std::size_t block_rows(const Records& records, const ReadRequest& request) {
    constexpr std::size_t kSplitRows = 4096;
    return std::min(request.batch_rows,
                    request.options.split_to_rows.empty() ? records.starts.size() : kSplitRows);
  }

  void add_row(std::span<Leaf> leaves) {
    if (keys_.has_loose_keys()) keys_.settle_loose(leaves, ++attempt_);
    block_.start_row();
    entries_.clear();
    ++attempt_;
    for (const Leaf& leaf : leaves) {
      json::FlatName& name = *leaf.key->name;
      if (std::exchange(name.seen_in, attempt_) != attempt_) {
        name.seen_at = entries_.size();
        entries_.push_back({&leaf});
      }
      add_value(entries_[name.seen_at], leaf);
    }
    for (const json::Key* list : needed_lists_) block_.put(*list, Token(Tag::Array, empty_list_));
    for (Entry& entry : entries_) {
      const json::Key& key = *entry.leaf->key;
      const Token token = token_of(entry);
      if (layout_.request.options.on_unmapped == OnUnmapped::Reject &&
          json::Block::is_undeclared(*key.name, token))
        stop(layout_.undeclared(*key.name, "an element or attribute", number_));
      block_.put(key, token);
    }
    block_.end_row(number_);
    if (block_.full()) flush();
  }

  void add_value(Entry& entry, const Leaf& leaf) {
    if (leaf.rank < entry.leaf->rank) return;
    if (leaf.rank > entry.leaf->rank) entry = {&leaf};
    const json::FlatName& name = *leaf.key->name;
    const ColumnParser* const parser = parser_of(name);
    if (leaf.form == Leaf::Form::Container) {
      fail(leaf, formatted("`{0}` holds elements, and no text; declare those, as in `{0}.NAME`",
                           printable(name.text)));
    } else if (parser != nullptr && is_list(parser->spec())) {
      entry.collected.append(entry.collected.size() == 0 ? '[' : ',');
      const Token item = token_of(leaf, parser->spec().column_type().element());
      item.tag == Tag::Null ? entry.collected.append("null")
                            : json_text::append_string(item.text(), entry.collected);
    } else if (entry.leaf != &leaf && (name.rule.cell || layout_.carries)) {
      fail(leaf, formatted("`{}` is there more than once; to keep all its values, declare it with "
                           "`multiple: true`, "
                           "or for a row each, name what repeats in `split_to_rows`",
                           printable(name.text)));
    }
  }

  static bool is_list(const ColumnSpec& column) {
    return column.multiple || column.type.kind == Kind::Array;
  }

  const ColumnParser* parser_of(const json::FlatName& name) const {
    return name.rule.cell && parsers_[*name.rule.cell] ? &*parsers_[*name.rule.cell] : nullptr;
  }

  /// An empty element is null, but for text that cannot be.
  Token token_of(const Leaf& leaf, Type type) const {
    if (leaf.form != Leaf::Form::Text)
      return type.kind == Kind::String && !type.nullable ? Token(Tag::String, kEmptyText) : Token();
    const ColumnParser* const parser = parser_of(*leaf.key->name);
    return parser != nullptr && parser->is_null_value(leaf.text) ? Token()
                                                                 : Token(Tag::String, leaf.text);
  }

  Token token_of(Entry& entry) {
    const ColumnParser* const parser = parser_of(*entry.leaf->key->name);
    if (entry.collected.size() == 0)
      return token_of(*entry.leaf, parser != nullptr ? parser->spec().type : Type());
    entry.collected.append(']');
    block_.count_nested(entry.collected.size());
    return {Tag::Array, arena_.copy(entry.collected.view())};
  }

  void fail(const Leaf& leaf, std::string message) {
    block_.fail_row({.message = std::move(message),
                     .field = std::string(leaf.key->name->text),
                     .value = std::string(leaf.text)});
  }

  Diagnostic too_many_names() const {
    return Diagnostic::error("E310",
                             formatted("row {} of {} holds more names than fit the memory limit",
                                       Diagnostic::kRow, printable(layout_.file_name)))
        .on_row(number_)
        .help("raise `--memory-limit`");
  }

  void flush() {
    if (block_.size() > 0) on_block_(block_);
    block_.clear();
  }

  [[noreturn]] void stop(const Diagnostic& error) {
    flush();
    error.raise();
  }

  const json::Layout& layout_;
  const std::function<void(RowBlock&)>& on_block_;
  TextArena& arena_;
  json::RowBudget budget_;
  json::Keys keys_;
  Flattener flattener_;
  json::Block block_;
  std::vector<std::optional<ColumnParser>> parsers_;  // By cell.
  /// The lists that cannot be null. XML has no other way to write an empty one than to leave it
  /// out.
  std::vector<const json::Key*> needed_lists_;
  Text empty_list_ = arena_.copy("[]");
  std::vector<Entry> entries_;
  std::int64_t number_;
  std::uint64_t attempt_ = 0;
};

/// See `ChunkedReader`.
class ElementFramer {
 public:
  struct Seam {
    std::uint64_t rows_before = 0;
    /// Null once a piece has met a fault, so that nothing more is read.
    std::unique_ptr<RecordParser> parser;
  };

  struct Cut {
    Records records;
    std::uint64_t records_before = 0;
    std::exception_ptr fault = nullptr;  ///< Raised after the records.
    Seam seam = {};
  };

  explicit ElementFramer(json::Layout layout) : layout_(std::move(layout)) {}

  static Cut cut(const Chunk& chunk, ChunkEnd end, std::future<Seam>& previous) {
    Cut cut{.seam = previous.get()};
    RecordParser* const parser = cut.seam.parser.get();
    if (parser == nullptr) return cut;
    try {
      parser->parse(chunk.text(), end == ChunkEnd::EndOfFile);
      if (end == ChunkEnd::EndOfFile) parser->check_found();
    } catch (const Error&) {
      cut.fault = std::current_exception();
    }
    cut.records = parser->take();
    cut.records_before =
        std::exchange(cut.seam.rows_before, cut.seam.rows_before + cut.records.starts.size());
    if (cut.fault) cut.seam.parser.reset();
    return cut;
  }

  static std::optional<bool> ends_with_row(const Cut& cut) {
    return cut.seam.parser || cut.fault ? std::optional(true) : std::nullopt;
  }

  void for_each_block(Cut cut, ChunkEnd /*end*/,
                      const std::function<void(RowBlock&)>& on_block) const {
    struct Held : json::PieceText {
      Records records;
    };
    if (!cut.records.starts.empty()) {
      const auto held = std::make_shared<Held>(Held{{}, std::move(cut.records)});
      RowReader reader(held->records, cut.records_before, layout_, held, on_block);
      for (const Records::Start& record : held->records.starts) reader.read(record);
      reader.finish();
    }
    if (cut.fault) std::rethrow_exception(cut.fault);
  }

 private:
  json::Layout layout_;
};

}  // namespace

std::unique_ptr<FileReader> XmlFormat::read_text(std::unique_ptr<ByteSource> text,
                                                 const InputFile& file, const ReadRequest& request,
                                                 std::size_t piece_size,
                                                 const SplitRequest& part) const {
  // The tree of `<a/>` takes eight times its bytes.
  constexpr std::size_t kMostPieceBytes = std::size_t{256} << 10;
  const ReadOptions& options = request.options;
  ElementFramer::Seam first;
  // An empty file among others has no rows.
  if (file.size >= request.largest_file || !text->peek(1).empty()) {
    first.parser = std::make_unique<RecordParser>(
        file, request,
        options.record_path.empty() ? path_by_columns(*text, file, options) : options.record_path);
  }
  return std::make_unique<ChunkedReader<ElementFramer>>(
      std::move(text), ElementFramer({file, request}), std::move(first),
      std::min(piece_size, kMostPieceBytes), /*headroom=*/0, part);
}

}  // namespace headrace::xml
