#include "core/jobs/bundle_matching.hpp"

#include <algorithm>
#include <set>

#include "core/files/paths.hpp"
#include "core/jobs/filter.hpp"

namespace falcongpu {
namespace {

// Of the names that a loosely named file could have, the longest.
const BundleLine* find_line(const KeyLines& lines, const FileItem& file, const Expectations& expected) {
  if (expected.name) return lines.find(*expected.name);
  if (!file.name_is_loose) return lines.find(file.name());
  const std::string path = absolute_path(file.path);
  for (std::string_view rest = path; !rest.empty(); take_until(rest, '/')) {
    if (const BundleLine* const line = lines.find(rest)) return line;
  }
  return nullptr;
}

// What the tries with each key share.
struct Comparison {
  const Expectations& expected;
  const Filter& filter;
  const Listing& listing;
  Job& job;
  std::vector<Content> contents;  // of each file, as far as it has been read; empty if there is one try

  Content content_of(std::size_t index, HashKind hash, ContentReader& reader) {
    if (!contents.empty() && contents[index].digest(hash)) return contents[index];
    Content content = reader.read(job.report.files[index], HashSet(hash));
    if (contents.empty()) return content;
    for (const std::optional<Digest>& earlier : contents[index].digests) {
      if (earlier && !content.digest(earlier->kind)) content.set(*earlier);
    }
    return contents[index] = content;
  }
};

// Holds the job's files against one key's lines.
class Matching {
 public:
  Matching(const KeyLines& lines, Comparison& comparison)
      : lines_(lines),
        comparison_(comparison),
        expected_(comparison.expected),
        job_(comparison.job),
        files_(job_.report.files),
        line_of_(files_.size()) {}

  // Concludes the pending files, and adds those that are missing.
  void run() {
    work_through(files_, "verifying", job_, [this] { return Worker{*this, ContentReader(job_.progress)}; });
    find_absent_lines();
    match_strays_by_content();
    for (const BundleLine* line : absent_) {
      FileItem& file = files_.emplace_back(path_of(*line), line->name.size(), Source::walked_file);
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

  [[nodiscard]] std::string path_of(const BundleLine& line) const {
    return concat(comparison_.listing.root_prefix.value_or(""), line.name);
  }

  [[nodiscard]] const BundleLine* line_for(std::size_t index) const {
    const FileItem& file = files_[index];
    // A tree that matches has each file at its line's place.
    const bool in_place = !expected_.name && !file.name_is_loose && index < lines_.by_name.size() &&
                          lines_.by_name[index]->name == file.name();
    return in_place ? lines_.by_name[index] : find_line(lines_, file, expected_);
  }

  void examine(std::size_t index, ContentReader& reader) {
    FileItem& file = files_[index];
    const BundleLine* const line = line_for(index);
    if (!file.name_is_loose) line_of_[index] = line;
    if (file.status != Status::pending || (line == nullptr && file.skip_unless_named)) return;
    const HashKind hash = (line != nullptr ? line : lines_.in_order.front())->digest.kind;
    try {
      const Content content = comparison_.content_of(index, hash, reader);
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
    std::string_view last_folder;
    const std::vector<std::string>& folders = comparison_.listing.whole_folders;
    for (const std::string& folder : folders) {
      if (&folder != folders.data() && folder.starts_with(last_folder)) continue;
      last_folder = folder;
      for (auto line = std::ranges::lower_bound(lines_.by_name, last_folder, {}, &BundleLine::name);
           line != lines_.by_name.end() && (*line)->name.starts_with(folder); ++line) {
        if (!std::ranges::binary_search(claimed, *line) && comparison_.filter.wants((*line)->name) &&
            !comparison_.filter.is_bundle_itself(path_of(**line)))
          absent_.insert(*line);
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
    const bool whole = !comparison_.listing.whole_folders.empty();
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
        file.conclude(
            judge(line.claim(), comparison_.content_of(index, line.digest.kind, reader), file, expected_));
      });
      file.key = lines_.key;
      if (!whole || file.source == Source::operand) continue;  // which fills no gap in a folder
      by_digest.erase(found);
      if (file.status != Status::valid) continue;
      // Under --any-name the file now stands for that line, and no longer for the line of its own name.
      if (line_of_[index] != nullptr && !used_.contains(line_of_[index])) absent_.insert(line_of_[index]);
      used_.insert(&line);
      absent_.erase(&line);
    }
  }

  const KeyLines& lines_;
  Comparison& comparison_;
  const Expectations& expected_;
  Job& job_;
  std::vector<FileItem>& files_;
  std::vector<const BundleLine*> line_of_;  // for the files that lie at their lines' places
  std::set<const BundleLine*> absent_;
  std::set<const BundleLine*> used_;
};

bool is_unnamed(const FileItem& file) { return file.skip_unless_named && file.status == Status::pending; }

void match_any(const std::vector<const KeyLines*>& candidates, Comparison& comparison) {
  std::vector<FileItem>& files = comparison.job.report.files;
  if (candidates.size() == 1) return Matching(*candidates.front(), comparison).run();
  const std::size_t listed = files.size();
  comparison.contents.resize(listed);
  const auto failures_with = [&](const KeyLines& lines) {
    files.resize(listed);
    for (FileItem& file : files) {
      if (file.status == Status::error) continue;  // under any key
      file.conclude({Status::pending});
      file.key.reset();
    }
    Matching(lines, comparison).run();
    return std::ranges::count_if(
        files, [](const FileItem& file) { return file.status != Status::valid && !is_unnamed(file); });
  };
  const KeyLines* best = nullptr;
  std::ptrdiff_t fewest = 0;
  std::ptrdiff_t latest = 0;
  for (const KeyLines* lines : candidates) {
    latest = failures_with(*lines);
    if (latest == 0) return;
    if (best == nullptr || latest < fewest) std::tie(best, fewest) = std::pair(lines, latest);
  }
  if (latest != fewest) failures_with(*best);
}

// A try takes time for every file, so a key with far too few lines gets none, unless no key has more.
void drop_hopeless(std::vector<const KeyLines*>& candidates, std::size_t files) {
  const auto size_of = [](const KeyLines* lines) { return lines->by_name.size(); };
  const KeyLines* const largest = std::ranges::max(candidates, {}, size_of);
  std::erase_if(candidates,
                [&](const KeyLines* lines) { return lines != largest && 2 * size_of(lines) < files; });
}

}  // namespace

void match_bundle(std::vector<const KeyLines*> candidates, const VerifyRequest& request, Listing listing,
                  Job& job) {
  std::vector<FileItem>& files = job.report.files;
  const std::size_t listed = files.size();
  if (!request.expected.any_name) drop_hopeless(candidates, listed);
  const auto skip = [&job](const FileItem& file) {
    job.report.skips.named.push_back({std::string(file.name()), file.skip_unless_named.value()});
  };
  for (FileItem& file : listing.unless_named) {
    const auto names_it = [&](const KeyLines* lines) {
      return find_line(*lines, file, request.expected) != nullptr;
    };
    std::ranges::any_of(candidates, names_it) ? files.push_back(std::move(file)) : skip(file);
  }
  std::ranges::sort(listing.whole_folders);
  const Filter filter(request.selection, Intent::verify);
  Comparison comparison = {request.expected, filter, listing, job};
  match_any(candidates, comparison);
  if (files.size() == listed) return;
  for (const FileItem& file : files) {
    if (is_unnamed(file)) skip(file);
  }
  std::erase_if(files, is_unnamed);
  sort_by_name(files);
}

}  // namespace falcongpu
