#include "storage/resources.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

namespace headrace {
namespace {

/// Of a machine that has only these files.
CgroupLimits limits_with(const std::map<std::string, std::string>& files) {
  std::string root = testing::TempDir() + "cgroup-XXXXXX";
  EXPECT_NE(::mkdtemp(root.data()), nullptr);
  for (const auto& [name, text] : files) {
    const std::filesystem::path path = root + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  }
  const CgroupLimits limits = read_cgroup_limits(root);
  std::filesystem::remove_all(root);
  return limits;
}

constexpr const char* kV2Mount =
    "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
    "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate";

TEST(Cgroup, V2InAContainersOwnNamespace) {
  const CgroupLimits limits = limits_with({{"/proc/self/cgroup", "0::/"},
                                           {"/proc/self/mountinfo", kV2Mount},
                                           {"/sys/fs/cgroup/cpu.max", "150000 100000"},
                                           {"/sys/fs/cgroup/memory.max", "4000"},
                                           {"/sys/fs/cgroup/memory.high", "3000"}});
  EXPECT_EQ(limits.cores, 2);
  EXPECT_EQ(limits.memory, 3000);
}

TEST(Cgroup, V2TakesTheLeastOnThePathToTheRoot) {
  const CgroupLimits limits = limits_with({{"/proc/self/cgroup", "0::/pods/a:1/job"},
                                           {"/proc/self/mountinfo", kV2Mount},
                                           {"/sys/fs/cgroup/pods/cpu.max", "300000 100000"},
                                           {"/sys/fs/cgroup/pods/memory.max", "9000"},
                                           {"/sys/fs/cgroup/pods/a:1/cpu.max", "400000 50000"},
                                           {"/sys/fs/cgroup/pods/a:1/memory.max", "5000"},
                                           {"/sys/fs/cgroup/pods/a:1/job/cpu.max", "max 100000"},
                                           {"/sys/fs/cgroup/pods/a:1/job/memory.max", "max"},
                                           {"/sys/fs/cgroup/pods/b/memory.max", "1000"}});
  EXPECT_EQ(limits.cores, 3);
  EXPECT_EQ(limits.memory, 5000);
}

TEST(Cgroup, V1WithTheContainersGroupMountedAsTheTop) {
  const CgroupLimits limits = limits_with(
      {{"/proc/self/cgroup", "5:cpuset:/\n4:memory:/my box/job\n3:cpu,cpuacct:/my box\n0::/"},
       {"/proc/self/mountinfo",
        "31 30 0:27 / /cg/cpuset ro - cgroup cgroup rw,cpuset\n"
        "32 30 0:28 /my\\040box /cg/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
        "33 30 0:29 /my\\040box /cg/memory ro master:9 - cgroup cgroup rw,memory\n"
        "34 30 0:29 /my /other ro - cgroup cgroup rw,memory"},
       {"/cg/cpu,cpuacct/cpu.cfs_quota_us", "25000"},
       {"/cg/cpu,cpuacct/cpu.cfs_period_us", "100000"},
       {"/cg/memory/memory.limit_in_bytes", "7000"},
       {"/cg/memory/job/memory.limit_in_bytes", "6000"},
       {"/other/memory.limit_in_bytes", "1000"}});
  EXPECT_EQ(limits.cores, 1);
  EXPECT_EQ(limits.memory, 6000);
}

TEST(Cgroup, V1WithoutLimits) {
  const CgroupLimits limits =
      limits_with({{"/proc/self/cgroup", "1:cpu,memory:/"},
                   {"/proc/self/mountinfo", "31 30 0:27 / /cg rw - cgroup cgroup rw,cpu,memory"},
                   {"/cg/cpu.cfs_quota_us", "-1"},
                   {"/cg/cpu.cfs_period_us", "100000"},
                   {"/cg/memory.limit_in_bytes", "9223372036854771712"}});
  EXPECT_FALSE(limits.cores || limits.memory);
}

TEST(Cgroup, WhatIsMissingOrDamagedSetsNoLimit) {
  for (const CgroupLimits& limits :
       {limits_with({}),
        limits_with({{"/proc/self/cgroup", "x\n0::/"}, {"/proc/self/mountinfo", " - cgroup2"}}),
        limits_with({{"/proc/self/cgroup", "0::/../other"},
                     {"/proc/self/mountinfo", kV2Mount},
                     {"/sys/fs/cgroup/memory.max", "4000"}}),
        limits_with({{"/proc/self/cgroup", "0::/"},
                     {"/proc/self/mountinfo", kV2Mount},
                     {"/sys/fs/cgroup/cpu.max", "1000 0"},
                     {"/sys/fs/cgroup/memory.max", ""}})}) {
    EXPECT_FALSE(limits.cores || limits.memory);
  }
}

}  // namespace
}  // namespace headrace
