#include "exec/default_resources.h"
#include "storage/scratch.h"

#include <gtest/gtest.h>

#include <vector>

namespace headrace {
namespace {

constexpr std::uint64_t kMegabyte = 1 << 20;

TEST(DefaultMemoryLimit, IsHalfOfASmallContainers) {
  EXPECT_EQ(default_memory_limit(std::nullopt), 512 * kMegabyte);
  EXPECT_EQ(default_memory_limit(4096 * kMegabyte), 512 * kMegabyte);
  EXPECT_EQ(default_memory_limit(256 * kMegabyte), 128 * kMegabyte);
  EXPECT_EQ(default_memory_limit(32 * kMegabyte), 24 * kMegabyte);
}

TEST(DefaultSpillDir, IsNotInMemoryIfADiskCanBeWrittenTo) {
  using Folders = std::vector<std::string>;
  const std::string disk = HEADRACE_SOURCE_DIR;
  EXPECT_EQ(first_on_disk(Folders{"/dev/shm", disk + "/missing", disk}), disk);
  EXPECT_EQ(first_on_disk(Folders{disk, "/dev/shm"}), disk);
  EXPECT_EQ(first_on_disk(Folders{"/dev/shm", disk + "/missing"}), "/dev/shm");
  // A wrong `$TMPDIR` is reported when a file is needed there.
  EXPECT_EQ(first_on_disk(Folders{disk + "/missing", disk}), disk + "/missing");
}

}  // namespace
}  // namespace headrace
