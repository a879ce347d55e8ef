// Debian's Release, Packages and Sources: paragraphs of "Field: value", where indented lines go on.
#include <algorithm>
#include <set>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/files/paths.hpp"
#include "core/lists/parsers.hpp"

namespace falcongpu::manifest {
namespace {

struct Field {
  std::string_view value;
  u64 line;
  std::vector<std::pair<u64, std::string_view>> rows;
};

// By name in lower case.
using Paragraph = std::map<std::string, Field, std::less<>>;

struct DigestField {
  std::string_view name;
  std::string_view algorithm;
};

constexpr std::array<DigestField, 4> kDigestFields = {
    {{"sha256", "sha256"}, {"sha512", "sha512"}, {"sha1", "SHA-1"}, {"md5sum", "MD5"}}};
constexpr std::array<DigestField, 4> kSourceFields = {{{"checksums-sha256", "sha256"},
                                                       {"checksums-sha512", "sha512"},
                                                       {"checksums-sha1", "SHA-1"},
                                                       {"files", "MD5"}}};

const Field* field_in(const Paragraph& paragraph, std::string_view name) {
  const auto field = paragraph.find(name);
  return field == paragraph.end() ? nullptr : &field->second;
}

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(" \t"));
  text = trimmed(text.substr(word.size()));
  return word;
}

// Rows of "DIGEST SIZE PATH". False if the paragraph has no such table.
bool add_tables(const Paragraph& paragraph, std::span<const DigestField> fields, std::string_view folder,
                Builder& builder) {
  bool found = false;
  for (const DigestField& digests : fields) {
    const Field* const field = field_in(paragraph, digests.name);
    if (field == nullptr) continue;
    found = true;
    builder.move_to(field->line);
    if (!field->value.empty()) builder.refuse("the paragraph has a digest but no Filename");
    for (auto [line, row] : field->rows) {
      builder.move_to(line);
      const std::string_view digest = take_word(row);
      const u64 size = builder.size_from(take_word(row));
      if (digests.name == "files")
        row = row.substr(row.find_last_of(" \t") + 1);  // .changes has more columns
      builder.add_digest(concat(folder, row), Spelling::exact, digests.algorithm, digest, size);
    }
  }
  return found;
}

void add_package(const Paragraph& paragraph, const Field& filename, Builder& builder) {
  std::optional<u64> size;
  if (const Field* const field = field_in(paragraph, "size")) {
    builder.move_to(field->line);
    size = builder.size_from(field->value);
  }
  bool has_digest = false;
  for (const DigestField& digests : kDigestFields) {
    const Field* const field = field_in(paragraph, digests.name);
    if (field == nullptr || (has_digest && !hash_named(digests.name))) continue;
    builder.move_to(field->line);
    builder.add_digest(filename.value, Spelling::exact, digests.algorithm, field->value, size);
    has_digest = true;
  }
  builder.move_to(filename.line);
  if (!has_digest) builder.refuse(concat(filename.value, " has no SHA256 or SHA512 field"));
}

ListKind add_paragraph(const Paragraph& paragraph, Builder& builder) {
  if (const Field* const filename = field_in(paragraph, "filename")) {
    add_package(paragraph, *filename, builder);
    return ListKind::debian_packages;
  }
  const Field* const directory = field_in(paragraph, "directory");
  if (add_tables(paragraph, kSourceFields, directory != nullptr ? concat(directory->value, "/") : "",
                 builder)) {
    return ListKind::debian_packages;
  }
  if (const Field* const package = field_in(paragraph, "package")) {
    builder.move_to(package->line);
    builder.refuse(concat("the package ", package->value, " has no Filename"));
  }
  add_tables(paragraph, kDigestFields, "", builder);
  return ListKind::debian_release;
}

bool is_package_index(std::string_view name) {
  return last_component(name) == "Packages" || last_component(name) == "Sources";
}

void mark_package_indexes(Manifest& release) {
  for (ManifestEntry& entry : release.entries) {
    const std::string_view name = index_name(entry.name);
    if (entry.listed && is_package_index(name)) entry.listed->index = std::make_unique<std::string>(name);
  }
  // One that is listed only with a compression that we do not know must not pass for an ordinary file.
  std::set<std::string> known;
  for (const ManifestEntry& entry : release.entries) {
    if (entry.listed && entry.listed->index) known.insert(*entry.listed->index);
  }
  for (ManifestEntry& entry : release.entries) {
    const std::string stem = entry.name.substr(0, entry.name.rfind('.'));
    if (entry.listed && is_package_index(stem) && !known.contains(stem))
      entry.listed->index = std::make_unique<std::string>(stem);
  }
}

}  // namespace

bool looks_like_debian(std::string_view text) {
  const std::string start = "\n" + lower_case(text.substr(0, 1 << 16));
  const auto has = [&start](const std::string& field) {
    return start.find("\n" + field) != std::string::npos;
  };
  // A digest right after the colon is fsverity's output instead.
  const auto has_spaced = [&start](std::string_view field) {
    const std::size_t at = start.find(concat("\n", field));
    return at != std::string::npos && std::isspace(static_cast<u8>(start[at + 1 + field.size()])) != 0;
  };
  return has_spaced("sha256:") || has_spaced("sha512:") ||
         std::ranges::any_of(std::array{"package: ", "filename: ", "md5sum:", "checksums-sha256:", "suite: "},
                             has);
}

Manifest parse_debian(std::string_view text, Builder& builder) {
  ListKind kind = ListKind::debian_release;
  Paragraph paragraph;
  Field* open = nullptr;
  std::string valid_until;
  bool by_hash = false;
  const auto finish_paragraph = [&] {
    if (const Field* const field = field_in(paragraph, "valid-until")) valid_until = field->value;
    if (const Field* const field = field_in(paragraph, "acquire-by-hash"))
      by_hash = lower_case(field->value) == "yes";
    if (add_paragraph(paragraph, builder) == ListKind::debian_packages) kind = ListKind::debian_packages;
    paragraph.clear();
    open = nullptr;
  };
  Lines lines(text, builder);
  u64 number = 0;
  while (const std::optional<std::string_view> line = lines.next()) {
    ++number;
    const std::string_view bare = trimmed(*line);
    if (bare.empty()) {
      finish_paragraph();
    } else if (line->front() == ' ' || line->front() == '\t') {
      if (open == nullptr) builder.refuse("an indented line follows no field; a blank line ends a paragraph");
      open->rows.emplace_back(number, bare);
    } else if (line->front() != '#') {
      const std::size_t colon = bare.find(':');
      if (colon == std::string_view::npos)
        builder.refuse(concat(excerpt(bare), " is not of the form Field: value"));
      const auto [field, is_new] = paragraph.try_emplace(lower_case(trimmed(bare.substr(0, colon))),
                                                         Field{trimmed(bare.substr(colon + 1)), number});
      if (!is_new)
        builder.refuse(
            concat("the field ", bare.substr(0, colon), " is repeated; a blank line must part paragraphs"));
      open = &field->second;
    }
  }
  finish_paragraph();
  Manifest manifest =
      builder.finish(kind, kind == ListKind::debian_packages ? Digests::required : Digests::optional);
  manifest.valid_until = std::move(valid_until);
  manifest.acquires_by_hash = by_hash;
  if (kind == ListKind::debian_release) mark_package_indexes(manifest);
  return manifest;
}

}  // namespace falcongpu::manifest

std::string_view falcongpu::index_name(std::string_view name) {
  for (const std::string_view ending : {".gz", ".xz", ".bz2", ".lzma", ".lz4", ".zst"}) {
    if (name.ends_with(ending)) return name.substr(0, name.size() - ending.size());
  }
  return name;
}
