#include "core/lists/list_formats.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/files/paths.hpp"
#include "core/formats/names.hpp"
#include "core/lists/clear_signed.hpp"
#include "core/lists/decompress.hpp"
#include "core/lists/other_formats.hpp"
#include "core/lists/parsers.hpp"
#include "core/lists/xml.hpp"

namespace falcongpu {
namespace {

using GivenRoot = std::optional<std::string>;

bool is_text(const ListSample& sample) { return sample.start.find('\0') == std::string_view::npos; }
bool is_json(const ListSample& sample) {
  return is_text(sample) &&
         (trimmed(sample.start).starts_with('[') || trimmed(sample.start).starts_with('{'));
}
bool is_debian(const ListSample& sample) {
  return is_text(sample) && manifest::looks_like_debian(sample.start);
}
bool is_repomd(const ListSample& sample) { return manifest::root_element_of(sample.start) == "repomd"; }
bool is_rpm_primary(const ListSample& sample) {
  return manifest::root_element_of(sample.start) == "metadata" &&
         sample.start.find("linux.duke.edu/metadata/common") != std::string_view::npos;
}
bool is_oci(const ListSample& sample) {
  return sample.json.has("schemaVersion") && sample.json.has("manifests");
}

bool is_conda(const ListSample& sample) {
  const manifest::Outline& json = sample.json;
  const bool has_mark = json.has_part("info") || json.has("repodata_version") ||
                        sample.start.find(R"(.tar.bz2")") != std::string_view::npos;
  return !json.has_part("files") &&
         (json.has_part("packages.conda") || (json.has_part("packages") && has_mark));
}

bool is_named_like_bag_manifest(std::string_view name) {
  return (name.starts_with("manifest-") || name.starts_with("tagmanifest-")) && name.ends_with(".txt");
}

// Its content is that of any checksum list.
bool is_bagit(const ListSample& sample) { return is_named_like_bag_manifest(index_name(sample.file_name)); }

ListRoot root_or_own_folder(const std::string& path, const GivenRoot& root) {
  return {as_prefix(root.value_or(folder_of(path)))};
}

// A Release's entries lie in its own folder, and a root only lengthens their names.
ListRoot own_folder_within_root(const std::string& path, const GivenRoot& root) {
  const GivenRoot inside = root ? relative_to(*root, folder_of(path)) : std::nullopt;
  return inside ? ListRoot{as_prefix(*root), as_prefix(*inside)} : ListRoot{as_prefix(folder_of(path))};
}

// The start of `path`, before the part that `whole` has from `at` on. Messages then keep the user's spelling.
std::string prefix_before(const std::string& path, const std::string& whole, std::size_t at) {
  const std::string_view inside = std::string_view(whole).substr(at);
  return is_suffix_of(inside, path) ? path.substr(0, path.size() - inside.size()) : whole.substr(0, at);
}

ListRoot root_or_above_dists(const std::string& path, const GivenRoot& root) {
  if (root) return {as_prefix(*root)};
  const std::string whole = absolute_path(path);
  const std::size_t dists = whole.rfind("/dists/");
  if (dists == std::string::npos) return {as_prefix(folder_of(path)), "", folder_of(path)};
  const std::string folder = folder_of(whole);
  const bool is_flat = !last_component(folder).starts_with("binary-") && last_component(folder) != "source";
  return {prefix_before(path, whole, dists + 1), "", is_flat ? GivenRoot(folder_of(path)) : std::nullopt};
}

ListRoot root_or_above_repodata(const std::string& path, const GivenRoot& root) {
  const std::string whole = absolute_path(path);
  const std::string folder = folder_of(whole);
  if (root || last_component(folder) != "repodata") return root_or_own_folder(path, root);
  return {prefix_before(path, whole, folder.rfind('/') + 1)};
}

constexpr auto kListFormats = std::to_array<ListFormat>({
    {.kind = ListKind::rpm_repomd,
     .detect = is_repomd,
     .parse = manifest::parse_repomd,
     .root = root_or_above_repodata,
     .children = ListKind::rpm_primary,
     .decompresses = true,
     .lists_metadata = true,
     .has_companions = true},
    {.kind = ListKind::rpm_primary,
     .detect = is_rpm_primary,
     .parse = manifest::parse_rpm_primary,
     .root = root_or_above_repodata,
     .decompresses = true},
    {.kind = ListKind::oci,
     .detect = is_oci,
     .parse = manifest::parse_oci,
     .root = root_or_own_folder,
     .children = ListKind::oci,
     .has_companions = true,
     .tell_of_gaps = tell_of_docker_manifest},
    {.kind = ListKind::conda,
     .detect = is_conda,
     .parse = manifest::parse_conda,
     .root = root_or_own_folder,
     .tell_of_gaps = tell_of_other_repodata},
    {ListKind::json, is_json, manifest::parse_json_list, root_or_own_folder},
    {.kind = ListKind::debian_release,
     .detect = is_debian,
     .parse = manifest::parse_debian,
     .root = own_folder_within_root,
     .children = ListKind::debian_packages,
     .lists_metadata = true,
     .has_forms = true,
     .has_companions = true,
     .tell_of_gaps = tell_of_installer_images},
    {ListKind::debian_packages, is_debian, manifest::parse_debian, root_or_above_dists},
    {.kind = ListKind::bagit,
     .detect = is_bagit,
     .parse = manifest::parse_bagit,
     .root = root_or_own_folder,
     .has_companions = true,
     .tell_of_gaps = tell_of_payload},
    {ListKind::lines, [](const ListSample&) { return true; }, manifest::parse_line_list, root_or_own_folder},
});

Manifest parse_as(const ListFormat& format, std::string_view content, manifest::Builder& builder) {
  if (format.decompresses) return format.parse(content, builder);
  const std::optional<std::string> unpacked = manifest::decompress(content, builder);
  return format.parse(without_bom(unpacked ? *unpacked : content), builder);
}

std::string start_of_text(std::string_view content, const manifest::Builder& builder) {
  std::string start;
  manifest::for_each_piece(content, builder, [&start](std::string_view piece) {
    start = without_bom(piece);
    return false;
  });
  return start;
}

Manifest detect_and_parse(std::string_view content, std::string_view start, const std::string& name,
                          manifest::Builder& builder) {
  const ListSample sample = {last_component(name), start, manifest::Outline(start)};
  const ListFormat& format =
      *std::ranges::find_if(kListFormats, [&sample](const ListFormat& each) { return each.detect(sample); });
  if (!format.decompresses) manifest::refuse_other_formats(sample, builder);
  return parse_as(format, content, builder);
}

}  // namespace

std::span<const ListFormat> list_formats() { return kListFormats; }

const ListFormat& format_of(ListKind kind) {
  return *std::ranges::find(kListFormats, kind, &ListFormat::kind);
}

bool is_named_like_a_list(std::string_view path) {
  constexpr std::array kNames = {"release", "inrelease", "repomd.xml", "repodata.json", "index.json"};
  constexpr std::array kEndings = {"sums",    "sums.txt", "checksum",   "checksum.txt",
                                   ".sha256", ".sha512",  ".sha256sum", ".sha512sum"};
  const std::string name = lower_case(index_name(last_component(path)));
  return std::ranges::count(kNames, name) != 0 || is_named_like_bag_manifest(name) ||
         std::ranges::any_of(kEndings, [&name](const char* ending) { return name.ends_with(ending); });
}

ListRoot root_of_list(const std::string& path, ListKind kind, const GivenRoot& root) {
  return descriptor_named(path) ? ListRoot{as_prefix(root.value_or("."))} : format_of(kind).root(path, root);
}

Manifest parse_manifest(std::string_view content, const std::string& origin,
                        const std::optional<std::string>& signed_name) {
  const std::string name = signed_name.value_or(origin);
  manifest::Builder builder(origin);
  const std::string start = start_of_text(content, builder);
  if (!trimmed(start).starts_with(kClearSignedStart)) return detect_and_parse(content, start, name, builder);
  const std::optional<std::string> unpacked = manifest::decompress(content, builder);
  const std::optional<std::string> text = text_of_clear_signed(unpacked ? *unpacked : content);
  if (!text)
    builder.refuse("the OpenPGP message is cut short or damaged, or has other text after it",
                   Code::list_damaged);
  Manifest list = detect_and_parse(*text, start_of_text(*text, builder), name, builder);
  list.was_clear_signed = true;
  return list;
}

Manifest parse_index(std::string_view content, const std::string& origin, ListKind kind) {
  manifest::Builder builder(origin);
  // Blobs are many and never compressed, so they must not each be a bomb.
  return kind == ListKind::oci ? manifest::parse_oci(content, builder)
                               : parse_as(format_of(kind), content, builder);
}

}  // namespace falcongpu
