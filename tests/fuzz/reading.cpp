#include "reading.h"

#include <cstdio>
#include <optional>
#include <utility>

#include "column/print.h"

namespace headrace::fuzz {
namespace {

/// Appends a line for each row: its number, and its values or why it failed.
void describe(RowBlock& block, std::size_t width, std::string& text) {
  RowFailures failures;
  block.check_rows(failures);
  std::vector<Column> columns;
  columns.reserve(width);
  for (std::size_t column = 0; column < width; ++column) {
    columns.push_back(block.read(column, failures));
  }
  const std::vector<Row> passed = failures.survivors(block.size());
  const Column extras = block.read_extras(passed);

  std::vector<std::string> lines(block.size());
  for (std::size_t i = 0; i < passed.size(); ++i) {
    for (const Column& column : columns) lines[passed[i]] += to_json(column.value(passed[i])) + ',';
    lines[passed[i]] += to_text(extras.value(i));
  }
  for (const RowFailure& failure : failures.all()) {
    lines[failure.row] = failure.message;
    for (std::size_t column = 0; column < width; ++column) {
      lines[failure.row] += to_text(block.read_raw(column, {&failure.row, 1}).value(0));
    }
  }
  std::vector<std::int64_t> numbers(block.size());
  block.row_numbers(numbers);
  for (std::size_t row = 0; row < lines.size(); ++row) {
    text += formatted("{}: {}\n", numbers[row], lines[row]);
  }
}

/// Nothing if the file is refused.
std::optional<std::string> read(const TextFormat& format, const ReadOptions& options,
                                std::string_view text, std::size_t piece_size,
                                std::size_t batch_rows) {
  const ReadRequest request{.options = options,
                            .built = std::vector(options.columns.size(), true),
                            .extras = true,
                            .batch_rows = batch_rows};
  auto bytes = sequential_bytes([text](char* into, std::size_t size) mutable {
    const std::size_t copied = text.copy(into, size);
    text.remove_prefix(copied);
    return copied;
  });
  try {
    std::string rows;
    const auto reader = format.read_text(std::move(bytes), {}, request, piece_size, {});
    while (const auto piece = reader->next_piece()) {
      piece->load([&](RowBlock& block) { describe(block, options.columns.size(), rows); });
    }
    return rows;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

ReadOptions options_with_every_kind(const FileFormat& format) {
  ReadOptions options{.format = format};
  for (const auto& [name, kind] : {std::pair{"s", Kind::String},
                                   {"i", Kind::Int},
                                   {"f", Kind::Float},
                                   {"m", Kind::Decimal},
                                   {"b", Kind::Bool},
                                   {"d", Kind::Date},
                                   {"t", Kind::DateTime},
                                   {"a", Kind::Any}}) {
    options.columns.push_back({{name, {}}, {kind, true}});
  }
  return options;
}

void read_both_ways(const TextFormat& format, const ReadOptions& options, std::string_view text,
                    std::size_t piece_size) {
  const auto whole = read(format, options, text, text.size() + 1, 64);
  const auto pieced = read(format, options, text, piece_size, 3);
  if (whole != pieced) {
    std::fprintf(stderr, "whole:\n%s\nin pieces:\n%s\n", whole.value_or("refused").c_str(),
                 pieced.value_or("refused").c_str());
  }
  HEADRACE_CHECK(whole == pieced);
}

}  // namespace headrace::fuzz
