#include "core/files/paths.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <filesystem>
#include <utility>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace falcongpu {
namespace fs = std::filesystem;
namespace {

fs::path resolved(const fs::path& path) {
  std::error_code failure;
  const fs::path real = fs::weakly_canonical(fs::absolute(path, failure), failure);
  return failure ? path : real;
}

std::optional<std::string> strip_root(const fs::path& root, const fs::path& path) {
  const std::string prefix = as_prefix(root.native());
  const std::string whole = as_prefix(path.native());
  if (!whole.starts_with(prefix)) return std::nullopt;
  return whole == prefix ? "" : whole.substr(prefix.size(), whole.size() - prefix.size() - 1);
}

}  // namespace

std::string folder_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "." : std::string(path.substr(0, std::max<std::size_t>(slash, 1)));
}

std::string_view last_component(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string as_prefix(std::string_view folder) {
  if (folder == "." || folder == "./" || folder.empty()) return "";
  return std::string(folder.substr(0, folder.find_last_not_of('/') + 1)) + "/";
}

std::string absolute_path(const std::string& path) {
  // Behind a link, ".." does not undo the component before it, so the system resolves all up to the last.
  fs::path settled;
  fs::path rest;
  for (const fs::path& part : fs::absolute(path.empty() ? "." : path)) {
    rest /= part;
    if (part == "..") settled = resolved(settled / std::exchange(rest, {}));
  }
  return (settled / rest).lexically_normal().native();
}

std::string real_path(const std::string& path) { return resolved(path).native(); }

std::string with_last_component(std::string_view path, std::string_view last) {
  return concat(path.substr(0, path.rfind('/') + 1), last);
}

Route route_to(const std::string& path) {
  constexpr std::size_t kMostLinks = 40;  // as in Linux
  Route route;
  std::string ahead = fs::absolute(path).native();
  for (std::string_view rest = ahead; !rest.empty() && route.links.size() <= kMostLinks;) {
    const std::string_view part = take_until(rest, '/');
    if (part == "..")
      route.end.resize(route.end.size() - std::min(route.end.size(), last_component(route.end).size() + 1));
    if (part.empty() || part == "." || part == "..") continue;
    const std::string place = concat(route.end, "/", part);
    std::error_code is_no_link;
    const fs::path target = fs::read_symlink(place, is_no_link);
    if (is_no_link) {
      route.end = place;
      continue;
    }
    route.links.push_back(place);
    if (target.is_absolute()) route.end.clear();
    rest = ahead = concat(target.native(), "/", rest);
  }
  if (route.end.empty()) route.end = "/";
  return route;
}

std::optional<std::string> relative_to(const std::string& root, const std::string& path) {
  if (auto name = strip_root(absolute_path(root), absolute_path(path))) return name;
  const fs::path real = is_folder(path) ? resolved(path) : resolved(folder_of(path)) / last_component(path);
  return strip_root(resolved(root), real);
}

bool really_lies_in(const std::string& root, const std::string& path) {
  return strip_root(resolved(root.empty() ? "." : root), resolved(path)).has_value();
}

bool same_file(const std::string& first, const std::string& second) {
  return resolved(first) == resolved(second);
}

bool input_is_at(const std::string& input, const std::string& path) {
  const std::optional<int> descriptor = descriptor_named(input);
  if (!descriptor) return same_file(input, path);
  struct stat opened {};
  struct stat named {};
  return fstat(*descriptor, &opened) == 0 && stat(path.c_str(), &named) == 0 && S_ISREG(named.st_mode) &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

std::optional<int> descriptor_named(std::string_view path) {
  if (path == "-" || path == "/dev/stdin") return 0;
  if (path == "/dev/stdout") return 1;
  if (path == "/dev/stderr") return 2;
  for (const std::string_view folder : {"/dev/fd/", "/proc/self/fd/"}) {
    const auto number = path.starts_with(folder) ? parse_number(path.substr(folder.size())) : std::nullopt;
    if (number && *number <= INT_MAX) return static_cast<int>(*number);
  }
  return std::nullopt;
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool is_present(const std::string& path) {
  std::error_code ignored;
  return fs::symlink_status(path, ignored).type() != fs::file_type::not_found;
}

bool some_folder_holds(const std::vector<std::string>& paths, const std::string& path) {
  return std::ranges::any_of(
      paths, [&path](const std::string& each) { return is_folder(each) && relative_to(each, path); });
}

}  // namespace falcongpu
