#include <algorithm>
#include <future>
#include <set>

#include "core/base/text.hpp"
#include "core/files/paths.hpp"
#include "core/jobs/bundle_index.hpp"
#include "core/jobs/verify.hpp"

namespace falcongpu {
namespace {

// Holds the job's files against one key's lines.
class Matching {
 public:
  Matching(const KeyLines& lines, const VerifyRequest& request, const Scope& scope, Job& job)
      : lines_(lines),
        expected_(request.expected),
        filter_(request.selection),
        scope_(scope),
        job_(job),
        files_(job.report.files),
        line_of_(files_.size()) {}

  // Concludes the pending files, and adds those that are missing.
  void run() {
    work_through(files_, "verifying", job_, [this] { return Worker{*this, ContentReader(job_.progress)}; });
    find_absent_lines();
    match_strays_by_content();
    for (const BundleLine* line : absent_) {
      FileItem& file =
          files_.emplace_back(concat(scope_.prefix, line->name), line->name.size(), Source::walked_file);
      file.key = lines_.key;
      file.conclude(signed_but_absent());
    }
  }

 private:
  struct Worker {
    Matching& matching;
    ContentReader reader;

    void handle(std::size_t index) { matching.examine(index, reader); }
  };

  // Of the names that a loosely named file could have, the longest.
  [[nodiscard]] const BundleLine* find_line(const FileItem& file, std::size_t index) const {
    if (expected_.name) return lines_.find(*expected_.name);
    if (!file.name_is_loose) {  // a tree that matches has each file at its line's place
      const bool in_place = index < lines_.by_name.size() && lines_.by_name[index]->name == file.name();
      return in_place ? lines_.by_name[index] : lines_.find(file.name());
    }
    const std::string path = absolute_path(file.path);
    for (std::string_view rest = path; !rest.empty(); take_until(rest, '/')) {
      if (const BundleLine* const line = lines_.find(rest)) return line;
    }
    return nullptr;
  }

  void examine(std::size_t index, ContentReader& reader) {
    FileItem& file = files_[index];
    const BundleLine* const line = line_of_[index] = find_line(file, index);
    if (file.status != Status::pending) return;
    const HashKind hash = (line != nullptr ? line : lines_.in_order.front())->digest.kind;
    try {
      const Content content = reader.read(file, HashSet(hash));
      record(content, hash, file);
      if (line == nullptr)
        return file.conclude(
            {Status::not_signed,
             {"it is not in the bundle", "remove it, pass over it with --exclude, or sign again"}});
      file.key = lines_.key;
      file.conclude(judge(line->claim(), content, file, expected_));
    } catch (const FileError& error) {
      line != nullptr ? fail_signed_file(file, error) : file.fail(error);
    }
  }

  void find_absent_lines() {
    if (line_of_ == lines_.by_name) return;
    std::vector<const BundleLine*> claimed = line_of_;
    std::ranges::sort(claimed);
    for (const BundleLine* line : lines_.by_name) {
      const auto holds_it = [line](const std::string& folder) { return line->name.starts_with(folder); };
      if (std::ranges::any_of(scope_.whole_folders, holds_it) && !std::ranges::binary_search(claimed, line) &&
          filter_.wants(line->name)) {
        absent_.insert(line);
      }
    }
  }

  // A file that is not in the bundle under its name may be there under another.
  void match_strays_by_content() {
    const auto is_stray = [this](const FileItem& file) {
      return file.status == Status::not_signed || (expected_.any_name && file.status == Status::changed);
    };
    if (find_files(job_, is_stray).empty()) return;
    std::multimap<std::array<u8, 64>, const BundleLine*> by_digest;
    const bool whole = !scope_.whole_folders.empty();
    for (const BundleLine* line : lines_.by_name) {
      if (!whole || absent_.contains(line)) by_digest.emplace(line->digest.storage, line);
    }
    for (std::size_t index = 0; whole && index < files_.size(); ++index) {
      if (is_stray(files_[index]) && line_of_[index] != nullptr)
        by_digest.emplace(line_of_[index]->digest.storage, line_of_[index]);
    }
    ContentReader reader(job_.progress);
    for (std::size_t index = 0; index < files_.size(); ++index) {
      FileItem& file = files_[index];
      if (!is_stray(file) || !file.digest) continue;
      const auto found = by_digest.lower_bound(file.digest->storage);
      if (found == by_digest.end() || found->first != file.digest->storage) continue;
      const BundleLine& line = *found->second;
      attempt(file, [&] {
        file.conclude(judge(line.claim(), reader.read(file, HashSet(line.digest.kind)), file, expected_));
      });
      file.key = lines_.key;
      if (!whole) continue;
      by_digest.erase(found);
      if (file.status != Status::valid) continue;
      // Under --any-name the file now stands for that line, and no longer for the line of its own name.
      if (line_of_[index] != nullptr && !used_.contains(line_of_[index])) absent_.insert(line_of_[index]);
      used_.insert(&line);
      absent_.erase(&line);
    }
  }

  const KeyLines& lines_;
  const Expectations& expected_;
  Filter filter_;
  const Scope& scope_;
  Job& job_;
  std::vector<FileItem>& files_;
  std::vector<const BundleLine*> line_of_;
  std::set<const BundleLine*> absent_;
  std::set<const BundleLine*> used_;
};

std::size_t count_failures(const std::vector<FileItem>& files) {
  return static_cast<std::size_t>(
      std::ranges::count_if(files, [](const FileItem& file) { return file.status != Status::valid; }));
}

// Tries each key until the files match one. Failing that, the nearest miss is what stays in the report.
void match_any(const std::vector<const KeyLines*>& candidates, const VerifyRequest& request,
               const Scope& scope, Job& job) {
  std::vector<FileItem>& files = job.report.files;
  if (candidates.size() == 1) return Matching(*candidates.front(), request, scope, job).run();
  std::vector<bool> open;
  open.reserve(files.size());
  for (const FileItem& file : files) open.push_back(file.status == Status::pending);
  const auto match = [&](const KeyLines& lines) {
    files.erase(files.begin() + static_cast<std::ptrdiff_t>(open.size()), files.end());
    for (std::size_t index = 0; index < open.size(); ++index) {
      if (!open[index]) continue;
      files[index].conclude({Status::pending});
      files[index].key.reset();
    }
    Matching(lines, request, scope, job).run();
    return count_failures(files);
  };
  const KeyLines* best = nullptr;
  std::size_t fewest = 0;
  std::size_t latest = 0;
  for (const KeyLines* lines : candidates) {
    latest = match(*lines);
    if (latest == 0) return;
    if (best == nullptr || latest < fewest) std::tie(best, fewest) = std::pair(lines, latest);
  }
  if (latest != fewest) match(*best);
}

void reject_bundle(Finding finding, const std::optional<Fingerprint>& key, Report& report) {
  for (FileItem& file : report.files) {
    if (file.status != Status::pending) continue;
    file.status = finding.status;
    file.key = key;
  }
  report.errors.push_back({Exit::rejected, std::move(finding.why)});
}

// A large bundle is checked while its tree is listed and hashed, which fills each one's serial stretches, and
// the wait for CUDA, with the other's work.
std::pair<Scope, std::unique_ptr<BundleIndex>> read_tree_and_bundle(const Selection& selection,
                                                                    const NamedInput& input,
                                                                    const PublicKeys& keys, Job& job) {
  constexpr u64 kLarge = 4096;
  const u64 lines = BundleIndex::estimate_lines(input);
  const bool whole = selection.manifest || std::ranges::any_of(selection.paths, is_folder);
  const bool together = whole && lines > kLarge && job.engine.threads() > 1;
  job.engine.expect({0, lines, 0, together ? lines : 0});
  std::atomic<bool> read{!together};
  std::atomic<bool> done{!together};
  auto index = std::async(together ? std::launch::async : std::launch::deferred, [&] {
    const RaiseAtEnd at_end(done);
    Progress unseen;
    Job own = {job.engine, together ? unseen : job.progress, job.report};
    const Plan plan = job.engine.plan_for_files(lines);
    Verifier verifier(job.engine.backend(), keys, plan);
    return std::make_unique<BundleIndex>(input, keys, verifier, own, [&read] { read = true; });
  });
  Scope scope = select_files(selection, Intent::verify, {}, job);
  const HashKind hash = default_hash(keys[0].degree());
  read_ahead(job, hash, [&] { return !done && job.engine.is_starting(); });
  while (!read && !done) index.wait_for(std::chrono::milliseconds(1));
  read_ahead(job, hash, [&done] { return !done; });
  return {std::move(scope), index.get()};
}

}  // namespace

void verify_bundle(const VerifyRequest& request, const PublicKeys& keys, Job& job) {
  constexpr const char* kHint = "do not trust these files; fetch the bundle again from its source";
  const NamedInput input(request.selection.bundle, NamedPipes::refuse);
  const auto [scope, owned_index] = read_tree_and_bundle(request.selection, input, keys, job);
  const BundleIndex& index = *owned_index;
  if (!index.fault().empty() || index.keys().empty()) {
    return reject_bundle(
        {Status::malformed, {index.fault().empty() ? input.name() + " is empty" : index.fault(), kHint}}, {},
        job.report);
  }

  std::vector<const KeyLines*> sound;
  std::vector<const KeyLines*> broken;
  for (const KeyLines& lines : index.keys()) {
    if (lines.ours) (lines.fault.empty() ? sound : broken).push_back(&lines);
  }
  if (sound.empty() && !broken.empty())
    return reject_bundle({Status::invalid, {broken.front()->fault, kHint}}, broken.front()->key, job.report);
  if (sound.empty()) {
    Finding finding = signed_by_others(index.keys().front().key);
    finding.why.detail.insert(0, input.name() + ": ");
    return reject_bundle(std::move(finding), index.keys().front().key, job.report);
  }
  for (const KeyLines* lines : broken)
    job.report.warn({concat("the lines of key ", to_hex(lines->key), " do not count: ", lines->fault)});
  const std::size_t listed = job.report.files.size();
  match_any(sound, request, scope, job);
  if (job.report.files.size() != listed) sort_by_name(job.report.files);
  require_some_files(request.selection, Intent::verify, job.report);
}

}  // namespace falcongpu
