#include "core/base/limits.hpp"

#include <filesystem>
#include <fstream>

#include "tests/unit/support.hpp"

namespace falcongpu::test {
namespace {

using Files = std::map<std::string, std::string>;
using Found = std::pair<u64, u64>;

constexpr u64 kNone = Limits::kNone;
constexpr const char* kVersion2 =
    "22 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
    "30 22 0:26 / /cg rw,nosuid shared:4 master:1 - cgroup2 cgroup2 rw,nsdelegate";

// Processors and memory.
Found limits_in(const std::string& groups, const std::string& mounts, Files files) {
  std::string root = std::filesystem::temp_directory_path() / "falcongpu-limits-XXXXXX";
  REQUIRE(mkdtemp(root.data()) != nullptr);
  files.insert({{"/proc/self/cgroup", groups}, {"/proc/self/mountinfo", mounts}});
  for (const auto& [path, text] : files) {
    std::filesystem::create_directories(std::filesystem::path(root + path).parent_path());
    std::ofstream(root + path) << text << '\n';
  }
  const Limits limits = cgroup_limits(root);
  std::filesystem::remove_all(root);
  return {limits.processors, limits.memory};
}

TEST_CASE("the tightest control group on the way up counts, and no other") {
  const Files files = {{"/cg/a/cpu.max", "250000 100000"},   {"/cg/a/memory.max", "9000"},
                       {"/cg/a/b/cpu.max", "max 100000"},    {"/cg/a/b/memory.max", "max"},
                       {"/cg/a/b/c/cpu.max", "80000 10000"}, {"/cg/a/b/c/memory.high", "7000"},
                       {"/cg/other/cpu.max", "1000 100000"}, {"/cg/other/memory.max", "1"}};
  CHECK(limits_in("0::/a/b/c", kVersion2, files) == Found{3, 7000});
  CHECK(limits_in("0::/a/b", kVersion2, files) == Found{3, 9000});
  CHECK(limits_in("0::/other", kVersion2, files) == Found{1, 1});
  CHECK(limits_in("0::/", kVersion2, files) == Found{kNone, kNone});
}

TEST_CASE("a container's own control group is the top of its mount") {
  const Files files = {{"/cg/cpu.max", "200000 100000"}, {"/cg/job/memory.max", "5000"}};
  CHECK(limits_in("0::/", kVersion2, files) == Found{2, kNone});
  const std::string mount = R"(30 22 0:26 /pod\134x2d1 /cg rw - cgroup2 cgroup2 rw)";
  CHECK(limits_in(R"(0::/pod\x2d1/job)", mount, files) == Found{2, 5000});
  CHECK(limits_in(R"(0::/pod\x2d12/job)", mount, files) == Found{kNone, kNone});
  CHECK(limits_in("0::/../job", kVersion2, files) == Found{kNone, kNone});
}

TEST_CASE("version 1 has a hierarchy for each controller") {
  const std::string mounts =
      "31 22 0:27 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
      "32 22 0:28 / /cg/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
      "33 22 0:29 /docker/1 /cg/my\\040memory rw - cgroup cgroup rw,memory\n"
      "34 22 0:30 / /cg/unified rw - cgroup2 cgroup2 rw";
  const Files files = {{"/cg/cpu,cpuacct/a/cpu.cfs_quota_us", "400000"},
                       {"/cg/cpu,cpuacct/a/cpu.cfs_period_us", "100000"},
                       {"/cg/cpu,cpuacct/a/b/cpu.cfs_quota_us", "-1"},
                       {"/cg/cpu,cpuacct/a/b/cpu.cfs_period_us", "100000"},
                       {"/cg/cpu,cpuacct/other/cpu.cfs_quota_us", "100000"},
                       {"/cg/cpu,cpuacct/other/cpu.cfs_period_us", "100000"},
                       {"/cg/my memory/memory.limit_in_bytes", "6000"},
                       {"/cg/my memory/job/memory.limit_in_bytes", "9223372036854771712"}};
  CHECK(limits_in("5:cpuset:/other\n4:memory:/docker/1/job\n3:cpu,cpuacct:/a/b\n0::/", mounts, files) ==
        Found{4, 6000});
}

TEST_CASE("what cannot be read or understood sets no limit") {
  CHECK(cgroup_limits("/dev/null").memory == kNone);
  CHECK(limits_in("nonsense", " - cgroup2", {}) == Found{kNone, kNone});
  CHECK(limits_in("0::/", kVersion2, {{"/cg/cpu.max", "5 0"}, {"/cg/memory.max", ""}}) ==
        Found{kNone, kNone});
}

TEST_CASE("threads keep within the limits, down to one") {
  CHECK(Limits{}.threads_within(64) == 64);
  CHECK(Limits{3, kNone}.threads_within(64) == 3);
  CHECK(Limits{3, kNone}.threads_within(2) == 2);
  CHECK(Limits{kNone, 256 << 20}.threads_within(64) == 8);
  CHECK(Limits{kNone, 1 << 20}.threads_within(64) == 1);
}

}  // namespace
}  // namespace falcongpu::test
