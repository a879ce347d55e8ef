#include "core/lists/other_formats.hpp"

#include "core/base/text.hpp"

namespace falcongpu::manifest {
namespace {

struct Unsupported {
  std::string_view start;
  std::string_view what;
  Code code;
};

constexpr std::array<Unsupported, 19> kUnsupported = {{
    {"\x1f\x8b", "compressed twice", Code::list_compressed},
    {{"\0ZCK1", 5}, "compressed with zchunk", Code::list_compressed},
    {"\x04\x22\x4d\x18", "compressed with lz4", Code::list_compressed},
    {"SQLite format 3", "an SQLite database", Code::list_foreign},
    {"PK\x03\x04", "a zip archive", Code::list_compressed},
    {"-----BEGIN PGP", "an OpenPGP signature, key or message", Code::list_openpgp},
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

// Each is known by two members at its top.
struct OtherJson {
  std::string_view member;
  std::string_view part;
  std::string_view what;
};

constexpr std::array<OtherJson, 10> kOtherJson = {{
    {"metadata", "weight_map", "an index of a model's tensors"},
    {"spdxVersion", "creationInfo", "an SPDX document"},
    {"bomFormat", "components", "a CycloneDX document"},
    {"signatures", "signed", "TUF metadata"},
    {"_type", "subject", "an in-toto statement"},
    {"payloadType", "signatures", "a DSSE envelope"},
    {"digestAlgorithm", "manifest", "an OCFL inventory"},
    {"lockfileVersion", "packages", "an npm lock file"},
    {"schemaVersion", "layers", "an image's manifest without its layout"},
    {"mediaType", "verificationMaterial", "a Sigstore bundle"},
}};

}  // namespace

void refuse_other_formats(const ListSample& sample, const Builder& builder) {
  const auto refuse = [&builder](std::string_view what, Code code) {
    builder.refuse(concat("this is ", what, ", which is not read as a list"), code);
  };
  if (looks_like_utf16(sample.start))
    builder.refuse("the file is UTF-16; save it as UTF-8", Code::list_utf16);
  const std::string_view bare = trimmed(sample.start);
  // Or its lines would be reported as names.
  if (bare.substr(0, 4096).find("PRIVATE KEY-----") != std::string_view::npos)
    builder.refuse("this is a secret key, not a list", Code::list_is_key);
  if (constexpr std::size_t kTarMark = 257;
      sample.start.find("ustar", kTarMark) == kTarMark && sample.start[kTarMark - 1] == '\0')
    refuse("a tar archive", Code::list_foreign);
  for (const Unsupported& form : kUnsupported) {
    if (bare.starts_with(form.start)) refuse(form.what, form.code);
  }
  for (const OtherJson& form : kOtherJson) {
    if (sample.json.has(form.member) && sample.json.has_part(form.part))
      refuse(form.what, Code::list_foreign);
  }
}

}  // namespace falcongpu::manifest
