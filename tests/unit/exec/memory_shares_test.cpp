#include "exec/memory_shares.h"

#include <gtest/gtest.h>

namespace headrace {
namespace {

TEST(DefaultBatch, GrowsOnlyWhereMemoryIsPlentiful) {
  EXPECT_EQ(default_batch_rows(kDefaultMemoryLimit, 2), 6144);
  EXPECT_EQ(default_batch_rows(kDefaultMemoryLimit, 4), 4096);
  EXPECT_EQ(default_batch_rows(kDefaultMemoryLimit, 64), 2048);
  EXPECT_EQ(default_batch_rows(kDefaultMemoryLimit / 8, 2), 2048);
}

}  // namespace
}  // namespace headrace
