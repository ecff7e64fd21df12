#include "inspect/diff/cells.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "column/codec.h"
#include "column/parse.h"
#include "column/print.h"
#include "format/digits.h"

namespace headrace::comparison {
namespace {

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

}  // namespace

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

void make_exact_cell(const Value& number, std::string& cell) {
  cell.assign(1, static_cast<char>(Tag::Other)).append(to_text(number));
  cell.append(" (").append(kind_name(number.kind())).append(")");
}

std::vector<Value> values_of(std::string_view key, std::span<const double> numbers,
                             std::span<const std::size_t> inexact_columns) {
  std::vector<Value> values;
  for (const char* in = key.data(); in != key.data() + key.size();) {
    const std::string_view cell = decode_text(in);
    if (has_tag(cell, Tag::Inexact)) {
      const auto place = std::ranges::find(inexact_columns, values.size());
      values.emplace_back(numbers[place - inexact_columns.begin()]);
    } else {
      values.push_back(value_of(cell));
    }
  }
  return values;
}

bool is_close(double a, double b, double tolerance) {
  return std::abs(a - b) <= tolerance * std::max(std::abs(a), std::abs(b));
}

}  // namespace headrace::comparison
