// The reader against a parser that takes one byte at a time, with seams at every offset and on
// every instruction set.
#include <gtest/gtest.h>

#include <optional>
#include <random>
#include <string>
#include <vector>

#include "every_target.h"
#include "format/csv/format.h"
#include "format/csv/scanner.h"

namespace headrace {
namespace {

constexpr std::size_t kWidth = 3;
using Cells = std::vector<std::string>;

struct Table {
  /// A row with a stray quote or the wrong number of cells is left empty.
  std::vector<Cells> rows;
  bool ends_in_quotes = false;
  bool operator==(const Table&) const = default;
};

/// The text of the quoted cell at `at`, which moves past its closing quote. Nothing if it has none.
std::optional<std::string> parse_quoted(const std::string& text, std::size_t& at) {
  std::string cell;
  for (++at; at < text.size(); cell += text[at++]) {
    if (text[at] != '"') continue;
    if (text[++at] != '"') return cell;
  }
  return std::nullopt;
}

Table parse_plainly(const std::string& body) {
  const std::string text = body + "\n";
  Table table;
  for (std::size_t at = 0; (at = text.find_first_not_of("\r\n", at)) != std::string::npos;) {
    Cells row;
    bool has_stray = false;
    do {
      const std::size_t start = at;
      const std::optional<std::string> quoted = text[at] == '"' ? parse_quoted(text, at) : "";
      table.ends_in_quotes = !quoted;
      if (!quoted) return table;
      std::size_t end = text.find_first_of(",\r\n", at);
      row.push_back(*quoted + text.substr(at, end - at));
      if (at != start && at != end) {
        has_stray = true;
        end = std::min(end, text.find_first_of("\r\n", start));
      }
      at = end;
    } while (text[at++] == ',');
    table.rows.push_back(row.size() == kWidth && !has_stray ? row : Cells());
  }
  return table;
}

void append_block(RowBlock& block, Table& table) {
  RowFailures failures;
  block.check_rows(failures);
  std::vector<std::int64_t> numbers(block.size());
  block.row_numbers(numbers);
  EXPECT_EQ(numbers.front(), static_cast<std::int64_t>(table.rows.size()) + 1);
  const std::size_t first = table.rows.size();
  table.rows.resize(first + block.size());
  for (std::size_t column = 0; column < kWidth; ++column) {
    const Column cells = block.read(column, failures);
    for (const Row row : failures.survivors(block.size())) {
      table.rows[first + row].emplace_back(cells.values<Text>()[row]);
    }
  }
}

Table read_in_pieces(const std::string& body, std::size_t piece_size) {
  ReadOptions options;
  for (const char* name : {"a", "b", "c"}) options.columns.push_back({{name, {}}, {Kind::String}});
  const ReadRequest request{.options = options, .batch_rows = 4};
  auto bytes = sequential_bytes(
      [text = "a,b,c\n" + body, at = std::size_t{0}](char* into, std::size_t size) mutable {
        const std::size_t copied = text.copy(into, size, at);
        at += copied;
        return copied;
      });
  const auto reader = csv::format().read_text(std::move(bytes), {}, request, piece_size, {});
  Table table;
  try {
    while (const auto piece = reader->next_piece()) {
      piece->load([&](RowBlock& block) { append_block(block, table); });
    }
  } catch (const Error& error) {
    const std::string row = formatted("quote that opens in row {}", table.rows.size() + 1);
    EXPECT_TRUE(error.diagnostic().message.ends_with(row)) << error.what();
    table.ends_in_quotes = true;
  }
  return table;
}

std::string noise(std::string_view alphabet, std::size_t size, std::mt19937& random) {
  std::string text;
  while (text.size() < size) text += alphabet[random() % alphabet.size()];
  return text;
}

/// Mostly rows of the right width, in all the spellings that mislead a guess.
std::string random_file(std::mt19937& random) {
  if (random() % 4 == 0) return noise("ab,,\"\"\n\r", random() % 200, random);
  std::string text;
  for (auto rows = random() % 9; rows > 0; --rows) {
    for (std::size_t cell = 0; cell < kWidth; ++cell) {
      const std::size_t size = random() % (random() % 12 == 0 ? 150 : 6);
      if (random() % 2 == 0) {
        text += noise(random() % 4 == 0 ? "xyz\"" : "xyz", size, random);
      } else {
        text += '"';
        for (const char byte : noise("xy,\n\r\"", size, random))
          text.append(byte == '"' ? 2 : 1, byte);
        text += random() % 10 == 0 ? "\"tail" : "\"";
      }
      text += cell + 1 < kWidth ? "," : noise("\n\n\r", 1 + (random() % 3), random);
    }
  }
  if (!text.empty() && random() % 3 == 0) text.pop_back();
  return text;
}

TEST(CsvReader, AgreesWithAPlainParserWhereverTheSeamsFall) {
  std::mt19937 random(1);
  on_every_simd_target([&] {
    for (int round = 0; round < 40; ++round) {
      // The first rows show that there is no trailing delimiter.
      const std::string text = "a,b,c\na,b,c\n" + random_file(random);
      const Table expected = parse_plainly(text);
      for (std::size_t piece_size = 1; piece_size <= text.size() + 1; ++piece_size) {
        ASSERT_TRUE(read_in_pieces(text, piece_size) == expected)
            << "pieces of " << piece_size << ": " << printable(text, text.size() * 4);
      }
    }
  });
}

TEST(CsvReader, HalvesPairsOfQuotesWhereverTheyFall) {
  std::mt19937 random(2);
  on_every_simd_target([&] {
    for (std::size_t size = 0; size < 300; ++size) {
      const std::string plain = noise(size % 2 == 0 ? "x\"" : "abcdefgh\"", size, random);
      std::string doubled;
      for (const char byte : plain) doubled.append(byte == '"' ? 2 : 1, byte);
      const auto halved = [](const std::string& text) -> std::optional<std::string> {
        const std::string padded = text + std::string(kPadding, '"');
        const Buffer room(text.size());
        char* const end = csv::halve_quotes({padded.data(), text.size()}, '"', room.data());
        return end == nullptr ? std::nullopt : std::optional(std::string(room.data(), end));
      };
      ASSERT_EQ(halved(doubled), plain);
      ASSERT_EQ(halved(doubled + '"'), std::nullopt);
      ASSERT_EQ(halved(doubled + "\"x\""), std::nullopt);
    }
  });
}

}  // namespace
}  // namespace headrace
