// Paths on disk, as opposed to signed names.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace falcongpu {

// "." for a bare name.
std::string folder_of(std::string_view path);
std::string_view last_component(std::string_view path);
// What to put before a name in `folder`: "" for ".", else the folder and one slash.
std::string as_prefix(std::string_view folder);

// Without "." or "..", and with links kept as written.
std::string absolute_path(const std::string& path);

// The same with every link followed, as far as the path exists.
std::string real_path(const std::string& path);

// The path of a neighbour, spelt in the same way.
std::string with_last_component(std::string_view path, std::string_view last);

// The links that a path leads through, and where it ends. Each place has no link among its folders.
struct Route {
  std::vector<std::string> links;
  std::string end;
};
Route route_to(const std::string& path);

// Where `path` lies in `root`: "" for the root itself, and nothing if it lies outside.
std::optional<std::string> relative_to(const std::string& root, const std::string& path);

// Whether it does once every link is followed.
bool really_lies_in(const std::string& root, const std::string& path);

// Whether both lead to one file, or would once it was made.
bool same_file(const std::string& first, const std::string& second);

// The same for an input that may be a descriptor, as when the shell redirects the file to it.
bool input_is_at(const std::string& input, const std::string& path);

// For /dev/fd/N and the like. "-" gives standard input.
std::optional<int> descriptor_named(std::string_view path);

bool is_folder(const std::string& path);
// A dangling link is present.
bool is_present(const std::string& path);

// Whether one of `paths` is a folder with `path` in it, at any depth.
bool some_folder_holds(const std::vector<std::string>& paths, const std::string& path);

}  // namespace falcongpu
