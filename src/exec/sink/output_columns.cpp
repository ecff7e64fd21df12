#include "exec/sink/output_columns.h"

#include <algorithm>

#include "column/decimal.h"
#include "column/extras.h"
#include "column/print.h"
#include "exec/source/undeclared_names.h"

namespace headrace {
namespace {

/// A null row may hold a leftover, which would be read as that row's columns.
Column with_empty_nulls(const Column& extras) {
  if (extras.null_mask() == nullptr) return extras;
  Column blanked = Column::allocate(Kind::String, extras.size());
  blanked.keep_alive(extras);
  for (std::size_t row = 0; row < extras.size(); ++row) {
    blanked.mutable_values<Text>()[row] =
        extras.is_null(row) ? kEmptyText : extras.values<Text>()[row];
  }
  return blanked;
}

/// One undeclared column as a String or Any column. It is null in the rows that lack it.
Column undeclared_column(const Column& extras, std::string_view wanted, Kind kind) {
  Column column = Column::nulls(kind, extras.size());
  column.keep_alive(extras);
  for (std::size_t row = 0; row < extras.size(); ++row) {
    const auto on_text = [&](std::string_view name, Text text) {
      if (name != wanted) return;
      if (kind != Kind::String) return column.set(row, Value(text));
      column.mutable_values<Text>()[row] = text;
      column.mutable_null_mask()[row] = 0;
    };
    const auto on_value = [&](std::string_view name, const Value& value) {
      if (name != wanted || value.is_null()) return;
      column.set(row, kind == Kind::String ? Value(to_text(value)) : value);
    };
    for_each_extra(extras.values<Text>()[row], on_text, on_value);
  }
  return column;
}

Column rounded(const Column& column, int scale) {
  if (column.kind() != Kind::Decimal && column.kind() != Kind::Any) return column;
  Column result = Column::allocate(column.kind(), column.size());
  if (column.kind() == Kind::Decimal) {
    std::ranges::transform(column.values<Decimal>(), result.mutable_values<Decimal>().begin(),
                           [scale](Decimal value) { return decimal::round(value, scale); });
  } else {
    std::ranges::transform(column.values<Value>(), result.mutable_values<Value>().begin(),
                           [scale](const Value& value) {
                             if (value.kind() != Kind::Decimal) return value;
                             return Value(decimal::round(value.as<Decimal>(), scale));
                           });
  }
  result.add_nulls_of(column);
  return result;
}

}  // namespace

OutputColumns::OutputColumns(const Write& write) : write_(write) {
  for (const Write::Source& source : write.sources) {
    if (!source.id) sought_.push_back(&source.undeclared);
  }
  needed_ = sought_.size();
  for (const Name& name : write.new_names) sought_.push_back(&name);
  seen_ = std::vector<std::atomic<bool>>(sought_.size());
}

OutputRows OutputColumns::of(Batch& batch) const {
  if (write_.extras) batch.set(*write_.extras, with_empty_nulls(batch[*write_.extras]));
  OutputRows rows{.size = batch.size()};
  rows.columns.reserve(write_.sources.size());
  for (const Write::Source& source : write_.sources) {
    const Kind kind = write_.request.types[rows.columns.size()].kind;
    Column column = source.id
                        ? batch[*source.id]
                        : undeclared_column(batch[*write_.extras], source.undeclared.text, kind);
    rows.columns.push_back(source.scale ? rounded(column, *source.scale) : std::move(column));
  }
  if (write_.extras) {
    const std::span<const Text> extras = batch[*write_.extras].values<Text>();
    if (!std::ranges::all_of(extras, &Text::empty)) rows.extras = extras;
  }
  return rows;
}

void OutputColumns::note_written(const OutputRows& rows) {
  if (!has_rows_) has_rows_ = true;
  if (std::ranges::all_of(seen_, [](const std::atomic<bool>& seen) { return seen.load(); })) return;
  const auto note = [&](std::string_view name, const auto& /*value*/) {
    for (std::size_t i = 0; i < sought_.size(); ++i) {
      if (sought_[i]->text == name && !seen_[i]) seen_[i] = true;
    }
  };
  for (const Text extras : rows.extras) for_each_extra(extras, note, note);
}

std::vector<Diagnostic> OutputColumns::warnings(std::string_view sink) const {
  std::vector<Diagnostic> warnings;
  for (std::size_t i = 0; i < sought_.size() && has_rows_; ++i) {
    const std::string name = printable(sought_[i]->text);
    if (i < needed_ && !seen_[i]) {
      warnings.push_back(Diagnostic::warning(
                             "W365", formatted("`mapping` of `{}` reads `{}`, which no written row "
                                               "had, so that column is empty",
                                               sink, name))
                             .at(sought_[i]->span)
                             .help("check its spelling against the input"));
    } else if (i >= needed_ && seen_[i]) {
      warnings.push_back(
          Diagnostic::warning("W366", formatted("`mapping` of `{}` writes `{}` in place of an "
                                                "undeclared column of that name",
                                                sink, name))
              .at(sought_[i]->span)
              .help(
                  "choose another name, `exclude` that column, or set `include_unmapped: false`"));
    }
  }
  return warnings;
}

void widen_as_rows_would(Writer& writer, const Plan& plan, const Write& write,
                         std::size_t destination, SourceFindings* findings) {
  if (write.request.options.format != Format::Csv) return;
  const auto goes_there = [&](std::size_t file) {
    return !write.file || write.destination_of_file[file] == destination;
  };
  ByteWriter row;
  for (const std::string& name : undeclared_names(plan, write.extras_from, findings, goes_there)) {
    append_extra(name, std::string_view(), row);
  }
  writer.widen(row.view());
}

}  // namespace headrace
