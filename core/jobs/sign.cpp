#include "core/jobs/sign.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/files/input.hpp"
#include "core/files/paths.hpp"
#include "core/jobs/forecast.hpp"
#include "core/jobs/prepare_tree.hpp"
#include "core/jobs/raw.hpp"
#include "core/jobs/sign_lines.hpp"
#include "core/keys/key_file.hpp"

namespace falcongpu {
namespace {

bool holds_secret_key(const FileItem& file) {
  constexpr std::size_t kEnough = 1 << 13;
  if (!file.path.ends_with(".key") || file.status != Status::pending || file.source == Source::walked_link)
    return false;
  try {
    const InputFile input(file.path, Links::follow);
    SecretBytes start(kEnough);
    start.resize(
        read_some(input.descriptor(), {reinterpret_cast<char*>(start.data()), start.size()}, file.path));
    return is_secret_key(start);
  } catch (const FileError&) {
    return false;
  }
}

void warn_of_secret_keys(const SignRequest& request, Job& job) {
  Report& report = job.report;
  const auto is_in_use = [&request](const FileItem& file) {
    return std::ranges::any_of(request.key_files, [&file](const std::string& key) {
      return last_component(key) == last_component(file.path) && same_file(key, file.path);
    });
  };
  const auto warn = [&report](const std::string& path) {
    report.warn({concat("the secret key ", path, " lies among the files being signed"),
                 "move it out before you publish them"});
  };
  std::vector<std::string> unseen = request.key_files;
  const auto is_a_key = [&](const FileItem& file) { return is_in_use(file) || holds_secret_key(file); };
  for (const std::size_t index : find_files(job, is_a_key)) {
    const FileItem& file = report.files[index];
    warn(file.path);
    std::erase_if(unseen, [&file](const std::string& key) { return same_file(key, file.path); });
  }
  for (const std::string& key : unseen) {  // excluded from signing is not excluded from publishing
    if (!descriptor_named(key) && some_folder_holds(request.selection.paths, key)) warn(key);
  }
}

// verify wants every name of the bundle in the folder.
void warn_of_files_outside_folder(const Selection& selection, const Listing& listing, Job& job) {
  if (!has_bundle(selection.layout) || selection.root || listing.whole_folders.empty()) return;
  const std::vector<std::size_t> loose =
      find_files(job, [](const FileItem& file) { return file.name_is_loose; });
  if (loose.empty()) return;
  job.report.warn({concat(job.report.files[loose.front()].path,
                          " is signed as if it lay at the top of the folder, where verify will look for it"),
                   "give a --root that holds both"});
}

// The check before each write also counts other keys' lines.
void require_sidecars_within_limit(const SignRequest& request, const SecretKeys& keys) {
  constexpr u64 kShortestLine = 1000;
  if (!has_sidecars(request.selection.layout) ||
      keys.size() * (kShortestLine + request.note.size()) <= kLargestSidecar)
    return;
  throw Error(concat("with ", counted(keys.size(), "key"),
                     " and this note, each sidecar would be larger than 16 MiB"),
              "use fewer keys or a shorter note, or sign with --bundle alone");
}

}  // namespace

void sign_files(const SignRequest& request, const SecretKeys& keys, Job& job) {
  const Selection& selection = request.selection;
  if (selection.layout == Layout::raw && keys.size() != 1) {
    throw Error(concat("--raw takes one key, and ", keys.size(), " were given"),
                "a raw signature file has room for one");
  }
  if (has_bundle(selection.layout)) require_writable(selection.bundle);
  require_sidecars_within_limit(request, keys);
  Listing listing = select_files(selection, Intent::sign, least_work_for_a_file(request, keys), job);
  require_some_files(selection, Intent::sign, job.report);
  if (selection.layout != Layout::bundle) {
    require_harmless_folders(selection, job);
    keep_signatures_in_root(job);
  }
  clear_leftovers(selection, listing, job);
  forecast_signing(request, keys, job);
  warn_of_files_outside_folder(selection, listing, job);
  if (!selection.trust_digests) warn_of_secret_keys(request, job);
  if (selection.layout == Layout::raw) {
    sign_raw(request, keys, job);
  } else {
    sign_lines(request, keys, job);
  }
}

}  // namespace falcongpu
