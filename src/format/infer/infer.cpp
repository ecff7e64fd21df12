#include "format/infer/infer.h"

#include <algorithm>

#include "base/paths.h"
#include "column/print.h"
#include "format/adaptation.h"
#include "format/encoding.h"
#include "format/file_format.h"
#include "format/infer/evidence.h"

namespace headrace {

infer::Inference FileFormat::infer_reading(const InputFile& file, const ReadOptions& given,
                                           std::uint64_t /*max_rows*/) const {
  infer::Inference found{.options = given};
  for (const StoredColumn& column : read_schema(file)) {
    if (column.type.kind == Kind::Array) found.array_columns.push_back(column.name);
    found.has_maps |= column.type.kind == Kind::Map;
  }
  return found;
}

namespace infer {
namespace {

const FileFormat* recognise(ByteSource& bytes, const InputFile& file, bool is_text) {
  const auto found = std::ranges::find_if(all_formats(), [&](const FileFormat* format) {
    return format->is_text == is_text &&
           format->recognises(bytes.peek(kFirstLook), name_of(file.name));
  });
  return found == all_formats().end() ? nullptr : *found;
}

[[noreturn]] void raise_no_table(const InputFile& file, std::string_view why) {
  file_error(file.name, why)
      .help(formatted("Headrace reads {} files",
                      format_titles([](const FileFormat&) { return true; })))
      .raise();
}

void mark_as_inferred(ReadOptions& options) {
  for (ColumnSpec& column : options.columns) {
    column.inferred =
        column.type.has_members() || may_lose_under_inference(column.type.kind, *options.format);
  }
}

/// Enough for a sample of long rows.
std::uint64_t bytes_for(std::uint64_t rows) {
  constexpr std::uint64_t kBytesPerRow = 1024;
  return rows > kAllRows / kBytesPerRow ? kAllRows : rows * kBytesPerRow;
}

constexpr std::size_t kBatchRows = 2048;

void count_failures(const RowBlock& block, const RowFailures& failures, std::size_t rows,
                    Trial& trial) {
  const RowFailure* first = nullptr;
  for (const RowFailure& failure : failures.all()) {
    if (failure.row >= rows) continue;
    if (block.is_empty(failure.row)) {
      --trial.rows;
      continue;
    }
    ++trial.failed_rows;
    if (first == nullptr || failure.row < first->row) first = &failure;
  }
  if (first == nullptr || !trial.first_failure.empty()) return;
  std::vector<std::int64_t> numbers(block.size());
  block.row_numbers(numbers);
  trial.first_failure = formatted("row {}: {}", numbers[first->row], printable(first->message));
}

constexpr std::uint8_t kUp = 1;
constexpr std::uint8_t kDown = 2;
/// Each pair of keys is followed, so that the work grows with the square of this.
constexpr std::size_t kMaxKeys = 48;
/// Any two rows are in some order.
constexpr std::uint64_t kLeastRows = 3;

std::uint8_t move_of(std::partial_ordering order) {
  return static_cast<std::uint8_t>((std::is_lt(order) ? kUp : 0) | (std::is_gt(order) ? kDown : 0));
}

/// The move into each row. `before` is null at the start of the file.
std::vector<std::uint8_t> moves_of(const Column& column, Rows rows, const Value& before) {
  std::vector<std::uint8_t> moves(rows.size());
  if (!before.is_null()) moves[0] = move_of(compare(before, column.value(rows[0])));
  visit_kind(column.kind(), [&]<class T>(std::type_identity<T>) {
    if constexpr (!std::is_same_v<T, Value>) {
      const std::span<const T> values = column.values<T>();
      for (std::size_t i = 1; i < rows.size(); ++i) {
        moves[i] = move_of(values[rows[i - 1]] <=> values[rows[i]]);
      }
    }
  });
  return moves;
}

/// Finds one or two columns by which rows are sorted. Only scalar columns that are not nullable are
/// tried.
class OrderFinder {
 public:
  explicit OrderFinder(std::span<const ColumnSpec> columns) {
    for (std::size_t column = 0; column < columns.size() && keys_.size() < kMaxKeys; ++column) {
      const Type type = columns[column].column_type();
      if (!is_boxed(type.kind) && !type.nullable) keys_.push_back({column});
    }
    for (Key& key : keys_) key.within_ties.resize(keys_.size());
  }

  void add(std::span<const Column> columns, Rows rows) {
    if (rows.empty() || std::ranges::none_of(keys_, &Key::may_lead)) return;
    rows_ += rows.size();
    std::vector<std::vector<Moves>> moves;
    for (Key& key : keys_) {
      moves.push_back(moves_of(columns[key.column], rows, key.last));
      key.last = columns[key.column].value(rows.back());
      for (const Moves move : moves.back()) key.moves |= move;
    }
    for (std::size_t lead = 0; lead < keys_.size(); ++lead) {
      if (!keys_[lead].may_lead()) continue;
      for (std::size_t next = 0; next < keys_.size(); ++next) {
        Moves seen = keys_[lead].within_ties[next];
        if (seen == (kUp | kDown)) continue;
        for (std::size_t i = 0; i < rows.size(); ++i)
          seen |= moves[lead][i] == 0 ? moves[next][i] : 0;
        keys_[lead].within_ties[next] = seen;
      }
    }
  }

  /// Of several, one that ascends, and then the leftmost.
  std::vector<SortedBy> order() const {
    auto lead = std::ranges::find(keys_, kUp, &Key::moves);
    if (lead == keys_.end()) lead = std::ranges::find(keys_, kDown, &Key::moves);
    if (lead == keys_.end() || rows_ < kLeastRows) return {};
    std::vector<SortedBy> order;
    order.push_back({lead->column, lead->moves == kDown});
    for (const Moves way : {kUp, kDown}) {
      const auto next = std::ranges::find(lead->within_ties, way);
      if (next == lead->within_ties.end()) continue;
      order.push_back({keys_[next - lead->within_ties.begin()].column, way == kDown});
      break;
    }
    return order;
  }

 private:
  /// How a column's values have moved from one row to the next, as bits.
  using Moves = std::uint8_t;
  struct Key {
    std::size_t column = 0;
    Moves moves = 0;
    /// For each key, its moves where this one stayed the same.
    std::vector<Moves> within_ties;
    Value last;

    bool may_lead() const { return moves != (kUp | kDown); }
  };

  std::vector<Key> keys_;
  std::uint64_t rows_ = 0;
};

}  // namespace

Value::Map changed_options(const ReadOptions& given, const ReadOptions& found) {
  Value::Map changed;
  for (const SourceKey& key : found.format->source_keys) {
    if (key.member.show == nullptr) continue;
    Value value = key.member.show(found, key.shape);
    if (!value.is_null() && to_json(value) != to_json(key.member.show(given, key.shape)))
      changed.emplace_back(key.name, std::move(value));
  }
  return changed;
}

ReadOptions infer_columns(std::span<const InputFile> files, const ReadOptions& given,
                          std::uint64_t max_rows) {
  ReadOptions found = given.format->infer_columns(files, given, max_rows);
  if (found.columns.empty()) raise_no_table(files.front(), "holds no rows to find columns in");
  mark_as_inferred(found);
  for (ColumnSpec& column : found.columns) {
    column.type = column.type.has_members() ? column.type.or_null() : Type{column.type.kind, true};
    column.required = false;
  }
  return found;
}

Inference infer_reading(const InputFile& file, std::uint64_t max_rows,
                        const OptionsOf& options_of) {
  const FileFormat* format = recognise(*open_raw_bytes(file), file, /*is_text=*/false);
  EncodingGuess guess;
  if (format == nullptr) {
    std::unique_ptr<ByteSource> bytes = open_bytes(file);
    const std::string_view raw = bytes->peek(kFirstLook);
    if (marked_encoding(raw).empty() && std::ranges::count(raw, '\0') * 100 > std::ssize(raw))
      raise_no_table(file, "is not text, or is UTF-16 without a byte order mark");
    guess = guess_encoding(file, bytes_for(max_rows));
    format = recognise(*decoded(std::move(bytes), guess.name, file.name), file, /*is_text=*/true);
    if (format == nullptr) format = &default_format();
  }
  ReadOptions given = options_of ? options_of(*format) : ReadOptions{.format = *format};
  given.encoding = guess.name;
  Inference found = format->infer_reading(file, given, max_rows);
  if (format->has_schema) return found;
  if (found.options.columns.empty()) raise_no_table(file, "holds no rows to find columns in");
  mark_as_inferred(found.options);
  if (!found.options.encoding.empty()) {
    found.encoding_example = guess.example;
    found.notes.push_back(
        formatted("The text is not UTF-8, and {} is a guess. Check that this reads right: {}",
                  guess.name, guess.example));
  }
  OrderFinder finder(found.options.columns);
  found.trial = read_rows(
      file, found.options, max_rows,
      [&](RowBlock&, std::span<const Column> columns, Rows rows) { finder.add(columns, rows); });
  found.trial.order = finder.order();
  return found;
}

Trial read_rows(const InputFile& file, const ReadOptions& options, std::uint64_t max_rows,
                const OnRows& on_rows) {
  const ReadRequest request{.options = options,
                            .built = std::vector<bool>(options.columns.size(), true),
                            .batch_rows = kBatchRows};
  Trial trial{.read_all = true};
  std::uint64_t left = max_rows;
  const auto take_block = [&](RowBlock& block) {
    const std::size_t rows = std::min<std::uint64_t>(block.size(), left);
    trial.read_all = rows == block.size();
    if (rows == 0) return;
    left -= rows;
    trial.rows += rows;
    RowFailures failures;
    block.check_rows(failures);
    std::vector<Column> columns(options.columns.size());
    for (std::size_t i = 0; i < columns.size(); ++i) columns[i] = block.read(i, failures);
    count_failures(block, failures, rows, trial);
    on_rows(block, columns, failures.survivors(rows));
  };
  const std::unique_ptr<FileReader> reader = open_reader(file, request);
  while (trial.read_all) {
    const std::unique_ptr<FilePiece> piece = reader->next_piece();
    if (!piece) break;
    piece->load(take_block);
  }
  return trial;
}

}  // namespace infer
}  // namespace headrace
