#include "column/nested.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "base/diagnostic.h"
#include "column/narrow_floats.h"
#include "column/print.h"

namespace headrace {
namespace {

bool is_all_null(const Column& column) {
  const std::uint8_t* const mask = column.null_mask();
  return column.size() == 0 || (mask != nullptr && std::memchr(mask, 0, column.size()) == nullptr);
}

/// A null row's is 0, whatever its range.
Row child_count(const Column& nested, std::size_t row) {
  return nested.is_null(row) ? 0 : nested.ranges()[row].count;
}

/// The rows of the children that the column's values hold, if they are one run.
std::optional<ChildRows> single_run(const Column& nested) {
  ChildRows run;
  for (std::size_t row = 0; row < nested.size(); ++row) {
    const Row count = child_count(nested, row);
    if (count == 0) continue;
    const Row first = nested.ranges()[row].first;
    if (run.count == 0) run.first = first;
    if (first != run.first + run.count) return std::nullopt;
    run.count += count;
  }
  return run;
}

std::vector<Row> child_rows(const Column& nested) {
  std::size_t total = 0;
  for (std::size_t row = 0; row < nested.size(); ++row) total += child_count(nested, row);
  HEADRACE_CHECK(total < kNoRow);
  std::vector<Row> rows(total);
  Row* next = rows.data();
  for (std::size_t row = 0; row < nested.size(); ++row) {
    const Row count = child_count(nested, row);
    std::iota(next, next + count, nested.ranges()[row].first);
    next += count;
  }
  return rows;
}

/// Gives `to` the sizes and nulls of `from`'s rows, from `row` on. Returns the next free child.
Row append_ranges(const Column& from, Column& to, std::size_t row, Row child) {
  ChildRows* const ranges = to.mutable_values<ChildRows>().data() + row;
  for (std::size_t i = 0; i < from.size(); ++i) {
    ranges[i] = {child, child_count(from, i)};
    child += ranges[i].count;
  }
  if (from.null_mask() != nullptr && std::memchr(from.null_mask(), 1, from.size()) != nullptr)
    std::memcpy(to.mutable_null_mask() + row, from.null_mask(), from.size());
  return child;
}

}  // namespace

Column packed(const Column& nested) {
  const std::optional<ChildRows> run = single_run(nested);
  const std::vector<Row> rows = run ? std::vector<Row>() : child_rows(nested);
  std::vector<Column> children;
  for (const Column& child : nested.children())
    children.push_back(run ? child.slice(run->first, run->count) : take(child, rows));
  Column whole = Column::nested(nested.nested_type(), nested.size(), std::move(children));
  append_ranges(nested, whole, 0, 0);
  return whole;
}

bool is_nested_as(const Column& column, Type type) {
  return column.is_nested() && column.nested_type().interned_members == type.interned_members &&
         column.kind() == type.kind && column.nested_type().is_struct == type.is_struct;
}

Column field_of(const Column& structs, std::size_t field) {
  const Column& child = structs.children()[field];
  const std::optional<ChildRows> run = single_run(structs);
  if (run && run->count == structs.size()) return child.slice(run->first, run->count);
  std::vector<Row> rows(structs.size());
  for (std::size_t row = 0; row < rows.size(); ++row)
    rows[row] = child_count(structs, row) == 0 ? kNoRow : structs.ranges()[row].first;
  return take_or_null(child, rows);
}

Column structs_of(Type type, std::size_t size, std::vector<Column> fields) {
  Column structs = Column::nested(type, size, std::move(fields));
  for (Row row = 0; ChildRows& range : structs.mutable_values<ChildRows>()) range = {row++, 1};
  return structs;
}

Column lists_of(Type type, const Column& elements, Rows sizes) {
  Column lists = Column::nested(type.has_members() ? type : list_of({elements.kind()}),
                                sizes.size(), {elements});
  Row next = 0;
  for (std::size_t row = 0; row < sizes.size(); next += sizes[row++])
    lists.mutable_values<ChildRows>()[row] = {next, sizes[row]};
  if (type.has_members()) return lists;
  Column boxed = Column::allocate(Kind::Array, sizes.size());
  for (std::size_t row = 0; row < sizes.size(); ++row) boxed.set(row, lists.value(row));
  return boxed;
}

Column nulls_of(Type type, std::size_t size) {
  if (!type.has_members()) return Column::nulls(type.kind, size);
  std::vector<Column> children;
  for (const Member& member : type.members()) children.push_back(nulls_of(member.type, 0));
  Column column = Column::nested(type, size, std::move(children));
  std::memset(column.mutable_null_mask(), 1, size);
  return column;
}

Value shown_value(const Column& column, std::size_t row, Type type) {
  Value value = column.value(row);
  if (value.kind() == Kind::Decimal && type.is_unsigned) {
    const Int128 whole = value.as<Decimal>().coefficient();
    if (whole <= INT64_MAX) return Value(static_cast<std::int64_t>(whole));
    return {value.as<Decimal>(), to_text(value)};
  }
  if (value.kind() != Kind::Float || type.bits == 0 || !std::isfinite(value.as<double>()))
    return value;
  char text[kMaxScalarBytes];
  const double shortest = shortest_of_width(value.as<double>(), type.bits);
  return {value.as<double>(), std::string_view(text, print_json(text, shortest))};
}

std::string shown_text(const Column& column, std::size_t row, Type type) {
  const Value value = column.value(row);
  if (value.kind() != Kind::Float || type.bits == 0) return to_text(value);
  return to_text(Value(shortest_of_width(value.as<double>(), type.bits)));
}

std::size_t bytes_of_rows(const Column& column, std::size_t first, std::size_t count) {
  const std::size_t width = column.is_nested() ? sizeof(ChildRows) : value_width(column.kind());
  std::size_t bytes = count * (width + (column.null_mask() != nullptr ? 1 : 0));
  if (holds_text(column.kind())) {
    for (const Text text : column.values<Text>().subspan(first, count)) bytes += text.size();
  } else if (column.is_nested()) {
    // Ranges that follow each other are measured as one, and one that repeats only once.
    ChildRows measured;
    std::size_t measured_bytes = 0;
    for (std::size_t row = first; row < first + count;) {
      ChildRows run{column.ranges()[row].first, child_count(column, row)};
      for (++row; row < first + count && column.ranges()[row].first == run.first + run.count; ++row)
        run.count += child_count(column, row);
      if (run.first != measured.first || run.count != measured.count) {
        measured = run;
        measured_bytes = 0;
        for (const Column& child : column.children())
          measured_bytes += bytes_of_rows(child, run.first, run.count);
      }
      bytes += measured_bytes;
    }
  } else if (is_boxed(column.kind())) {
    for (const Value& value : column.values<Value>().subspan(first, count))
      bytes += value.heap_bytes();
  }
  return bytes;
}

std::size_t leaf_count(const Type& type) {
  std::size_t count = type.has_members() ? 0 : 1;
  for (const Member& member : type.members()) count += leaf_count(member.type);
  return count;
}

void check_keys(const Column& maps, RowFailures& failures) {
  const Column& keys = maps.children()[0];
  std::vector<Row> entries;
  visit_kind(keys.kind(), [&]<class T>(std::type_identity<T>) {
    const std::span<const T> values = keys.values<T>();
    const auto order = [&](Row a, Row b) { return order_of(values[a], values[b]); };
    for (Row row = 0; row < maps.size(); ++row) {
      entries.resize(maps.ranges()[row].count);
      std::ranges::iota(entries, maps.ranges()[row].first);
      if (std::ranges::any_of(entries, [&](Row entry) { return keys.is_null(entry); }))
        failures.add({.row = row, .message = "a key is null"});
      std::ranges::sort(entries, [&](Row a, Row b) { return std::is_lt(order(a, b)); });
      const auto twice = std::ranges::adjacent_find(
          entries, [&](Row a, Row b) { return std::is_eq(order(a, b)); });
      if (twice == entries.end()) continue;
      failures.add(
          {.row = row, .message = "the map has a key twice", .value = to_text(keys.value(*twice))});
    }
  });
}

Value boxed_value(const Column& nested, ChildRows range) {
  const Type& type = nested.nested_type();
  const std::span<const Member> members = type.members();
  const auto part = [&](std::size_t member, Row row) {
    return shown_value(nested.children()[member], range.first + row, members[member].type);
  };
  if (type.kind == Kind::Array) {
    Value::Array items(range.count);
    for (Row row = 0; row < range.count; ++row) items[row] = part(0, row);
    return Value(std::move(items));
  }
  Value::Map entries;
  entries.reserve(type.is_struct ? members.size() : range.count);
  for (Row row = 0; row < range.count; ++row) {
    if (!type.is_struct) entries.emplace_back(to_text(part(0, row)), part(1, row));
    for (std::size_t i = 0; type.is_struct && i < members.size(); ++i)
      entries.emplace_back(members[i].name, part(i, row));
  }
  return Value(std::move(entries));
}

std::optional<Column> concat_nested(std::span<const Column> parts) {
  const auto model = std::ranges::find_if(parts, &Column::is_nested);
  if (model == parts.end()) return std::nullopt;
  const Type type = model->nested_type();
  std::vector<Column> wholes;
  std::size_t size = 0;
  for (const Column& part : parts) {
    const bool is_alike = is_nested_as(part, type);
    if (!is_alike && !is_all_null(part)) return std::nullopt;
    wholes.push_back(is_alike ? packed(part) : nulls_of(type, part.size()));
    size += part.size();
  }
  std::vector<Column> children(type.members().size());
  std::vector<Column> pieces(wholes.size());
  for (std::size_t i = 0; i < children.size(); ++i) {
    for (std::size_t part = 0; part < wholes.size(); ++part)
      pieces[part] = wholes[part].children()[i];
    children[i] = concat(pieces);
  }
  Column whole = Column::nested(type, size, std::move(children));
  std::size_t row = 0;
  Row child = 0;
  for (const Column& part : wholes)
    child = append_ranges(part, whole, std::exchange(row, row + part.size()), child);
  return whole;
}

}  // namespace headrace
