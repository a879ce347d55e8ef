#include "core/formats/names.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/hash.hpp"
#include "core/base/text.hpp"

namespace falcongpu {

std::optional<std::string_view> fault_in_name(std::string_view name) {
  if (name.empty()) return "is empty";
  if (name.size() > kLongestField) return "is longer than 65,535 bytes";
  if (name.front() == '/') return "is absolute";
  if (name.find('\0') != std::string_view::npos) return "has a NUL in it";
  if (name.back() == '/') return "has an empty component";
  while (!name.empty()) {
    const std::string_view component = take_until(name, '/');
    if (component == "..") return "leaves the root through ..";
    if (component == ".") return "has a . component";
    if (component.empty()) return "has an empty component";
  }
  return std::nullopt;
}

std::string tidy_name(std::string_view path) {
  std::string name = path.starts_with('/') ? "/" : "";
  while (!path.empty()) {
    const std::string_view component = take_until(path, '/');
    if (component.empty() || component == ".") continue;
    if (!name.empty() && name.back() != '/') name += '/';
    name += component;
  }
  return name;
}

bool is_suffix_of(std::string_view name, std::string_view path) {
  return path.ends_with(name) && (path.size() == name.size() || path[path.size() - name.size() - 1] == '/');
}

bool differ_by_leading_folders(std::string_view first, std::string_view second) {
  return first != second && (is_suffix_of(first, second) || is_suffix_of(second, first));
}

std::optional<Shard> Shard::parse(std::string_view text) {
  std::string_view rest = text;
  const auto index = parse_number(take_until(rest, '/'));
  const auto count = parse_number(rest);
  if (!index || !count || *index == 0 || *index > *count) return std::nullopt;
  const Shard shard = {*index, *count};
  return shard.name() == text ? std::optional(shard) : std::nullopt;
}

std::string Shard::name() const { return concat(index, "/", count); }

bool Shard::holds(std::string_view name) const {
  if (count == 1) return true;
  const Digest digest = digest_of(HashKind::sha256, bytes_of(name));
  return __builtin_bswap64(falcon::load_as<u64>(digest.storage.data())) % count == index - 1;
}

Exclusions::Exclusions(const std::vector<std::string>& globs) : has_matched_(globs.size()) {
  for (const std::string& glob : globs) globs_.push_back(tidy_name(glob));
}

bool Exclusions::try_globs(const char* text, int flags) const {
  bool found = false;  // all are tried, so that each glob that matches is known to
  for (std::size_t at = 0; at < globs_.size(); ++at) {
    if ((found && has_matched_[at]) || fnmatch(globs_[at].c_str(), text, flags) != 0) continue;
    found = true;
    if (!has_matched_[at]) has_matched_[at] = true;  // or threads fight to write it
  }
  return found;
}

bool Exclusions::matches(std::string_view name) const {
  if (globs_.empty()) return false;
  const std::string whole(name);
  const std::size_t last = whole.rfind('/') + 1;
  const bool found = try_globs(whole.c_str(), 0);
  return (last != 0 && try_globs(&whole[last], 0)) || found;
}

bool Exclusions::covers(std::string_view name) const {
  if (globs_.empty()) return false;
  std::string text(name);
  bool found = try_globs(text.c_str(), FNM_LEADING_DIR);  // the name, or that of a folder above it
  std::ranges::replace(text, '/', '\0');
  for (std::size_t end = name.find('/'); end != std::string_view::npos; end = name.find('/', end + 1))
    found |= try_globs(&text[end + 1], 0);
  return found;
}

}  // namespace falcongpu
