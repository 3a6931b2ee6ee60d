#include "base/quota.h"

#include <gtest/gtest.h>
#include <sched.h>
#include <unistd.h>

#include <fstream>
#include <string>
#include <thread>

#include "base/system.h"

namespace samebit {
namespace {

/// A folder that stands for the root of a machine's file system.
class CpuQuota : public ::testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root_); }

  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name) << text;
  }

  void mount_version_2(const std::string& top, const std::string& own) const {
    write("proc/self/mountinfo", "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 22 0:26 " + top +
                                     " /sys/fs/cgroup rw shared:9 - cgroup2 cgroup2 rw\n");
    write("proc/self/cgroup", "0::" + own + "\n");
  }

  std::optional<double> quota() const { return cpu_quota(root_); }
  std::optional<double> memory() const { return memory_quota(root_); }

 private:
  std::filesystem::path root_ = ::testing::TempDir() + "samebit-quota-" + std::to_string(getpid());
};

TEST_F(CpuQuota, IsAbsentWithoutControlGroupsOrLimits) {
  EXPECT_EQ(quota(), std::nullopt);
  mount_version_2("/", "/");
  write("sys/fs/cgroup/cpu.max", "max 100000\n");
  EXPECT_EQ(quota(), std::nullopt);
}

TEST_F(CpuQuota, IsTheTightestOnTheWayToTheOwnGroup) {
  mount_version_2("/", "/pods/one");
  write("sys/fs/cgroup/pods/cpu.max", "250000 100000\n");
  write("sys/fs/cgroup/pods/one/cpu.max", "400000 100000\n");
  write("sys/fs/cgroup/pods/other/cpu.max", "50000 100000\n");
  EXPECT_EQ(quota(), 2.5);
}

TEST_F(CpuQuota, IsFoundInAContainerThatMountsOnlyItsOwnGroup) {
  mount_version_2("/docker/a\\040b", "/docker/a b");
  write("sys/fs/cgroup/cpu.max", "150000 50000\n");
  EXPECT_EQ(quota(), 3);
}

TEST_F(CpuQuota, ComesFromTheCpuControllerInVersion1) {
  write("proc/self/mountinfo",
        "31 22 0:27 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
        "32 22 0:28 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu,cpuacct\n");
  write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/job\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  write("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "50000\n");
  write("sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(quota(), 0.5);
}

TEST_F(CpuQuota, HasACounterpartForMemory) {
  mount_version_2("/", "/pod");
  write("sys/fs/cgroup/memory.max", "max\n");
  EXPECT_EQ(memory(), std::nullopt);
  write("sys/fs/cgroup/pod/memory.max", "2147483648\n");
  EXPECT_EQ(memory(), 0x1p31);
}

TEST(AvailableCpus, FollowTheThreadsAffinity) {
  std::thread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(available_cpus(), 1);
  }).join();
}

}  // namespace
}  // namespace samebit
