#include "column/print.h"

#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>
#include <random>

#include "column/calendar.h"

namespace headrace {
namespace {

template <class T>
std::string printed(T value) {
  return to_text(Value(value));
}

/// The standard library's shortest digits. Its fixed format is ours below 2^53.
std::string plain(double value) {
  std::array<char, kMaxScalarBytes> text{};
  char* const start = text.data();
  return {start, std::to_chars(start, start + text.size(), value, std::chars_format::fixed).ptr};
}

TEST(Print, IntsOfEveryLength) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 100'000; ++i) {
    const auto value = static_cast<std::int64_t>(random()) >> (i % 64);
    ASSERT_EQ(printed(value), std::to_string(value));
  }
  for (std::int64_t power = 1; power < 1'000'000'000'000'000'000; power *= 10) {
    EXPECT_EQ(printed(power), std::to_string(power));
    EXPECT_EQ(printed(power - 1), std::to_string(power - 1));
  }
  EXPECT_EQ(printed(std::numeric_limits<std::int64_t>::min()), "-9223372036854775808");
}

TEST(Print, FloatsMatchTheStandardLibrary) {
  std::mt19937_64 random(2);
  for (int i = 0; i < 200'000; ++i) {
    // Mantissas that end in zeros make ties.
    const std::uint64_t mantissa = (random() >> 12) & (~0ULL << (random() % 53));
    const std::uint64_t exponent = 1000 + (random() % 76);
    const double price = static_cast<double>(random() % 10'000'000) / std::pow(10, i % 8);
    for (const double value : {std::bit_cast<double>(mantissa | (exponent << 52)), -price,
                               price * (i % 50), std::nextafter(price, 0.0)}) {
      ASSERT_EQ(printed(value), plain(value));
    }
  }
}

TEST(Print, FloatsAtTheEdges) {
  EXPECT_EQ(printed(-0.0), "-0");
  EXPECT_EQ(printed(1e23), "1" + std::string(23, '0'));
  EXPECT_EQ(printed(-5e-324), "-0." + std::string(323, '0') + "5");
  EXPECT_EQ(printed(-std::numeric_limits<double>::infinity()), "-inf");
  EXPECT_EQ(printed(-std::nan("")), "NaN");
}

TEST(Print, DecimalsKeepTheirScale) {
  const Int128 large = Int128{1'000'000'000'000'000'000} * 1'000'000'000'000'000'000;
  EXPECT_EQ(printed(Decimal(2200, 2)), "22.00");
  EXPECT_EQ(printed(Decimal(-5, 3)), "-0.005");
  EXPECT_EQ(printed(Decimal(0, 0)), "0");
  EXPECT_EQ(printed(Decimal(0, 10)), "0.0000000000");
  EXPECT_EQ(printed(Decimal(large + 7, 1)), "1" + std::string(35, '0') + ".7");
  EXPECT_EQ(printed(Decimal(-((large * 100) - 1), 38)), "-0." + std::string(38, '9'));
}

TEST(Print, DatesAndFractionsOfSeconds) {
  EXPECT_EQ(printed(kFirstDate), "0000-01-01");
  EXPECT_EQ(printed(kLastDate), "9999-12-31");
  EXPECT_EQ(printed(DateTime{-1, 0}), "1969-12-31T23:59:59");
  EXPECT_EQ(printed(DateTime{3723, 120'000'000}), "1970-01-01T01:02:03.120");
  EXPECT_EQ(printed(DateTime{0, 1000}), "1970-01-01T00:00:00.000001");
  EXPECT_EQ(printed(DateTime{0, 10}), "1970-01-01T00:00:00.000000010");
}

TEST(Print, CsvCellsOfEveryLength) {
  std::mt19937 random(1);
  for (std::size_t size = 0; size < 2000; ++size) {
    const std::size_t one_in = std::size_t{1} << (size % 9);
    std::string text;
    std::string quoted = "\"";
    for (std::size_t i = 0; i < size / 10; ++i) {
      text += random() % one_in == 0 ? "\"\";\n\r"[random() % 5] : 'x';
      quoted.append(text.back() == '"' ? 2 : 1, text.back());
    }
    ByteWriter out;
    append_csv_cell(text, ';', out);
    ASSERT_EQ(out.view(), text.find_first_not_of('x') == std::string::npos ? text : quoted + '"');
  }
}

TEST(Print, Json) {
  const Value items(Value::Array{Value(3.0), Value(1e20), Value(-1.5e-7), Value(std::nan("")),
                                 Value(Decimal(150, 2)), Value()});
  EXPECT_EQ(to_json(Value(Value::Map{{"a\"\n\x01", items}})),
            R"({"a\"\n\u0001":[3.0,1e20,-1.5e-7,null,"1.50",null]})");
}

}  // namespace
}  // namespace headrace
