// Whatever a short form or a short cell accepts, it must read exactly as the plain parser does.
#include "format/short_forms.h"

#include <gtest/gtest.h>

#include <random>
#include <string>

#include "base/buffer.h"
#include "base/strings.h"
#include "column/parse.h"
#include "every_target.h"
#include "format/short_cells.h"

namespace headrace {
namespace {

/// So that the sign of zero and the scale of a decimal count.
template <class T>
auto bytes_of(const T& value) {
  return std::bit_cast<std::array<char, sizeof(T)>>(value);
}

/// Returns whether the short form took the text. Digits follow it, as they may in a file.
template <class T>
bool agrees(const std::string& text, const std::optional<T>& plain) {
  const std::string padded = text + std::string(kPadding, text.size() % 2 == 0 ? '7' : '.');
  T value{};
  if (!short_form::read(Text(padded.data(), text.size()), value)) return false;
  EXPECT_TRUE(plain && bytes_of(*plain) == bytes_of(value)) << printable(text);
  return true;
}

std::string mutated(std::string text, std::mt19937& random) {
  constexpr std::string_view kNearMisses("0123456789-+.:/ TZe,\0\x80\xFF\xB0", 24);
  for (auto edits = random() % 3; edits > 0 && !text.empty(); --edits) {
    const std::size_t at = random() % text.size();
    text.replace(at, random() % 2, random() % 4 == 0 ? 0 : 1,
                 kNearMisses[random() % kNearMisses.size()]);
  }
  return text;
}

std::string digits(std::size_t count, std::mt19937& random) {
  std::string text;
  while (text.size() < count) text += static_cast<char>('0' + (random() % 10));
  return text;
}

TEST(ShortForms, NumbersAgreeWithThePlainParsers) {
  std::mt19937 random(1);
  int ints = 0;
  int floats = 0;
  for (int i = 0; i < 100'000; ++i) {
    std::string text = (random() % 3 == 0 ? "-" : "") + digits(random() % 10, random);
    text += (random() % 2 == 0 ? "." : "") + digits(random() % 11, random);
    text = mutated(text, random);
    ints += agrees(text, parse_int(text)) ? 1 : 0;
    floats += agrees(text, parse_float(text)) ? 1 : 0;
    agrees(text, parse_decimal(text));
  }
  EXPECT_GT(ints, 10'000);
  EXPECT_GT(floats, ints);
}

TEST(ShortForms, TheLongestFloatsAndNegativeZeroAreExact) {
  for (const char* text :
       {"99999999.9999999", "0.00000000000001", "9007199.25474099", "-0", "-0.0"}) {
    EXPECT_TRUE(agrees(text, parse_float(text))) << text;
  }
}

TEST(ShortForms, EveryDayButTheLeapDayIsRead) {
  for (const int year :
       {0, 1, 99, 100, 400, 1600, 1899, 1900, 1970, 2000, 2023, 2024, 2100, 9999}) {
    int days = 0;
    for (int month = 0; month < 100; ++month) {
      for (int day = 0; day < 34; ++day) {
        const std::string text = formatted("{:04}-{:02}-{:02}", year, month, day);
        days += agrees(text, parse_date(text)) ? 1 : 0;
      }
    }
    EXPECT_EQ(days, 365) << year;
  }
}

TEST(ShortForms, TimesAgreeWithThePlainParsers) {
  std::mt19937 random(2);
  int times = 0;
  for (int i = 0; i < 50'000; ++i) {
    const std::string day =
        formatted("{:04}-{:02}-{:02}", random() % 10'000, random() % 14, random() % 33);
    const std::string date = mutated(day, random);
    agrees(date, parse_date(date));
    std::string time = formatted("{}{}{:02}:{:02}:{:02}", day, "T "[random() % 2], random() % 26,
                                 random() % 63, random() % 63);
    if (random() % 2 == 0) time += "." + digits(random() % 12, random);
    if (random() % 2 == 0) time += "Z";
    time = mutated(time, random);
    times += agrees(time, parse_date_time(time)) ? 1 : 0;
  }
  EXPECT_GT(times, 5'000);
}

TEST(ShortForms, BoolsAgreeWithThePlainParser) {
  std::mt19937 random(3);
  EXPECT_TRUE(agrees("true", parse_bool("true")) && agrees("false", parse_bool("false")));
  for (int i = 0; i < 5'000; ++i) {
    const std::string text = mutated(i % 2 == 0 ? "true" : "false", random);
    agrees(text, parse_bool(text));
  }
}

/// Reads runs of cells from `make`, and returns how many were taken.
template <class T, class Make, class Parse>
int short_cells_taken(Kind kind, int runs, Make make, Parse parse) {
  int taken = 0;
  for (int run = 0; run < runs; ++run) {
    ShortCells cells{};
    std::array<std::string, ShortCells::kCount> texts;
    for (std::size_t i = 0; i < texts.size(); ++i) {
      texts[i] = make();
      const std::string padded = texts[i] + std::string(16, "7.-"[i % 3]);
      cells.sizes[i] = texts[i].size();
      cells.first_bytes[i] = short_form::load(padded.data());
      cells.next_bytes[i] = short_form::load(padded.data() + 8);
    }
    std::array<T, ShortCells::kCount> values{};
    const auto [missed, empty] = read_short_cells(kind, cells, values.data());
    EXPECT_EQ(read_short_cells(kind, cells, nullptr).missed, missed);
    for (std::size_t i = 0; i < texts.size(); ++i) {
      EXPECT_EQ((empty >> i) % 2 != 0, texts[i].empty());
      EXPECT_TRUE(!texts[i].empty() || bytes_of(values[i]) == bytes_of(T{}));
      if ((missed >> i) % 2 != 0) continue;
      ++taken;
      const std::optional<T> plain = parse(texts[i]);
      EXPECT_TRUE(plain && bytes_of(*plain) == bytes_of(values[i])) << printable(texts[i]);
    }
  }
  return taken;
}

TEST(ShortCells, NumbersAgreeWithThePlainParsers) {
  std::mt19937 random(4);
  const auto number = [&] {
    std::string text = (random() % 3 == 0 ? "-" : "") + digits(random() % 7, random);
    text += (random() % 2 == 0 ? "." : "") + digits(random() % 5, random);
    return mutated(text, random);
  };
  on_every_simd_target([&] {
    EXPECT_GT(short_cells_taken<std::int64_t>(Kind::Int, 300, number, parse_int), 3'000);
    EXPECT_GT(short_cells_taken<double>(Kind::Float, 600, number, parse_float), 12'000);
  });
}

TEST(ShortCells, DatesAgreeWithThePlainParser) {
  std::mt19937 random(5);
  const auto date = [&] {
    const auto year = random() % 2 == 0 ? random() % 10'000 : random() % 100 * 100;
    return mutated(formatted("{:04}-{:02}-{:02}", year, random() % 18, random() % 33), random);
  };
  const auto parse = [](std::string_view text) { return parse_date(text); };
  on_every_simd_target(
      [&] { EXPECT_GT(short_cells_taken<Date>(Kind::Date, 600, date, parse), 6'000); });
}

}  // namespace
}  // namespace headrace
