// An OCI layout's index.json, and the indexes and manifests among its blobs. A blob is named by its digest.
#include <nlohmann/json.hpp>

#include "core/base/text.hpp"
#include "core/lists/json_document.hpp"
#include "core/lists/parsers.hpp"

namespace falcongpu::manifest {
namespace {

// An index may also point to blobs that list nothing, as a build cache's does.
bool lists_blobs(std::string_view media_type) {
  const auto has = [type = lower_case(media_type)](const char* part) {
    return type.find(part) != std::string::npos;
  };
  return trimmed(media_type).empty() ||
         ((has("vnd.oci.") || has("vnd.docker.")) && (has(".manifest.") || has(".index.")));
}

void add_descriptor(const Json& descriptor, bool in_index, Builder& builder) {
  const EntryMembers members(descriptor, builder);
  const std::string written = lower_case(trimmed(members.text({"digest"}).value_or("")));
  std::string_view digest = written;
  const std::string_view algorithm = take_until(digest, ':');
  if (digest.empty() || !is_hex(digest) || algorithm.starts_with("fsverity"))
    builder.refuse(concat("the digest ", excerpt(written), " is not of the form sha256:HEX"));
  builder.add_digest(concat("blobs/", algorithm, "/", digest), Spelling::exact, algorithm, digest,
                     members.size());
  if (in_index && lists_blobs(members.text({"mediatype"}).value_or(""))) builder.last_is_index();
}

}  // namespace

// A manifest's `subject` only refers to another image, which need not be in the layout.
Manifest parse_oci(std::string_view text, Builder& builder) {
  builder.count_entries_not_lines();
  const Json top = parse_document(text, builder);
  const auto has = [&top](const char* member) { return top.contains(member); };
  if (!top.is_object() || !(has("manifests") || has("config") || has("layers") || has("blobs")))
    builder.refuse("this is neither an OCI index nor an OCI manifest", Code::list_json_layout);
  const EntryMembers members(top, builder);
  u64 count = 0;
  for (const std::string name : {"manifests", "config", "layers", "blobs"}) {
    const Json* const value = members.find(name);
    if (value == nullptr) continue;
    for (const Json& descriptor : value->is_array() ? *value : Json::array({*value})) {
      builder.move_to(++count);
      add_descriptor(descriptor, name == "manifests", builder);
    }
  }
  return builder.finish(ListKind::oci, Digests::required);
}

}  // namespace falcongpu::manifest
