// A list is parsed only from the very bytes whose digest has been checked.
#include <algorithm>
#include <set>

#include "core/files/paths.hpp"
#include "core/jobs/verify.hpp"
#include "core/jobs/verify_flow.hpp"
#include "core/jobs/verify_policy.hpp"
#include "core/lists/clear_signed.hpp"
#include "core/sources/listed_files.hpp"
#include "core/sources/report_place.hpp"
#include "core/stores/sidecar_store.hpp"

namespace falcongpu {
namespace {

// A list that has verified stands for a signature of each file that it lists.
class SignedList final : public StoreReader {
 public:
  explicit SignedList(const Fingerprint& key) : key_(key) {}

  void look_up(std::size_t /*index*/, const Entry& entry, Opener& /*opener*/, Lookup& found) const override {
    add_evidence(entry, found.evidence);
  }

  // For an entry that is parsed as well. Returns its bytes if they are the listed ones.
  std::optional<std::string> settle_and_read(Entry& entry) const try {
    std::string bytes = read_manifest_bytes(entry.path);
    Evidence evidence;
    add_evidence(entry, evidence);
    const Content content = Content::of_bytes(bytes, with_listed_hashes(HashSet(evidence.hash), entry));
    entry.settled = std::make_unique<Outcome>(decide(entry, content, evidence, {}).outcome);
    return entry.settled->status == Status::valid ? std::optional(std::move(bytes)) : std::nullopt;
  } catch (const FileError& error) {
    entry.settle(entry.finding_for(error));
    return std::nullopt;
  }

 private:
  void add_evidence(const Entry& entry, Evidence& evidence) const {
    evidence.hash = entry.listed_hash_or(HashKind::sha256);
    evidence.attestations.push_back({key_, Verdict::valid});
  }

  Fingerprint key_;
};

bool can_be_read(const Entry& index) {
  const std::string_view ending = index.name().substr(index_name(index.name()).size());
  return ending.empty() || ending == ".gz" || ending == ".xz";
}

Entries entries_with_digests(Manifest manifest, const std::string& path, const ListRoot& root,
                             const Filter& filter, Job& job) {
  Entries entries = entries_of_list(std::move(manifest), path, root, filter, job.report.skips, job);
  if (std::ranges::all_of(entries, &Entry::has_listed_digest)) return entries;
  throw Error(Code::list_without_digests,
              path + " lists paths without digests, so it says nothing of their content");
}

// Checks one form of each entry that is a list itself, in every shard, and returns what those list.
Entries follow_children(Entries& entries, const ListFormat& format, const ListRoot& root,
                        const SignedList& list, const Filter& filter, Job& job) {
  Entries all;
  std::set<std::string_view> handled;
  std::set<std::string_view> followed;
  const auto is_wanted = [&](const Entry& index) {
    return format.is_child(index.name()) && !filter.exclusions().covers(index.name());
  };
  for (Entry& index : entries) {
    if (!is_wanted(index) || !can_be_read(index)) continue;
    handled.insert(index_name(index.name()));
    if (followed.contains(index_name(index.name()))) continue;
    const std::optional<std::string> bytes = list.settle_and_read(index);
    if (!bytes) continue;
    followed.insert(index_name(index.name()));
    std::ranges::move(entries_with_digests(parse_manifest(*bytes, index.path), index.path, root, filter, job),
                      std::back_inserter(all));
  }
  for (Entry& index : entries) {
    if (is_wanted(index) && !handled.contains(index_name(index.name())) && is_present(index.path))
      index.settle(
          {Status::error,
           {Code::index_unreadable, "its packages were not checked, as its compression is not read"}});
  }
  job.report.knows_listed_names = std::ranges::all_of(entries, [&](const Entry& index) {
    return !format.is_child(index.name()) || followed.contains(index_name(index.name()));
  });
  drop_repeats(all);  // packages for all architectures are in every index
  return all;
}

// apt reads InRelease first, so where there is one it must say what the signed Release says.
void check_in_release(std::string_view release, const ListRoot& root, const SignedList& list,
                      const std::string& report, Entries& entries) {
  const std::string name = root.name_prefix + "InRelease";
  if (!report.empty() && same_file(report, root.prefix + name))
    throw report_in_the_way(report, "would take the place of InRelease");
  if (!is_present(root.prefix + name)) return;
  std::erase_if(entries, [&name](const Entry& entry) { return entry.name() == name; });
  Entry& entry = entries.emplace_back(root.prefix + name, name.size(), Origin::listed);
  if (const std::optional<std::string> message = list.settle_and_read(entry);
      message && !clear_signs(*message, release)) {
    entry.settled->conclude(
        {Status::changed,
         {Code::in_release_differs, "its text is not that of the signed Release, and apt reads it first"}});
  } else if (entry.settled->status == Status::missing) {
    entry.settled->conclude({Status::missing, {Code::in_release_differs, "it is a link that leads nowhere"}});
  }
  sort_by_name(entries);
}

void distrust_list(const std::string& path, Report& report) {
  report.errors.push_back(
      {Exit::rejected, {Code::none, path + " is not trusted, so the files that it lists were not checked"}});
}

// The key that vouches for those bytes as the list at that path, if one does.
std::optional<Fingerprint> verify_list(const std::string& path, std::string_view bytes, const Policy& policy,
                                       const PublicKeys& keys, Job& job) {
  Entries list;
  list.emplace_back(path, last_component(path).size(), Origin::operand).name_is_loose = true;
  Report& report = job.report;
  report.add(std::move(list));
  Worklist files(report.entries);
  verify_entries(
      files,
      {.store = *read_sidecars(keys), .policy = policy, .keys = &keys, .known = bytes, .reads_ahead = false},
      job);
  report.entries.front().settled = std::make_unique<Outcome>(std::move(report.outcomes.front()));
  if (is_present(concat(path, kSidecarEnding))) ++report.skips.signature_files;
  report.endorsement = report.outcome_of(0).endorsement;
  if (report.exit() == Exit::good) return report.outcome_of(0).key;
  distrust_list(path, report);
  return std::nullopt;
}

// apt enforces it, and an archive of old releases must still verify, so it binds only at a time that is
// given.
bool is_past_its_time(const Manifest& release, const VerifyRequest& request, Report& report) {
  if (release.valid_until.empty()) return false;
  Entry& list = report.entries.front();
  const std::optional<Time> until = Time::from_rfc_2822(release.valid_until);
  if (until && request.policy.now <= *until) return false;
  const std::string detail =
      until ? concat("it was valid until ", until->text())
            : concat("its Valid-Until, ", excerpt(release.valid_until), ", is not a date");
  if (request.at) {
    list.settled->conclude(
        {until ? Status::expired : Status::malformed, {until ? Code::expired : Code::list_damaged, detail}});
  } else {
    report.warnings.add({until ? Code::expired : Code::none, concat(list.path, ": ", detail)});
  }
  return request.at.has_value();
}

void verify_list_and_files(const std::string& list_path, const VerifyRequest& request, const PublicKeys& keys,
                           Job& job) {
  if (descriptor_named(list_path))
    throw Error(Code::list_not_a_file, "a signed list must be a file, with its signature beside it");
  const std::string bytes = read_manifest_bytes(list_path);
  const std::optional<Fingerprint> key = verify_list(list_path, bytes, request.policy, keys, job);
  if (!key) return;
  const SignedList list(*key);

  const Scope scope = {request.selection, {Beside::nothing}, request.report};
  const Selection& selection = scope.selection;
  require_root_folder(selection);
  const Filter filter(scope, {Intent::verify});
  Manifest manifest = parse_manifest(bytes, list_path);
  if (is_past_its_time(manifest, request, job.report)) return distrust_list(list_path, job.report);
  const ListFormat& format = format_of(manifest.kind);
  const ListRoot root = format.root(list_path, selection.root);
  Entries entries = entries_with_digests(std::move(manifest), list_path, root, filter, job);
  job.report.knows_listed_names = format.is_child == nullptr;
  const auto is_excluded = [&filter](const Entry& entry) { return filter.exclusions().covers(entry.name()); };
  const bool gives_files = !std::ranges::all_of(entries, is_excluded);
  Entries children;
  if (format.is_child != nullptr)
    children = follow_children(entries, format, root_of_list(list_path, format.children, selection.root),
                               list, filter, job);
  if (format.kind == ListKind::debian_release && last_component(list_path) == "Release")
    check_in_release(bytes, root, list, scope.report, entries);
  Listing listing;
  filter.sift(std::move(entries), listing);
  filter.sift(std::move(children), listing);
  job.report.skips.absorb(std::move(listing.skips));
  if (!gives_files)
    throw Error(Code::list_empty, concat("nothing to verify: ", list_path, " gives no files"));
  job.report.add(std::move(listing.entries));
  job.report.sort_by_name();
  Worklist files(job.report.entries);
  files.measure(Measure::unless_many, job);
  Report& report = job.report;
  verify_entries(files, {.store = list, .policy = {}}, job);  // the list has met the policy for them all
  for (std::size_t index = 0; index < files.size(); ++index) {
    Outcome& outcome = files[index].settled ? *files[index].settled : report.outcomes[index];
    if (outcome.status == Status::valid) outcome.endorsement = report.endorsement;
  }
}

}  // namespace

void verify_checksums(const std::string& list_path, const VerifyRequest& request, const PublicKeys& keys,
                      Job& job) {
  verify_under_policy(request, Signed::as_one, keys, job, [&](const VerifyRequest& whole) {
    verify_list_and_files(list_path, whole, keys, job);
  });
}

}  // namespace falcongpu
