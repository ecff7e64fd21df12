// Rows have no schema here, so each is keyed by a form in which equal rows have equal bytes.
#include "inspect/diff/stored_files.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <string_view>
#include <utility>

#include "column/codec.h"
#include "column/extras.h"
#include "column/nested.h"
#include "column/parse.h"
#include "column/print.h"
#include "column/value.h"
#include "exec/worker.h"
#include "format/number_spellings.h"
#include "inspect/diff/key_columns.h"

namespace headrace::comparison {
namespace {

/// The first byte of a cell. Its text follows.
enum class Tag : char {
  Text = 't',
  Whole = 'w',
  Fraction = 'f',
  /// A bool, a date or an array, where that differs from its text.
  Other = 'o',
  /// A number that is compared within the tolerance. Its value is kept beside the row.
  Inexact = '~',
};

bool has_tag(std::string_view cell, Tag tag) { return cell.starts_with(static_cast<char>(tag)); }

/// Numbers are spelt as in JSON, so a code such as 007 or +44 stays text.
bool make_number(std::string_view text, std::string& cell) {
  constexpr std::int64_t kMaxExponent = 400;
  const bool negative = take_letter(text, '-');
  const std::string_view whole = take_digits(text);
  if (whole.empty() || (whole.size() > 1 && whole.front() == '0')) return false;
  const bool has_point = take_letter(text, '.');
  const std::string_view fraction = take_digits(text);
  if (has_point && fraction.empty()) return false;
  std::int64_t point = std::ssize(whole);
  if (take_letter(text, 'e') || take_letter(text, 'E')) {
    const std::optional<std::int64_t> exponent = parse_int(std::exchange(text, {}));
    if (!exponent || *exponent < -kMaxExponent || *exponent > kMaxExponent) return false;
    point += *exponent;
  }
  if (!text.empty()) return false;

  cell.assign(whole).append(fraction);
  const std::size_t zeros = std::min(cell.find_first_not_of('0'), cell.size());
  cell.erase(0, zeros).erase(cell.find_last_not_of('0') + 1);
  point = cell.empty() ? 1 : point - static_cast<std::int64_t>(zeros);
  const bool has_sign = negative && !cell.empty();
  const bool is_whole = point >= std::ssize(cell);
  if (is_whole) {
    cell.resize(point, '0');
  } else if (point > 0) {
    cell.insert(point, 1, '.');
  } else {
    cell.insert(0, -point, '0').insert(0, "0.");
  }
  if (has_sign) cell.insert(0, 1, '-');
  cell.insert(0, 1, static_cast<char>(is_whole ? Tag::Whole : Tag::Fraction));
  return true;
}

void make_text(std::string_view text, std::string& cell) {
  cell.assign(1, static_cast<char>(Tag::Text)).append(text);
}

/// The sequence of an object's keys means nothing.
Value with_sorted_keys(const Value& value) {
  if (value.kind() == Kind::Array) {
    Value::Array items;
    for (const Value& item : value.array()) items.push_back(with_sorted_keys(item));
    return Value(std::move(items));
  }
  if (value.kind() != Kind::Map) return value;
  Value::Map entries;
  for (const auto& [key, item] : value.map()) entries.emplace_back(key, with_sorted_keys(item));
  std::ranges::sort(entries, {}, &Value::Map::value_type::first);
  return Value(std::move(entries));
}

Value value_of(std::string_view cell) {
  if (cell.empty()) return {};
  const std::string_view text = cell.substr(1);
  if (has_tag(cell, Tag::Text) || has_tag(cell, Tag::Other)) return Value(text);
  const std::optional<Decimal> number = parse_decimal(text);
  return number ? Value(*number) : Value(text);
}

/// Sets `cell`, to nothing for null. A number has one spelling: 3, 3.0 and 0.3e1 are all "3". If
/// not `typed`, text is taken for what it looks like, and an empty one for null.
void make_cell(std::string_view text, bool typed, std::string& cell) {
  if (!typed && text.empty()) return cell.clear();
  if (typed || !make_number(text, cell)) make_text(text, cell);
}

void make_cell(const Value& value, bool typed, std::string& cell) {
  if (value.is_null()) return cell.clear();
  if (value.kind() == Kind::String) return make_cell(value.as<std::string>(), typed, cell);
  const std::string text = to_text(is_boxed(value.kind()) ? with_sorted_keys(value) : value);
  if (is_numeric(value.kind()) && make_number(text, cell)) return;
  make_text(text, cell);
  if (typed) cell.front() = static_cast<char>(Tag::Other);
}

/// For a number that equals only one of its own type and spelling.
void make_exact_cell(const Value& number, std::string& cell) {
  cell.assign(1, static_cast<char>(Tag::Other)).append(to_text(number));
  cell.append(" (").append(kind_name(number.kind())).append(")");
}

/// Calls `visit(name, cell)` for each cell of a row. It may take the cell's text.
template <class Visit>
void for_each_cell(const FileColumns& file, const Batch& batch, Row row, bool typed,
                   std::string& cell, const Visit& visit) {
  const auto add = [&]<class T>(std::string_view name, const T& value) {
    make_cell(value, typed, cell);
    if constexpr (std::is_same_v<T, Value>) {
      if (file.exact && is_numeric(value.kind())) make_exact_cell(value, cell);
    }
    visit(name, cell);
  };
  for (const Field& field : file.fields)
    add(field.name, shown_value(batch[field.id], row, field.type));
  if (file.extras && !batch[*file.extras].is_null(row))
    for_each_extra(batch[*file.extras].values<Text>()[row], add, add);
}

/// Finds the entries of a map for each row's names, which are mostly those of the row before.
template <class Entry>
class NameCache {
 public:
  void start_row() { place_ = 0; }

  template <class LookUp>
  Entry& find(std::string_view name, const LookUp& look_up) {
    if (place_ == entries_.size()) entries_.push_back(nullptr);
    Entry*& entry = entries_[place_++];
    if (entry == nullptr || entry->first != name) entry = &look_up();
    return *entry;
  }

 private:
  std::vector<Entry*> entries_;
  std::size_t place_ = 0;
};

/// Takes a number out of its cell.
double take_number(std::string& cell) {
  if (!has_tag(cell, Tag::Whole) && !has_tag(cell, Tag::Fraction)) return 0;
  const std::optional<double> number = parse_float(std::string_view(cell).substr(1));
  if (number) cell.assign(1, static_cast<char>(Tag::Inexact));
  return number.value_or(0);
}

}  // namespace

std::unique_ptr<Consumer> StoredFiles::consumer(std::size_t file, Worker& worker) {
  return for_each_batch([this, file, &worker, numbering = Numbering()](const Batch& batch) mutable {
    add(file, numbering.take(worker, batch.size()), batch);
  });
}

void StoredFiles::add(std::size_t file, std::int64_t position, const Batch& batch) {
  FactsByName seen;
  NameCache<FactsByName::value_type> names;
  const auto note = [&](std::string_view name, std::string_view cell) {
    auto& [key, facts] = names.find(name, [&]() -> auto& {
      const ColumnFacts fresh{.first = {file, position, seen.size()}};
      return *seen.try_emplace(std::string(name), fresh).first;
    });
    facts.has_value |= !cell.empty();
    facts.has_fraction |= has_tag(cell, Tag::Fraction);
  };
  std::string scratch;
  for (Row row = 0; row < batch.size(); ++row) {
    names.start_row();
    for_each_cell(files_[file], batch, row, typed_, scratch, note);
  }
  const BatchStore::Ticket ticket = store_.put(batch);

  const std::scoped_lock lock(mutex_);
  parts_[file].push_back({position, ticket});
  for (const auto& [name, facts] : seen) {
    ColumnFacts& known = facts_.try_emplace(name, facts).first->second;
    known.first = std::min(known.first, facts.first);
    known.is_named[file] = true;
    known.has_value |= facts.has_value;
    known.has_fraction |= facts.has_fraction;
  }
}

void StoredFiles::settle(const DiffRequest& request, DiffResult& result) {
  for (std::size_t file = 0; file < parts_.size(); ++file) {
    std::ranges::sort(parts_[file], {}, &StoredBatch::position);
    for (StoredBatch& part : parts_[file]) {
      part.first_row = result.rows[file] + 1;
      result.rows[file] += part.ticket.rows;
    }
  }

  std::vector<FactsByName::value_type*> columns;
  for (FactsByName::value_type& column : facts_) columns.push_back(&column);
  std::ranges::sort(columns, {}, [](const auto* column) { return column->second.first; });
  for (auto* const column : columns) {
    auto& [name, facts] = *column;
    const std::size_t lacking = facts.is_named[0] ? 1 : 0;
    const bool is_lacking = !facts.is_named[lacking] && result.rows[lacking] > 0 &&
                            (facts.has_value || !files_[lacking].omits_nulls);
    (is_lacking ? result.own_columns[1 - lacking] : result.columns).push_back(name);
  }
  if (!request.key.empty()) put_key_first(request, result);

  const std::size_t key_size = result.by_key ? result.by_key->key.size() : 0;
  for (const std::string& name : result.columns) {
    ColumnFacts& facts = facts_.at(name);
    if (request.tolerance > 0 && facts.has_fraction && compared_ >= key_size)
      inexact_columns_.push_back(compared_);
    facts.index = compared_++;
  }
}

Batch StoredFiles::take_keyed(std::size_t file, const StoredBatch& part) {
  const Batch batch = store_.take(part.ticket);
  Column keys = Column::allocate(Kind::String, batch.size());
  std::vector<Column> numbers(inexact_columns_.size());
  for (Column& column : numbers) column = Column::allocate(Kind::Float, batch.size());

  NameCache<FactsByName::value_type> names;
  std::vector<std::string> cells(compared_);
  std::string scratch;
  ByteWriter key;
  for (Row row = 0; row < batch.size(); ++row) {
    for (std::string& cell : cells) cell.clear();
    names.start_row();
    for_each_cell(
        files_[file], batch, row, typed_, scratch, [&](std::string_view name, std::string& cell) {
          const auto& column = names.find(name, [&]() -> auto& { return *facts_.find(name); });
          if (column.second.index) cells[*column.second.index].swap(cell);
        });
    for (std::size_t i = 0; i < numbers.size(); ++i)
      numbers[i].mutable_values<double>()[row] = take_number(cells[inexact_columns_[i]]);
    key.clear();
    for (const std::string& cell : cells) encode_text(cell, key);
    keys.mutable_values<Text>()[row] = keys.arena().copy(key.view());
  }

  Column rows = Column::allocate(Kind::Int, batch.size());
  const std::span<std::int64_t> row_numbers = rows.mutable_values<std::int64_t>();
  std::iota(row_numbers.begin(), row_numbers.end(), static_cast<std::int64_t>(part.first_row));
  Batch keyed(batch.size());
  keyed.set(kKey, keys);
  keyed.set(kFile,
            Column::constant(Kind::Int, Value(static_cast<std::int64_t>(file)), batch.size()));
  keyed.set(kRow, rows);
  for (std::size_t i = 0; i < numbers.size(); ++i) keyed.set(number_column(i), numbers[i]);
  return keyed;
}

std::vector<Value> StoredFiles::values_of(Text key, std::span<const double> numbers) const {
  std::vector<Value> values;
  for (const char* in = key.data(); in != key.data() + key.size();) {
    const std::string_view cell = decode_text(in);
    if (has_tag(cell, Tag::Inexact)) {
      const auto place = std::ranges::find(inexact_columns_, values.size());
      values.emplace_back(numbers[place - inexact_columns_.begin()]);
    } else {
      values.push_back(value_of(cell));
    }
  }
  return values;
}

}  // namespace headrace::comparison
