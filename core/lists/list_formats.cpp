#include "core/lists/list_formats.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/files/paths.hpp"
#include "core/formats/names.hpp"

namespace falcongpu {
namespace {

struct Unsupported {
  std::string_view start;
  std::string_view what;
  Code code;
};

constexpr std::array<Unsupported, 18> kUnsupported = {{
    {"\x28\xb5\x2f\xfd", "compressed with zstd", Code::list_compressed},
    {"\x04\x22\x4d\x18", "compressed with lz4", Code::list_compressed},
    {"BZh91AY", "compressed with bzip2", Code::list_compressed},
    {"PK\x03\x04", "a zip archive", Code::list_compressed},
    {"-----BEGIN PGP", "wrapped in an OpenPGP signature", Code::list_openpgp},
    {"untrusted comment:", "a signify or minisign file", Code::list_signify},
    {R"({"format":"falcongpu/)", "a falcongpu signature or bundle", Code::list_is_bundle},
    {"<", "XML or HTML", Code::list_foreign},
    {"```", "Markdown", Code::list_markdown},
    {"// ", "JSON with comments", Code::list_comments},
    {"%%%% HASHDEEP", "hashdeep output", Code::list_foreign},
    {"#mtree", "an mtree specification", Code::list_foreign},
    {"; Generated", "an SFV list, whose CRC is too weak to sign", Code::list_foreign},
    {"Algorithm ", "PowerShell's Get-FileHash table", Code::list_foreign},
    {R"("Algorithm",)", "PowerShell's CSV", Code::list_foreign},
    {"#TYPE ", "PowerShell's CSV", Code::list_foreign},
    {"SHA256 hash of ", "certutil output", Code::list_foreign},
    {"Manifest-Version:", "a JAR manifest", Code::list_foreign},
}};

using GivenRoot = std::optional<std::string>;

bool is_text(std::string_view text) { return text.find('\0') == std::string_view::npos; }
bool is_json(std::string_view text) {
  return is_text(text) && (trimmed(text).starts_with('[') || trimmed(text).starts_with('{'));
}
bool is_debian(std::string_view text) { return is_text(text) && manifest::looks_like_debian(text); }

ListRoot root_or_own_folder(const std::string& path, const GivenRoot& root) {
  return {as_prefix(root.value_or(folder_of(path)))};
}

// A Release's entries lie in its own folder, and a root only lengthens their names.
ListRoot own_folder_within_root(const std::string& path, const GivenRoot& root) {
  const GivenRoot inside = root ? relative_to(*root, folder_of(path)) : std::nullopt;
  return inside ? ListRoot{as_prefix(*root), as_prefix(*inside)} : ListRoot{as_prefix(folder_of(path))};
}

ListRoot root_or_above_dists(const std::string& path, const GivenRoot& root) {
  const std::string whole = absolute_path(path);
  const std::size_t dists = whole.rfind("/dists/");
  if (root || dists == std::string::npos) return root_or_own_folder(path, root);
  const std::string_view inside = std::string_view(whole).substr(dists + 1);
  const bool spelled_out = is_suffix_of(inside, path);  // then messages keep the user's own path
  return {spelled_out ? path.substr(0, path.size() - inside.size()) : whole.substr(0, dists + 1)};
}

bool lists_packages(std::string_view name) {
  const std::string_view last = last_component(index_name(name));
  return last == "Packages" || last == "Sources";
}

constexpr std::array<ListFormat, 4> kListFormats = {{
    {ListKind::json, is_json, manifest::parse_json_list, root_or_own_folder},
    {ListKind::debian_release, is_debian, manifest::parse_debian, own_folder_within_root, lists_packages,
     ListKind::debian_packages},
    {ListKind::debian_packages, is_debian, manifest::parse_debian, root_or_above_dists},
    {ListKind::lines, [](std::string_view) { return true; }, manifest::parse_line_list, root_or_own_folder},
}};

}  // namespace

const ListFormat& format_of(ListKind kind) {
  return *std::ranges::find(kListFormats, kind, &ListFormat::kind);
}

ListRoot root_of_list(const std::string& path, ListKind kind, const GivenRoot& root) {
  return descriptor_named(path) ? ListRoot{as_prefix(root.value_or("."))} : format_of(kind).root(path, root);
}

std::string_view index_name(std::string_view name) {
  for (const std::string_view ending : {".gz", ".xz", ".bz2", ".lzma", ".lz4", ".zst"}) {
    if (name.ends_with(ending)) return name.substr(0, name.size() - ending.size());
  }
  return name;
}

Manifest parse_manifest(std::string_view content, const std::string& origin) {
  using namespace manifest;
  Builder builder(origin);
  const std::optional<std::string> unpacked = decompress(content, builder);
  const std::string_view text = without_bom(unpacked ? *unpacked : content);
  if (looks_like_utf16(text)) builder.refuse("the file is UTF-16; save it as UTF-8", Code::list_utf16);
  const std::string_view bare = trimmed(text);
  if (bare.substr(0, 4096).find("PRIVATE KEY-----") !=
      std::string_view::npos)  // or its lines would be reported as names
    builder.refuse("this is a secret key, not a list", Code::list_is_key);
  for (const Unsupported& form : kUnsupported) {
    if (bare.starts_with(form.start))
      builder.refuse(concat("this is ", form.what, ", which is not read as a list"), form.code);
  }
  const auto detects = [text](const ListFormat& format) { return format.detect(text); };
  return std::ranges::find_if(kListFormats, detects)->parse(text, builder);
}

}  // namespace falcongpu
