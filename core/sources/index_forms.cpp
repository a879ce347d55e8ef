#include "core/sources/index_forms.hpp"

#include <set>

#include "core/base/text.hpp"
#include "core/files/paths.hpp"
#include "core/lists/manifest.hpp"

namespace falcongpu {
namespace {

std::vector<std::string> by_hash_paths(const Entry& form) {
  std::vector<std::string> paths;
  if (!form.listed) return paths;
  for (const std::optional<Digest>& digest : Content::as_listed(*form.listed).digests) {
    if (!digest) continue;
    paths.push_back(concat(form.path.substr(0, form.path.rfind('/') + 1), "by-hash/",
                           digest->kind == HashKind::sha256 ? "SHA256/" : "SHA512/",
                           to_hex(digest->bytes())));
  }
  return paths;
}

}  // namespace

bool can_be_decompressed(const Entry& form) {
  return !form.path.ends_with(".lz4") &&
         last_component(index_name(form.path)).find('.') == std::string_view::npos;
}

Entries by_hash_copies(const Entries& listed, const Filter& filter) {
  Entries copies;
  for (const Entry& form : listed) {
    if (filter.exclusions().covers(form.name())) continue;
    for (const std::string& path : by_hash_paths(form)) {
      if (!is_present(path)) continue;
      Entry& copy = copies.emplace_back(path, path.size() - form.name_at, Origin::listed);
      copy.listed = form.listed->copy();
      if (!can_be_decompressed(form)) copy.listed->index.reset();
    }
  }
  return copies;
}

// Excluded forms do not count as there, or excluding the only one would excuse all that it lists.
void excuse_absent_forms(Entries& listed, std::span<const Entry> copies, const Filter& filter) {
  const auto counts = [&filter](const Entry& file) { return !filter.exclusions().covers(file.name()); };
  std::set<std::string_view> copy_paths;
  for (const Entry& copy : copies) {
    if (counts(copy)) copy_paths.insert(copy.path);
  }
  const auto has_copy = [&copy_paths](const Entry& form) {
    return (!form.is_index() || can_be_decompressed(form)) &&
           std::ranges::any_of(by_hash_paths(form),
                               [&](const std::string& path) { return copy_paths.contains(path); });
  };
  std::set<std::string> covered;
  for (const Entry& form : listed) {
    if (counts(form) && (is_present(form.path) || has_copy(form))) covered.emplace(index_name(form.name()));
  }
  for (Entry& form : listed) {
    if (counts(form) && !is_present(form.path) && !covered.emplace(index_name(form.name())).second)
      form.skip_unless_named = Skip::other_form;
  }
}

}  // namespace falcongpu
