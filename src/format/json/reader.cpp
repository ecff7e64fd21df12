// Reading one JSON file: each piece finds where its records end, and turns them into blocks of
// rows.
#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "format/adaptation.h"
#include "format/encoding.h"
#include "format/json/block.h"
#include "format/json/format.h"
#include "format/json/framing.h"
#include "format/json/known_gaps.h"
#include "format/json/leaves.h"

namespace headrace::json {
namespace {

struct PieceRecords {
  std::shared_ptr<PieceText> text;
  /// Each is followed by the byte that ended it, and then by padding.
  std::vector<Text> records;
  std::int64_t records_before = 0;
};

Text without_white_space(Text text) {
  text.remove_prefix(std::min(text.find_first_not_of(kWhiteSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kWhiteSpace) + 1);
}

std::size_t block_rows(const PieceRecords& piece, const ReadRequest& request) {
  constexpr std::size_t kSplitRows = 4096;
  const std::size_t records = piece.records.size();
  if (!request.options.split_to_rows.empty()) return std::min(request.batch_rows, kSplitRows);
  const std::size_t blocks = (records + request.batch_rows - 1) / request.batch_rows;
  return (records + blocks - 1) / blocks;
}

Diagnostic record_too_large(const Layout& layout, std::int64_t number, std::string_view what) {
  return Diagnostic::error("E310", formatted("row {} of {} holds more {} than fit the memory limit",
                                             Diagnostic::kRow, printable(layout.file_name), what))
      .on_row(number)
      .help("raise `--memory-limit`")
      .help("if the records are in an array inside it, name that array in `record_path`");
}

/// A record's text is held a few times before any of it is parsed.
std::size_t max_record_bytes(const Layout& layout) {
  constexpr std::uint64_t kLimitPerByte = 8;
  return std::min<std::uint64_t>(kMaxRowBytes, layout.request.memory_limit / kLimitPerByte);
}

/// For a record past `max_record_bytes`.
Diagnostic record_too_long(const Layout& layout, std::int64_t number, Text start) {
  if (max_record_bytes(layout) < kMaxRowBytes) return record_too_large(layout, number, "bytes");
  return layout
      .error(formatted("has more than {} in row {}, the limit for one row", byte_size(kMaxRowBytes),
                       Diagnostic::kRow))
      .on_row(number)
      .note(formatted("the row starts: {}", printable(start)))
      .help("if the records are in an array inside it, name that array in `record_path`");
}

class RowReader {
 public:
  /// Starts after `done` records of the piece.
  RowReader(const PieceRecords& piece, std::size_t done, const Layout& layout, JsonShape shape,
            const std::function<void(RowBlock&)>& on_block)
      : layout_(layout),
        shape_(shape),
        on_block_(on_block),
        arena_(piece.text->made),
        max_bytes_(max_record_bytes(layout)),
        budget_(layout.request.memory_limit,
                [this] { stop(record_too_large(layout_, number_, "keys and values")); }),
        parser_(arena_, &budget_),
        keys_(layout, budget_),
        flattener_(layout, keys_, arena_, budget_),
        block_(layout, piece.text, block_rows(piece, layout.request)),
        number_(piece.records_before + static_cast<std::int64_t>(done)) {
    // All but the first record lie in one buffer, so that one call can check them.
    const std::span<const Text> later = std::span(piece.records).subspan(1);
    learns_ = layout.request.options.split_to_rows.empty() && !later.empty() &&
              is_utf8({later.front().data(), later.back().data() + later.back().size()});
  }

  void read(Text record) {
    ++number_;
    if (record.size() > max_bytes_) stop(record_too_long(layout_, number_, record));
    block_.start_row();
    if (read_by_known_gaps(record, keys_.top(), ++attempt_, parser_, block_)) {
      end_row();
    } else {
      parse(record);
    }
  }

  void flush() {
    if (block_.size() > 0) on_block_(block_);
    block_.clear();
  }

  /// Whether it is time for a new reader, as records that are keyed by their data never repeat.
  bool has_many_keys() const {
    constexpr std::uint64_t kMostKept = std::uint64_t{8} << 20;
    return keys_.bytes() > std::min(kMostKept, budget_.most() / 4);
  }

  void report_keys() const { keys_.report_declared(); }

 private:
  /// All the values that a row has for one name.
  struct Entry {
    Leaf leaf;
    std::string collected = {};  ///< An unclosed JSON array, if there are several.
  };

  void parse(Text record) {
    const Text text = without_white_space(record);
    budget_.start_row();
    is_large_ = text.size() * Census::most_per_byte(layout_.widest_struct) > budget_.most();
    if (is_large_) budget_.check(Census(text).bytes_to_parse());
    if (!text.starts_with('{')) {
      const bool is_value = !text.empty() && parser_.parse(arena_.copy(formatted("[{}]", text)));
      return reject(text, is_value ? "is not a JSON object" : "is not valid JSON", !is_value);
    }
    const auto root = parser_.parse(text);
    if (!root) return reject(text, root.error(), true);
    flattener_.for_each_row(**root, [&](std::span<const Leaf> leaves) {
      const bool as_named = !keys_.has_loose_keys() || settle_loose_keys(leaves);
      if (add_row(leaves) && as_named && learns_ && !flattener_.has_replaced())
        learn_gaps(record, leaves, flattener_.objects(), keys_.top());
    });
  }

  /// Returns whether `leaves` stay as they were.
  bool settle_loose_keys(std::span<const Leaf>& leaves) {
    settled_.assign(leaves.begin(), leaves.end());
    leaves = settled_;
    return keys_.settle_loose(std::span(settled_), ++attempt_);
  }

  void reject(Text record, std::string_view problem, bool malformed) {
    if (malformed && shape_ != JsonShape::Lines) {
      stop(layout_.error(formatted("cannot be read: row {} {}", Diagnostic::kRow, problem))
               .on_row(number_)
               .note(record.empty() ? "there is a comma too many"
                                    : formatted("the row starts: {}", printable(record))));
    }
    block_.start_row();
    block_.fail_row({.message = formatted("the row {}: {}", problem, printable(record)),
                     .value = with_bad_bytes_escaped(record)});
    end_row();
  }

  /// Returns whether the row was plain: one value for each name, and each of them kept.
  bool add_row(std::span<const Leaf> leaves) {
    block_.start_row();
    entries_.clear();
    ++attempt_;
    if (const std::optional<Leaf>& repeated = flattener_.repeated())
      fail_repeat(*repeated, repeated->node->key);
    for (const Leaf& leaf : leaves) {
      FlatName& name = *leaf.key->name;
      if (std::exchange(name.seen_in, attempt_) == attempt_) {
        add_repeat(entries_[name.seen_at], leaf);
      } else {
        name.seen_at = entries_.size();
        entries_.push_back({leaf});
      }
    }
    if (is_large_) budget_.check(bytes_of_parts(leaves));
    bool plain = entries_.size() == leaves.size();
    for (const auto& [leaf, collected] : entries_) {
      const FlatName& name = *leaf.key->name;
      const Token token =
          collected.empty() ? leaf.node->token : Token(Tag::Array, arena_.copy(collected + ']'));
      if (!name.rule.cell && layout_.request.options.on_unmapped == OnUnmapped::Reject) {
        if (Block::is_undeclared(name, token)) stop(layout_.undeclared(name, "a key", number_));
        plain = false;
      }
      if (is_used(name) && !check_value(leaf)) plain = false;
      if (name.rule.builds_parts && token.is_nested()) block_.count_nested(token.size);
      block_.put(*leaf.key, token);
    }
    end_row();
    return plain;
  }

  /// What the row's arrays and objects will take.
  std::uint64_t bytes_of_parts(std::span<const Leaf> leaves) const {
    std::uint64_t bytes = 0;
    for (const Leaf& leaf : leaves) {
      const FlatName& name = *leaf.key->name;
      if (!leaf.node->token.is_nested() || !is_used(name)) continue;
      const Census census(leaf.node->written);
      bytes += name.rule.builds_parts ? census.bytes_to_build(layout_.widest_struct)
                                      : census.bytes_to_copy();
    }
    return bytes;
  }

  bool is_used(const FlatName& name) const { return name.rule.cell || layout_.carries; }

  void fail(const Leaf& leaf, std::string message) {
    block_.fail_row({.message = std::move(message),
                     .field = std::string(leaf.key->name->text),
                     .value = std::string(leaf.node->written)});
  }

  /// Parsers differ in which value they take, so the job has to say.
  void fail_repeat(const Leaf& leaf, Text key) {
    if (own(layout_.request.options).takes_last_of_repeated_keys) return;
    fail(leaf, formatted("the key `{}` is written twice, with different values; to take the last, "
                         "set `repeated_keys: last` in the Source's `options`",
                         printable(key)));
  }

  /// Fails the row if the value cannot be kept whole. Returns false if its keys and gaps must not
  /// be learnt for the fast path.
  bool check_value(const Leaf& leaf) {
    const Node& value = *leaf.node;
    if (const std::optional<std::string> key = find_repeated_key(value.token))
      fail_repeat(leaf, *key);
    if (own(layout_.request.options).replaces_lone_surrogates ||
        std::ranges::none_of(std::span(&value, value.extent), &Node::has_lone_surrogate)) {
      return true;
    }
    fail(leaf,
         "the text has half of a surrogate pair, which is no character; to read U+FFFD in its "
         "place, set `lone_surrogates: replace` in the Source's `options`");
    return false;
  }

  void add_repeat(Entry& entry, const Leaf& leaf) {
    const FlatName& name = *leaf.key->name;
    if (leaf.rank < entry.leaf.rank) return;
    if (leaf.rank > entry.leaf.rank || (leaf.key == entry.leaf.key && entry.collected.empty())) {
      const bool differs =
          leaf.rank == entry.leaf.rank && leaf.node->written != entry.leaf.node->written;
      if (differs && is_used(name)) fail_repeat(leaf, leaf.node->key);
      entry = {leaf};
    } else if (name.rule.multiple) {
      if (entry.collected.empty()) collect(*entry.leaf.node, entry.collected = "[");
      collect(*leaf.node, entry.collected);
    } else {
      block_.fail_row({.message = formatted("two keys both flatten to `{}`; rename one, or set "
                                            "`multiple: true` to keep both values",
                                            printable(name.text)),
                       .field = std::string(name.text),
                       .value = std::string(leaf.node->token.text())});
    }
  }

  static void collect(const Node& node, std::string& array) {
    Text items = node.token.tag == Tag::Null ? Text() : node.written;
    if (node.token.tag == Tag::Array)
      items = without_white_space(items.substr(1, items.size() - 2));
    if (array.size() > 1 && !items.empty()) array += ',';
    array += items;
  }

  void end_row() {
    block_.end_row(number_);
    if (block_.full()) flush();
  }

  [[noreturn]] void stop(const Diagnostic& error) {
    flush();
    error.raise();
  }

  const Layout& layout_;
  JsonShape shape_;
  const std::function<void(RowBlock&)>& on_block_;
  TextArena& arena_;
  std::size_t max_bytes_;
  RowBudget budget_;
  TreeParser parser_;
  Keys keys_;
  Flattener flattener_;
  Block block_;
  std::vector<Entry> entries_;
  std::vector<Leaf> settled_;
  std::int64_t number_;
  std::uint64_t attempt_ = 0;
  bool learns_ = false;
  bool is_large_ = false;  // Whether the record in hand could exceed the budget.
};

/// A malformed line fails its row. In the other shapes the records' ends are then in doubt, so it
/// raises an Error, once the rows before it have been passed on.
void for_each_block(const PieceRecords& piece, const Layout& layout, JsonShape shape,
                    const std::function<void(RowBlock&)>& on_block) {
  for (std::size_t done = 0; done < piece.records.size();) {
    RowReader reader(piece, done, layout, shape, on_block);
    do {
      reader.read(piece.records[done++]);
    } while (done < piece.records.size() && !reader.has_many_keys());
    reader.flush();
    reader.report_keys();
  }
}

/// See `ChunkedReader`.
class RecordFramer {
 public:
  /// What a piece hands to the next.
  struct Seam {
    std::uint64_t rows_before = 0;
    std::string unfinished_record;
    CutState state;
    RepeatedPathFinder repeated_path = {};
    bool failed = false;  ///< An earlier piece raises an error, so nothing more is read.
  };

  struct Cut {
    PieceRecords records;
    std::optional<Diagnostic> error;  ///< Raised after the records.
    Seam seam;
  };

  RecordFramer(Layout layout, Framing framing) : layout_(std::move(layout)), framing_(framing) {}

  Cut cut(Chunk chunk, ChunkEnd end, std::future<Seam>& previous) const {
    Cutter cutter(chunk.text(), framing_);
    Cut cut{.records = {std::make_shared<PieceText>()}};
    cut.records.text->written = std::move(chunk.buffer);
    Seam& seam = cut.seam = previous.get();
    if (seam.failed) return cut;
    Cuts cuts = cutter.cut(seam.state);
    take_records(cuts, seam, cut.records);
    cut.error = find_fault(cuts, seam, end);
    if (auto repeat = seam.repeated_path.look(cuts.after_records, layout_))
      cut.error = std::move(repeat);
    seam.failed = cut.error.has_value();
    return cut;
  }

  /// Only lines are split, and a line end is never inside a record.
  static std::optional<bool> ends_with_row(const Cut& cut) {
    return cut.seam.failed && !cut.error ? std::nullopt : std::optional(true);
  }

  void for_each_block(const Cut& cut, ChunkEnd /*end*/,
                      const std::function<void(RowBlock&)>& on_block) const {
    json::for_each_block(cut.records, layout_, framing_.shape, on_block);
    if (cut.error) cut.error->raise();
  }

 private:
  void take_records(Cuts& cuts, Seam& seam, PieceRecords& piece) const {
    std::vector<Text>& records = piece.records = std::move(cuts.records);
    if (!records.empty() && !seam.unfinished_record.empty()) {
      std::string whole = std::exchange(seam.unfinished_record, {});
      whole.append(records.front()).push_back('\n');
      records.front() = piece.text->made.copy(whole).substr(0, whole.size() - 1);
    }
    seam.unfinished_record += cuts.rest;
    // Between commas, a blank is a fault. It is only allowed as all that an array holds.
    const bool sole = seam.state.records_ended && seam.rows_before + records.size() == 1;
    if (framing_.shape != JsonShape::Array || sole) {
      std::erase_if(records, [](Text record) { return is_blank(record); });
    }
    piece.records_before = seam.rows_before;
    seam.rows_before += records.size();
  }

  std::optional<Diagnostic> find_fault(const Cuts& cuts, const Seam& seam, ChunkEnd end) const {
    if (seam.unfinished_record.size() > max_record_bytes(layout_)) {
      return record_too_long(layout_, seam.rows_before + 1, seam.unfinished_record);
    }
    std::string_view fault = cuts.fault;
    if (fault.empty() && end != ChunkEnd::NextChunk &&
        (seam.state.depth > 0 || !is_blank(seam.unfinished_record))) {
      fault = "ends before its JSON is complete";
    }
    if (fault.empty()) return std::nullopt;
    return layout_.error(formatted("{}, after {}", fault, counted(seam.rows_before, "row")));
  }

  Layout layout_;
  Framing framing_;
};

/// JSON has a CR only as white space, so that LF can take its place.
class CrToLf final : public Converter {
 public:
  void convert(std::string_view& input, std::span<char>& output) override {
    const std::size_t size = std::min(input.size(), output.size());
    std::ranges::replace_copy(input.substr(0, size), output.begin(), '\r', '\n');
    input.remove_prefix(size);
    output = output.subspan(size);
  }
};

bool has_only_cr(ByteSource& bytes) {
  constexpr std::size_t kSearchedBytes = std::size_t{64} << 10;
  if (bytes.peek(kFirstLook).contains('\n')) return false;
  const std::string_view start = bytes.peek(kSearchedBytes);
  return start.contains('\r') && !start.contains('\n');
}

}  // namespace

std::unique_ptr<FileReader> JsonFormat::read_text(std::unique_ptr<ByteSource> bytes,
                                                  const InputFile& file, const ReadRequest& request,
                                                  std::size_t piece_size,
                                                  const SplitRequest& part) const {
  if (has_only_cr(*bytes)) bytes = converted(std::move(bytes), std::make_unique<CrToLf>());
  Layout layout(file, request);
  const Framing framing = find_records(*bytes, layout);
  return std::make_unique<ChunkedReader<RecordFramer>>(
      std::move(bytes), RecordFramer(std::move(layout), framing),
      RecordFramer::Seam{.state = {.depth = framing.depth}}, piece_size, /*headroom=*/0, part);
}

RowFinder JsonFormat::find_rows(std::unique_ptr<ByteSource>& bytes, const InputFile& file,
                                const ReadRequest& request) const {
  if (has_only_cr(*bytes) || find_records(*bytes, Layout(file, request)).shape != JsonShape::Lines)
    return nullptr;
  return [](std::string_view text) -> std::optional<std::size_t> {
    const std::size_t end = text.find('\n');
    return end == std::string_view::npos ? std::nullopt : std::optional(end + 1);
  };
}

}  // namespace headrace::json
