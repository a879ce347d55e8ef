#include "core/base/limits.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <fstream>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace falcongpu {
namespace {

// None if the file cannot be read, which sets no limit.
std::vector<std::string> lines_of(const std::string& path, std::string_view containing = "") {
  std::ifstream file(path);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) {
    if (line.find(containing) != std::string::npos) lines.push_back(line);
  }
  return lines;
}

std::string_view field(std::string_view line, int index) {
  for (; index > 0; --index) take_until(line, ' ');
  return take_until(line, ' ');
}

// Nothing for "max" and "-1".
std::optional<u64> number_in(const std::string& path, int index = 0) {
  const std::vector<std::string> lines = lines_of(path);
  return lines.empty() ? std::nullopt : parse_number(field(lines.front(), index));
}

// mountinfo writes a space or a backslash as three octal digits.
std::string unescaped(std::string_view text) {
  std::string path(take_until(text, '\\'));
  while (text.size() >= 3) {
    u8 byte = 0;
    std::from_chars(text.data(), text.data() + 3, byte, 8);
    text.remove_prefix(3);
    (path += static_cast<char>(byte)) += take_until(text, '\\');
  }
  return path;
}

bool lists(std::string_view list, std::string_view item) {
  return concat(",", list, ",").find(concat(",", item, ",")) != std::string::npos;
}

// The group's folder and each one above it that a mount shows. Version 2 names no controllers.
std::vector<std::string> folders_of(std::string_view group, std::string_view controllers,
                                    const std::vector<std::string>& mounts) {
  std::vector<std::string> folders;
  for (const std::string_view mount : mounts) {
    const std::string_view kind = mount.substr(std::min(mount.find(" - "), mount.size()));
    const bool shows_hierarchy = controllers.empty()
                                     ? field(kind, 2) == "cgroup2"
                                     : field(kind, 2) == "cgroup" && lists(field(kind, 4), controllers);
    if (!shows_hierarchy) continue;
    std::string top = unescaped(field(mount, 3));  // in a container, often the group itself
    if (top == "/") top.clear();
    const std::string path = concat(group, "/");
    if (!path.starts_with(top + "/") || path.starts_with(top + "/../")) continue;
    folders.push_back(unescaped(field(mount, 4)) + "/");
    for (std::string_view rest = group.substr(top.size()); !rest.empty();) {
      const std::string_view name = take_until(rest, '/');
      if (!name.empty()) folders.push_back(concat(folders.back(), name, "/"));
    }
  }
  return folders;
}

void tighten(Limits& limits, const std::string& folder) {
  const auto share_time = [&limits](std::optional<u64> quota, std::optional<u64> period) {
    if (quota && period && *period != 0)
      limits.processors = std::min(limits.processors, (*quota + *period - 1) / *period);
  };
  share_time(number_in(folder + "cpu.max"), number_in(folder + "cpu.max", 1));
  share_time(number_in(folder + "cpu.cfs_quota_us"), number_in(folder + "cpu.cfs_period_us"));
  for (const char* const name : {"memory.max", "memory.high", "memory.limit_in_bytes"})
    limits.memory = std::min(limits.memory, number_in(folder + name).value_or(Limits::kNone));
}

}  // namespace

unsigned Limits::threads_within(unsigned wanted) const {
  constexpr u64 kForAThread = 32 << 20;  // its batches, and a chunk of records with their answers
  return static_cast<unsigned>(std::max<u64>(std::min({u64{wanted}, processors, memory / kForAThread}), 1));
}

Limits cgroup_limits(const std::string& root) {
  const std::vector<std::string> mounts = lines_of(root + "/proc/self/mountinfo", " - cgroup");
  Limits limits;
  for (const std::string& line : lines_of(root + "/proc/self/cgroup")) {
    std::string_view group = line;
    take_until(group, ':');
    const std::string_view controllers = take_until(group, ':');
    if (!controllers.empty() && !lists(controllers, "cpu") && !lists(controllers, "memory")) continue;
    for (const std::string& folder : folders_of(group, controllers, mounts)) tighten(limits, root + folder);
  }
  return limits;
}

std::optional<u64> address_space_limit() {
  rlim_t least = RLIM_INFINITY;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) least = std::min(least, limit.rlim_cur);
  }
  return least == RLIM_INFINITY ? std::nullopt : std::optional<u64>(least);
}

const Limits& machine_limits() {
  static const Limits limits = [] {
    const Limits group = cgroup_limits("");
    const u64 installed = static_cast<u64>(sysconf(_SC_PHYS_PAGES)) * static_cast<u64>(sysconf(_SC_PAGESIZE));
    return Limits{group.processors,
                  std::min({group.memory, installed, address_space_limit().value_or(Limits::kNone)})};
  }();
  return limits;
}

}  // namespace falcongpu
