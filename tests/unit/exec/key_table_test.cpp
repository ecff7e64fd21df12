#include "exec/hash/key_table.h"

#include <gtest/gtest.h>

#include <string>

namespace headrace {
namespace {

/// With `collide`, all keys have one hash.
std::vector<Row> numbered(Kind kind, const std::vector<Value>& values, bool collide = false) {
  const std::vector keys{Column::of(kind, values)};
  std::vector<std::uint64_t> hashes(values.size());
  if (!collide) hash_keys(keys, hashes);
  std::vector<Row> groups(values.size());
  KeyTable table({kind});
  table.insert(keys, hashes, groups);
  const Column kept = table.keys(groups).front();
  for (std::size_t row = 0; row < values.size(); ++row) {
    EXPECT_TRUE(std::is_eq(compare(kept.value(row), values[row])));
  }
  return groups;
}

TEST(KeyTable, EqualKeysNeedNotBeWrittenAlike) {
  const std::vector<Row> expected{0, 0, 1, 2};
  EXPECT_EQ(numbered(Kind::Float, {Value(0.0), Value(-0.0), Value(), Value(1.0)}), expected);
  EXPECT_EQ(numbered(Kind::Any, {Value(1.0), Value(Decimal(100, 2)), Value(), Value("1")}),
            expected);
}

TEST(KeyTable, TellsApartTextOfEveryLengthUnderOneHash) {
  std::vector<Value> values;
  std::vector<Row> expected;
  for (Row row = 0; row < 1200; ++row) {
    values.emplace_back(std::string(row % 600, '\0'));
    expected.push_back(row % 600);
  }
  EXPECT_EQ(numbered(Kind::String, values), expected);
  EXPECT_EQ(numbered(Kind::String, values, true), expected);
}

}  // namespace
}  // namespace headrace
