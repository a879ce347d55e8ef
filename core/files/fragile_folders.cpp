#include "core/files/fragile_folders.hpp"

#include <climits>
#include <vector>

#include "core/files/paths.hpp"

namespace falcongpu {
namespace {

bool is_git_folder(const std::string& folder) {
  return last_component(folder) == ".git" ||
         (is_present(folder + "/HEAD") && is_folder(folder + "/objects") && is_folder(folder + "/refs"));
}

// A bare repository may hold work trees, so only these of its folders count.
std::optional<FragileFolder> as_fragile_part(const std::string& folder) {
  const std::string_view name = last_component(folder);
  if ((name == "refs" || name == "objects") && is_git_folder(folder_of(folder)))
    return FragileFolder{folder_of(folder), FragileFolder::Owner::git};
  if (name == "blobs" && is_present(folder_of(folder) + "/oci-layout"))
    return FragileFolder{folder, FragileFolder::Owner::oci};
  return std::nullopt;
}

}  // namespace

std::optional<FragileFolder> FragileFolders::find(const std::string& folder) {
  if (folder.size() >= PATH_MAX) return std::nullopt;  // nothing can be written there
  const std::string real = real_path(folder);
  if (is_git_folder(real)) return FragileFolder{real, FragileFolder::Owner::git};
  std::vector<std::string> passed;
  for (std::string above = real; above.size() > 1 && !harmless_.contains(above); above = folder_of(above)) {
    if (std::optional<FragileFolder> part = as_fragile_part(above)) return part;
    if (!passed.empty() || is_folder(above)) passed.push_back(above);  // a list can name many that are not
  }
  harmless_.insert(passed.begin(), passed.end());
  return std::nullopt;
}

}  // namespace falcongpu
