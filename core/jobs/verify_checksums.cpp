// A list is parsed only from the very bytes whose digest has been checked.
#include <algorithm>
#include <set>

#include "core/files/input.hpp"
#include "core/files/paths.hpp"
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

// Checks one form of each package index, and returns the packages that they list.
std::vector<FileItem> follow_indexes(std::vector<FileItem>& indexes, const ListRoot& pool,
                                     const std::optional<Fingerprint>& key, Report& report) {
  std::vector<FileItem> packages;
  std::set<std::string_view> handled;
  std::set<std::string_view> followed;
  for (FileItem& index : indexes) {
    if (!lists_packages(index) || !can_be_read(index)) continue;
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
        files_of_list(parse_manifest(bytes, index.path), index.path, pool, true, report);
    std::ranges::move(listed, std::back_inserter(packages));
  }
  for (FileItem& index : indexes) {
    if (lists_packages(index) && !handled.contains(index_name(index.name())) && is_present(index.path)) {
      index.conclude({Status::error,
                      {"its packages were not checked, as its compression is not read",
                       "mirror the plain, gzip or xz form too"}});
    }
  }
  // Packages for all architectures are in every index.
  sort_by_name(packages);
  const auto same = [](const FileItem& a, const FileItem& b) {
    return a.name() == b.name() && a.listed->digest == b.listed->digest && a.listed->size == b.listed->size;
  };
  packages.erase(std::unique(packages.begin(), packages.end(), same), packages.end());
  return packages;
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

  Manifest manifest = parse_manifest(bytes, list_path);
  const ManifestKind kind = manifest.kind;
  const std::optional<std::string>& root = request.selection.root;
  std::vector<FileItem> files =
      files_of_list(std::move(manifest), list_path, root_of_list(list_path, kind, root), true, report);
  if (std::ranges::any_of(files, [](const FileItem& file) { return !file.listed || !file.listed->digest; })) {
    throw Error(concat(list_path, " lists paths without digests, so it says nothing of their content"),
                "make the list with sha256sum");
  }
  const Filter filter(request.selection);
  std::erase_if(files, [&filter](const FileItem& file) { return filter.exclusions().covers(file.name()); });
  if (files.empty())
    throw Error(concat("nothing to verify: ", list_path, " gives no files"), "check the list and --exclude");
  if (kind == ManifestKind::debian_release) {
    const ListRoot pool = root_of_list(list_path, ManifestKind::debian_packages, root);
    std::ranges::move(follow_indexes(files, pool, key, report), std::back_inserter(files));
  }
  std::erase_if(files, [&filter](const FileItem& file) {
    return (file.status == Status::pending && !filter.wants(file.name())) || filter.is_own_output(file.path);
  });
  std::ranges::move(files, std::back_inserter(report.files));
  sort_by_name(report.files);
  work_through(report.files, "verifying", job, [&] {
    return DigestChecker{report.files, key, ContentReader(job.progress)};
  });
}

}  // namespace falcongpu
