// A list is parsed only from the very bytes whose signature has been checked.
#include <algorithm>

#include "core/files/paths.hpp"
#include "core/jobs/verify.hpp"
#include "core/jobs/verify_flow.hpp"
#include "core/jobs/verify_policy.hpp"
#include "core/lists/clear_signed.hpp"
#include "core/sources/downloads.hpp"
#include "core/sources/report_place.hpp"
#include "core/stores/sidecar_store.hpp"

namespace falcongpu {
namespace {

// A list that has verified stands for a signature of each file that it lists.
class SignedList final : public StoreReader {
 public:
  explicit SignedList(const Fingerprint& key) : key_(key) {}

  void look_up(std::size_t /*index*/, const Entry& entry, Opener& /*opener*/, Lookup& found) const override {
    found.evidence.hash = entry.listed_hash_or(HashKind::sha256);
    found.evidence.attestations.push_back({key_, Verdict::valid});
  }

 private:
  Fingerprint key_;
};

struct ListSignature {
  Fingerprint key;
  std::string name;  // it decides how the list is read, since anyone can rename the file
};

constexpr std::array<std::string_view, 2> kReleaseNames = {"Release", "InRelease"};

bool is_named_release(std::string_view path) {
  return std::ranges::count(kReleaseNames, last_component(path)) != 0;
}

// apt reads either, so whichever lies beside the signed one must say the same.
void add_twin_of_release(std::string_view twin_name, const std::string& list_path, std::string_view list,
                         const ListSignature& signature, const Scope& scope, Entries& metadata) {
  const std::string_view signed_one =
      last_component(is_named_release(signature.name) ? signature.name : list_path);
  if (twin_name == last_component(list_path) || !is_named_release(signed_one)) return;
  const ListRoot root = root_of_list(list_path, ListKind::debian_release, scope.selection.root);
  const std::string name = concat(root.name_prefix, twin_name);
  if (!scope.report.empty() && same_file(scope.report, root.prefix + name))
    throw report_in_the_way(scope.report, concat("would take the place of ", twin_name));
  if (!is_present(root.prefix + name)) return;
  Entry& twin = metadata.emplace_back(root.prefix + name, name.size(), Origin::listed);
  try {
    const std::string text = read_manifest_bytes(twin.path);
    const Finding differs = {
        Status::changed,
        {Code::in_release_differs, concat("its text is not that of the signed ", signed_one,
                                          twin_name == "InRelease" ? ", and apt reads it first" : "")}};
    const bool agrees = twin_name == signed_one    ? text == list
                        : twin_name == "InRelease" ? clear_signs(text, list)
                                                   : clear_signs(list, text);
    twin.settled = std::make_unique<Outcome>(Content::of_bytes(text).outcome(HashKind::sha256));
    twin.settled->key = signature.key;
    twin.settled->conclude(agrees ? Finding{Status::valid} : differs);
  } catch (const FileError& error) {
    twin.settle(error.absent()
                    ? Finding{Status::missing, {Code::in_release_differs, "it is a link that leads nowhere"}}
                    : twin.finding_for(error));
  }
}

void distrust_list(const std::string& path, Report& report) {
  report.errors.push_back(
      {Exit::rejected, {Code::none, path + " is not trusted, so the files that it lists were not checked"}});
}

Explanation why_list_is_not_signed(const std::string& path, std::string detail) {
  const std::string_view name = last_component(path);
  const std::string twin = with_last_component(path, name == "Release" ? "InRelease" : "Release");
  if (is_named_release(path) && is_present(concat(twin, kSidecarEnding)))
    return {Code::twin_is_signed, std::move(detail), twin};
  return {Code::list_not_signed, std::move(detail)};
}

// What vouches for those bytes as the list at that path, if anything does.
std::optional<ListSignature> verify_list(const std::string& path, std::string_view bytes,
                                         const VerifyRequest& request, const PublicKeys& keys, Job& job) {
  const std::unique_ptr<StoreReader> store = read_sidecars(keys, request.layout.signature);
  Entries list;
  list.emplace_back(path, last_component(path).size(), Origin::operand).name_is_loose = true;
  Report& report = job.report;
  report.add(std::move(list));
  Worklist files(report.entries);
  std::string signed_name;
  verify_entries(files,
                 {.store = *store,
                  .policy = request.policy,
                  .keys = &keys,
                  .known = bytes,
                  .reads_ahead = false,
                  .signed_name = &signed_name},
                 job);
  report.entries.front().settled = std::make_unique<Outcome>(std::move(report.outcomes.front()));
  if (request.layout.signature || is_present(concat(path, kSidecarEnding))) ++report.skips.signature_files;
  report.endorsement = report.outcome_of(0).endorsement;
  if (report.exit() == Exit::good) return ListSignature{report.outcome_of(0).key.value(), signed_name};
  if (Explanation* const why = report.outcome_of(0).why.get();
      why != nullptr && why->code == Code::operand_not_signed)
    *why = why_list_is_not_signed(path, why->detail);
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

// A glob names the list and its signature too, which have their places already.
std::vector<std::string> other_operands(const std::string& list_path, const VerifyRequest& request) {
  const std::string signature = request.layout.signature.value_or(concat(list_path, kSidecarEnding));
  std::vector<std::string> paths = request.selection.paths;
  std::erase_if(paths, [&](const std::string& path) {
    return absolute_path(path) == absolute_path(list_path) || absolute_path(path) == absolute_path(signature);
  });
  return paths;
}

Downloads choose_files(ListChain chain, const std::string& list_path, const VerifyRequest& request,
                       const Filter& filter, Report& report) {
  if (!request.selection.paths.empty())
    return choose_named(std::move(chain), other_operands(list_path, request), filter, report.skips,
                        report.warnings);
  if (request.ignore_missing) return choose_present(std::move(chain), filter, report.skips, report.warnings);
  Entries all = chain.take_all();
  const bool some_count = std::ranges::any_of(all, [&filter](const Entry& entry) {
    return entry.listed && !filter.exclusions().covers(entry.name());
  });
  return {std::move(all), some_count};
}

Explanation nothing_to_verify(const std::string& list_path, const VerifyRequest& request) {
  if (request.ignore_missing && !request.selection.excludes.empty())
    return {Code::all_excluded,
            concat("nothing to verify: each file in ", list_path, " is absent or excluded")};
  if (request.ignore_missing)
    return {Code::none_is_there, concat("nothing to verify: none of the files in ", list_path, " is there")};
  if (!request.selection.paths.empty())
    return {Code::none, concat("nothing to verify: no file that ", list_path, " lists was named",
                               request.selection.excludes.empty() ? "" : ", or each is excluded")};
  return {request.selection.excludes.empty() ? Code::list_empty : Code::all_excluded,
          concat("nothing to verify: ", list_path, " gives no files")};
}

void verify_listed_files(const Fingerprint& key, Job& job) {
  Report& report = job.report;
  Worklist files(report.entries);
  files.measure(Measure::unless_many, job);
  verify_entries(files, {.store = SignedList(key), .policy = {}},
                 job);  // the list has met the policy for all
  for (std::size_t index = 0; index < files.size(); ++index) {
    Outcome& outcome = files[index].settled ? *files[index].settled : report.outcomes[index];
    if (outcome.status == Status::valid) outcome.endorsement = report.endorsement;
    if (!outcome.why || outcome.why->code != Code::listed_but_absent) continue;
    *outcome.why = is_present(files[index].path)
                       ? Explanation{Code::dangling_link, "it is a link that leads nowhere"}
                       : Explanation{Code::not_fetched, outcome.why->detail};
  }
}

void verify_list_and_files(const std::string& list_path, const VerifyRequest& request, const PublicKeys& keys,
                           Job& job) {
  if (descriptor_named(list_path))
    throw Error(Code::list_not_a_file, "a signed list must be a file, since its name is signed too");
  Report& report = job.report;
  const std::string bytes = read_manifest_bytes(list_path);
  const std::optional<ListSignature> signature = verify_list(list_path, bytes, request, keys, job);
  if (!signature) return;
  const Fingerprint& key = signature->key;

  const Scope scope = {
      request.selection, {.beside = Beside::nothing, .signature = request.layout.signature}, request.report};
  require_root_folder(scope.selection);
  const Filter filter(scope, {Intent::verify});
  Manifest list = parse_manifest(bytes, list_path, signature->name);
  list.signed_name = signature->name;
  if (is_past_its_time(list, request, report)) return distrust_list(list_path, report);
  const bool is_release = list.kind == ListKind::debian_release;
  ListChain chain = follow_list(std::move(list), list_path, key, filter, report.skips, job);
  report.knows_listed_names = chain.names_every_file();
  if (is_release) {
    for (const std::string_view twin : kReleaseNames)
      add_twin_of_release(twin, list_path, bytes, *signature, scope, chain.metadata);
  }
  Downloads chosen = choose_files(std::move(chain), list_path, request, filter, report);
  Listing listing;
  filter.sift(std::move(chosen.entries), listing);
  filter.tell_of_matches(listing.skips);
  report.skips.absorb(std::move(listing.skips));
  report.add(std::move(listing.entries));
  report.sort_by_name();
  verify_listed_files(key, job);
  if (!chosen.some_count && report.exit() == Exit::good)
    report.errors.push_back({Exit::unfinished, nothing_to_verify(list_path, request)});
}

}  // namespace

void verify_checksums(const std::string& list_path, const VerifyRequest& request, const PublicKeys& keys,
                      Job& job) {
  verify_under_policy(request, Signed::as_one, keys, job, [&](const VerifyRequest& whole) {
    verify_list_and_files(list_path, whole, keys, job);
  });
}

}  // namespace falcongpu
