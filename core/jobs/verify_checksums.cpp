// A list is parsed only from the very bytes whose digest has been checked.
#include <algorithm>
#include <set>

#include "core/files/input.hpp"
#include "core/files/paths.hpp"
#include "core/formats/clear_signed.hpp"
#include "core/jobs/listed_files.hpp"
#include "core/jobs/verify.hpp"

namespace falcongpu {
namespace {

void conclude_by_list(FileItem& file, const Content& content, const std::optional<Fingerprint>& key) {
  record(content, file.listed->digest.value().kind, file);
  file.key = key;
  file.conclude(compare_with_list(content, file).value_or(Finding{Status::valid}));
}

struct DigestChecker {
  std::vector<FileItem>& files;
  std::optional<Fingerprint> key;
  ContentReader reader;

  void handle(std::size_t index) {
    FileItem& file = files[index];
    if (file.status == Status::pending)
      attempt(file, [&] { conclude_by_list(file, reader.read(file, {}), key); });
  }
};

bool lists_packages(const FileItem& index) {
  const std::string_view name = last_component(index_name(index.name()));
  return name == "Packages" || name == "Sources";
}

bool can_be_read(const FileItem& index) {
  const std::string_view ending = index.name().substr(index_name(index.name()).size());
  return ending.empty() || ending == ".gz" || ending == ".xz";
}

void require_digests(const std::vector<FileItem>& entries, const std::string& list_path) {
  if (std::ranges::all_of(entries, &FileItem::has_listed_digest)) return;
  throw Error(concat(list_path, " lists paths without digests, so it says nothing of their content"),
              "make the list with sha256sum");
}

// Checks one form of each package index, in every shard, and returns the packages that they list.
std::vector<FileItem> follow_indexes(std::vector<FileItem>& indexes, const ListRoot& pool,
                                     const std::optional<Fingerprint>& key, const Filter& filter, Job& job) {
  std::vector<FileItem> packages;
  std::set<std::string_view> handled;
  std::set<std::string_view> followed;
  const auto is_wanted = [&filter](const FileItem& index) {
    return lists_packages(index) && !filter.exclusions().covers(index.name());
  };
  for (FileItem& index : indexes) {
    if (!is_wanted(index) || !can_be_read(index)) continue;
    handled.insert(index_name(index.name()));
    if (followed.contains(index_name(index.name()))) continue;
    std::string bytes;
    attempt(index, [&] {
      bytes = read_manifest_bytes(index.path);
      conclude_by_list(index, content_of_bytes(bytes), key);
    });
    if (index.status != Status::valid) continue;
    followed.insert(index_name(index.name()));
    std::vector<FileItem> listed =
        entries_of_list(parse_manifest(bytes, index.path), index.path, pool, filter, job);
    require_digests(listed, index.path);
    std::ranges::move(listed, std::back_inserter(packages));
  }
  for (FileItem& index : indexes) {
    if (is_wanted(index) && !handled.contains(index_name(index.name())) && is_present(index.path)) {
      index.conclude({Status::error,
                      {"its packages were not checked, as its compression is not read",
                       "mirror the plain, gzip or xz form too, and do not exclude it"}});
    }
  }
  job.report.knows_listed_names = std::ranges::all_of(indexes, [&followed](const FileItem& index) {
    return !lists_packages(index) || followed.contains(index_name(index.name()));
  });
  drop_repeats(packages);  // those for all architectures are in every index
  return packages;
}

// apt reads InRelease first, so where there is one it must say what the signed Release says.
void check_in_release(std::string_view release, const ListRoot& root, const std::string& list_path,
                      const std::optional<Fingerprint>& key, std::vector<FileItem>& entries) {
  const std::string name = root.name_prefix + "InRelease";
  if (last_component(list_path) != "Release" || !is_present(root.prefix + name)) return;
  std::erase_if(entries, [&name](const FileItem& entry) { return entry.name() == name; });
  FileItem& file = entries.emplace_back(root.prefix + name, name.size(), Source::listed);
  attempt(file, [&] {
    const std::string message = read_manifest_bytes(file.path);
    record(content_of_bytes(message), HashKind::sha256, file);
    file.key = key;
    file.conclude(clear_signs(message, release)
                      ? Finding{Status::valid}
                      : Finding{Status::changed,
                                {"its text is not that of the signed Release, and apt reads it first",
                                 "fetch both again, or make it again from Release"}});
  });
  sort_by_name(entries);
}

}  // namespace

void verify_checksums(const std::string& list_path, const VerifyRequest& request, const PublicKeys& keys,
                      Job& job) {
  if (descriptor_named(list_path))
    throw Error("--checksums needs a file, with its signature beside it", "give the list's path");
  const std::string bytes = read_manifest_bytes(list_path);
  const Content content = content_of_bytes(bytes);
  Report& report = job.report;
  report.files.emplace_back(list_path, last_component(list_path).size(), Source::operand).name_is_loose =
      true;
  verify_sidecars(request.expected, keys, job, &content);
  if (report.exit() != Exit::good) {
    return report.errors.push_back(
        {Exit::rejected,
         {concat(list_path, " is not trusted, so the files that it lists were not checked")}});
  }
  const std::optional<Fingerprint> key = report.files.front().key;

  Selection selection = request.selection;
  selection.layout = Layout::checksums;
  require_root_folder(selection);
  const Filter filter(selection, Intent::verify);
  Manifest manifest = parse_manifest(bytes, list_path);
  const bool is_release = manifest.kind == ManifestKind::debian_release;
  const ListRoot root = root_of_list(list_path, manifest.kind, selection.root);
  std::vector<FileItem> entries = entries_of_list(std::move(manifest), list_path, root, filter, job);
  require_digests(entries, list_path);
  report.knows_listed_names = !is_release;
  const auto is_excluded = [&filter](const FileItem& entry) {
    return filter.exclusions().covers(entry.name());
  };
  const bool gives_files = !std::ranges::all_of(entries, is_excluded);
  std::vector<FileItem> packages;
  if (is_release) {
    const ListRoot pool = root_of_list(list_path, ManifestKind::debian_packages, selection.root);
    packages = follow_indexes(entries, pool, key, filter, job);
    check_in_release(bytes, root, list_path, key, entries);
  }
  Listing listing;
  filter.sift(std::move(entries), listing);
  filter.sift(std::move(packages), listing);
  report.skips.absorb(std::move(listing.skips));
  if (!gives_files)
    throw Error(concat("nothing to verify: ", list_path, " gives no files"), "check the list and --exclude");
  std::ranges::move(listing.files, std::back_inserter(report.files));
  sort_by_name(report.files);
  work_through(report.files, "verifying", job, [&] {
    return DigestChecker{report.files, key, ContentReader(job.progress)};
  });
}

}  // namespace falcongpu
