#include "core/sources/tree_links.hpp"

#include <algorithm>
#include <cerrno>
#include <set>

#include "core/base/text.hpp"
#include "core/files/paths.hpp"

namespace falcongpu {

EntryType LinkFollower::type_behind(const std::string& path) {
  struct stat target {};
  const bool exists = stat(path.c_str(), &target) == 0;
  if (!exists && errno != ELOOP) return EntryType::file;  // and it fails when it is read
  if (exists && !S_ISDIR(target.st_mode))
    return S_ISREG(target.st_mode) ? EntryType::file : EntryType::special;
  bool loops = !exists || really_lies_in(path, folder_of(path));
  for (std::size_t end = top_size_; !loops;) {
    struct stat above {};
    loops = stat(concat(path.substr(0, end), ".").c_str(), &above) == 0 && above.st_dev == target.st_dev &&
            above.st_ino == target.st_ino;
    if ((end = path.find('/', end) + 1) == 0) break;
  }
  if (!loops) return EntryType::folder;
  warnings_.add({Code::none, concat("the link ", path, " leads round in a loop, so it is taken as a link")});
  return EntryType::link;
}

void LinkFollower::count_visit(const std::string& prefix) {
  constexpr unsigned kMostVisits = 1000;
  struct stat status {};
  if (stat(concat(prefix, ".").c_str(), &status) != 0) return;
  const std::lock_guard lock(mutex_);
  if (++visits_[{status.st_dev, status.st_ino}] <= kMostVisits) return;
  throw Error(Code::too_many_links, concat("links lead to the folder ", real_path(prefix), " by more than ",
                                           with_commas(kMostVisits), " paths"));
}

void warn_of_uncovered_targets(const Entries& entries, const Listing& listing, const Filter& filter,
                               const Context& context) {
  const std::vector<std::size_t> links =
      places_where(entries.size(), context.threads,
                   [&entries](std::size_t at) { return entries[at].origin == Origin::walked_link; });
  if (links.empty()) return;
  std::set<std::string, std::less<>> covered;
  std::set<std::string> given_links;  // by which the user names the tree
  for (const std::string& path : filter.scope().selection.paths) {
    const Route route = route_to(path);
    covered.insert(as_prefix(route.end));
    given_links.insert(route.links.begin(), route.links.end());
  }
  const Route to_root = route_to(listing.root_prefix.value() + ".");
  given_links.insert(to_root.links.begin(), to_root.links.end());
  const std::string root = as_prefix(to_root.end);
  const Exclusions exclusions(filter.scope().selection.excludes);  // of its own, since these are no matches
  const auto lies_outside = [&](const std::string& place) {
    const std::string target = as_prefix(place);
    for (std::size_t end = 0; (end = target.find('/', end) + 1) != 0;) {
      if (covered.contains(std::string_view(target).substr(0, end)))
        return target.size() > root.size() && target.starts_with(root) &&
               exclusions.covers(tidy_name(target.substr(root.size())));
    }
    return true;
  };
  // Whoever can turn a link on the way can choose the content.
  const auto is_uncovered = [&](std::size_t at) {
    const Route route = route_to(entries[links[at]].path);
    return lies_outside(route.end) || std::ranges::any_of(route.links, [&](const std::string& link) {
             return !given_links.contains(link) && lies_outside(link);
           });
  };
  const std::vector<std::size_t> uncovered = places_where(links.size(), context.threads, is_uncovered);
  if (uncovered.empty()) return;
  const std::string& path = entries[links[uncovered.front()]].path;
  const std::string which = uncovered.size() == 1
                                ? concat("the link ", path, " leads")
                                : concat(counted(uncovered.size(), "link"), ", such as ", path, ", lead");
  context.warnings.add(
      {filter.options().intent == Intent::sign ? Code::link_leaves_tree : Code::none,
       which + " out of the tree or to something excluded, so the content there is not covered"});
}

}  // namespace falcongpu
