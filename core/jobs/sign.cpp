#include "core/jobs/sign.hpp"

#include <algorithm>
#include <map>

#include "core/files/input.hpp"
#include "core/files/paths.hpp"
#include "core/jobs/forecast.hpp"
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

// A walk clears the folders that it passes through, and follows no link. A list is followed for reading, but
// it must not steer writes out of its root.
void prepare_folders_of_named_files(Job& job) {
  std::map<std::string, bool> may_write;
  const auto is_named = [](const FileItem& file) {
    return file.source == Source::operand || file.source == Source::listed;
  };
  for (const std::size_t index : find_files(job, is_named)) {
    FileItem& file = job.report.files[index];
    const auto [place, is_new] = may_write.try_emplace(folder_of(file.path));
    const std::string& folder = place->first;
    if (is_new) {
      place->second =
          file.source == Source::operand || really_lies_in(file.path.substr(0, file.name_at), folder);
      if (place->second) remove_abandoned_in(folder);
    }
    if (!place->second) {
      file.conclude({Status::error,
                     {"a link leads its folder out of the root, so no signature is written there",
                      "sign it with --bundle, or give a --root that holds the link's target"}});
    }
  }
}

}  // namespace

void sign_files(const SignRequest& request, const SecretKeys& keys, Job& job) {
  const Selection& selection = request.selection;
  if (selection.layout == Layout::raw && keys.size() != 1) {
    throw Error(concat("--raw takes one key, and ", keys.size(), " were given"),
                "a raw signature file has room for one");
  }
  if (has_bundle(selection.layout)) require_writable(selection.bundle);
  select_files(selection, Intent::sign, least_work_for_a_file(request, keys), job);
  require_some_files(selection, Intent::sign, job.report);
  forecast_signing(request, keys, job);
  if (!selection.trust_digests) warn_of_secret_keys(request, job);
  if (selection.layout != Layout::bundle) prepare_folders_of_named_files(job);
  if (selection.layout == Layout::raw) {
    sign_raw(request, keys, job);
  } else {
    sign_lines(request, keys, job);
  }
}

}  // namespace falcongpu
