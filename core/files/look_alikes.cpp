#include "core/files/look_alikes.hpp"

#include <utf8proc.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/files/walk.hpp"

namespace falcongpu {
namespace {

enum class Case : u8 { keep, fold };

// A name that is not UTF-8 stays as it is.
std::string normalized(std::string_view name, Case letters) {
  if (std::ranges::all_of(name, [](u8 byte) { return byte < 0x80; }))
    return letters == Case::fold ? lower_case(name) : std::string(name);
  u8* mapped = nullptr;
  const auto options =
      static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | (letters == Case::fold ? UTF8PROC_CASEFOLD : 0));
  const utf8proc_ssize_t size =
      utf8proc_map(bytes_of(name).data(), static_cast<utf8proc_ssize_t>(name.size()), &mapped, options);
  const std::unique_ptr<u8, decltype(&std::free)> owner(mapped, std::free);
  return std::string(size < 0 ? name : text_of({mapped, static_cast<std::size_t>(size)}));
}

}  // namespace

std::string folded_name(std::string_view name) { return normalized(name, Case::fold); }

std::optional<std::string_view> sole_difference(std::string_view first, std::string_view second) {
  if (first == second || folded_name(first) != folded_name(second)) return std::nullopt;
  if (normalized(first, Case::keep) == normalized(second, Case::keep)) return "Unicode form (NFC or NFD)";
  return first.size() == second.size() ? "case" : "case or Unicode form";
}

const LookAlikes::ByFoldedName& LookAlikes::names_in(const std::string& prefix) {
  const auto [folder, is_new] = folders_.try_emplace(prefix);
  if (is_new) {
    list_folder(prefix.empty() ? "." : prefix, [&names = folder->second](std::string_view name, EntryType) {
      names.emplace(folded_name(name), name);
    });
  }
  return folder->second;
}

std::optional<std::string> LookAlikes::find(const std::string& prefix, std::string_view name) {
  std::string found;
  for (std::string_view rest = name; !rest.empty();) {
    const std::string_view wanted = take_until(rest, '/');
    const auto [first, end] = names_in(prefix + found).equal_range(folded_name(wanted));
    if (first == end) return std::nullopt;
    const bool is_there =
        std::any_of(first, end, [wanted](const auto& each) { return each.second == wanted; });
    found.append(is_there ? wanted : first->second).append(rest.empty() ? "" : "/");
  }
  return found == name ? std::nullopt : std::optional(found);
}

}  // namespace falcongpu
