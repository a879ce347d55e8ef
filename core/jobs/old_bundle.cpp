#include "core/jobs/old_bundle.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/jobs/findings.hpp"

namespace falcongpu {
namespace {

// Whether every short name, after one and the same leading folders, is among the long ones.
template <class Shorts, class Longs, class ShortName, class LongName>
std::optional<std::string> common_lead(const Shorts& shorts, ShortName short_name, const Longs& longs,
                                       LongName long_name) {
  if (shorts.empty()) return std::nullopt;
  const std::string_view first = short_name(shorts.front());
  for (const auto& candidate : longs) {
    const std::string_view name = long_name(candidate);
    if (name == first || !is_suffix_of(first, name)) continue;
    const std::string lead(name.substr(0, name.size() - first.size()));
    const auto is_there = [&](const auto& each) {
      return std::ranges::binary_search(longs, std::string_view(concat(lead, short_name(each))), {},
                                        long_name);
    };
    if (std::ranges::all_of(shorts, is_there)) return lead;
  }
  return std::nullopt;
}

// Another key's lines, and whether some file has been found to differ from them.
struct Claimant {
  const KeyLines* lines = nullptr;
  std::atomic<bool> differs{false};
};

// Reads each file once for all the keys, and keeps its digest for the signing that follows.
class SetComparison {
 public:
  SetComparison(std::span<Claimant* const> claimants, bool trust_digests, HashKind our_hash, Job& job)
      : claimants_(claimants),
        files_(job.report.files),
        trust_digests_(trust_digests),
        our_hash_(our_hash),
        reader_(job.progress) {}

  void handle(std::size_t index) {
    FileItem& file = files_[index];
    HashSet hashes;
    for (Claimant* claimant : claimants_) {
      const BundleLine& line = *claimant->lines->by_name[index];
      if (file.status != Status::pending || file.name() != line.name) claimant->differs = true;
      if (!claimant->differs) hashes.add(line.digest.kind);
    }
    if (hashes == HashSet()) return;
    const Content content = content_of(file, hashes);
    for (Claimant* claimant : claimants_) {
      const BundleLine& line = *claimant->lines->by_name[index];
      if (!content.is(line.kind, line.digest)) claimant->differs = true;
    }
  }

 private:
  Content content_of(FileItem& file, HashSet hashes) try {
    if (trust_digests_) return content_as_listed(*file.listed);
    hashes.add(our_hash_);
    const Content content = reader_.read(file, hashes);
    record(content, our_hash_, file);
    file.read_ahead = true;
    return content;
  } catch (const FileError&) {
    return {};  // and the file fails when its turn comes
  }

  std::span<Claimant* const> claimants_;
  std::vector<FileItem>& files_;
  bool trust_digests_;
  HashKind our_hash_;
  ContentReader reader_;
};

}  // namespace

std::unique_ptr<OldBundle> OldBundle::open(const Selection& selection, bool force, const PublicKeys& keys,
                                           Verifier& verifier, Job& job) {
  const std::optional<InputFile> file = InputFile::open_if_present(selection.bundle);
  if (!file || file->size() == 0) return nullptr;
  auto old = std::make_unique<OldBundle>(selection.bundle, keys, verifier, job);
  const bool once_ours =
      file->read_at(0, kLongestLine).find(concat('"', kReservedPrefix)) != std::string::npos;
  if (!force && !old->index_.fault().empty() && (!once_ours || old->index_.has_unknown_format())) {
    throw Error(
        concat(selection.bundle, " is not a bundle that this version can replace: ", old->index_.fault()),
        "choose another name, or replace it with --force");
  }
  if (!old->index_.fault().empty())
    job.report.warn({concat("replacing a damaged bundle: ", old->index_.fault())});
  return old;
}

OldBundle::OldBundle(const std::string& path, const PublicKeys& keys, Verifier& verifier, Job& job)
    : file_(path, Links::follow),
      index_(NamedInput(path, NamedPipes::refuse), keys, verifier, job),
      ours_(keys.size()) {
  for (const KeyLines& lines : index_.keys()) {
    if (lines.ours) ours_[*lines.ours] = &lines;
  }
}

void OldBundle::refuse_shifted_names(std::vector<FileItem>& files) const {
  if (index_.keys().empty()) return;
  const KeyLines& old = index_.keys().front();
  const auto of_file = [](const FileItem& file) { return file.name(); };
  const auto of_line = [](const BundleLine* line) { return std::string_view(line->name); };
  if (std::ranges::any_of(files, [&old](const FileItem& file) { return old.find(file.name()) != nullptr; }))
    return;
  const std::optional<std::string> lost = common_lead(files, of_file, old.by_name, of_line);
  const std::optional<std::string> gained =
      lost ? std::nullopt : common_lead(old.by_name, of_line, files, of_file);
  for (FileItem& file : files) {
    if (lost) {
      file.conclude(shifted_name(concat(*lost, file.name())));
    } else if (gained && file.name().starts_with(*gained) &&
               old.find(file.name().substr(gained->size())) != nullptr) {
      file.conclude(shifted_name(file.name().substr(gained->size())));
    }
  }
}

void OldBundle::choose_other_keys(const Selection& selection, HashKind our_hash, Job& job) {
  std::deque<Claimant> others;
  std::vector<Claimant*> plausible;
  for (const KeyLines& lines : index_.keys()) {
    if (lines.ours) continue;
    Claimant& other = others.emplace_back();
    other.lines = &lines;
    other.differs =
        !index_.fault().empty() || !lines.fault.empty() || lines.by_name.size() != job.report.files.size();
    if (!other.differs) plausible.push_back(&other);
  }
  if (!plausible.empty()) {
    work_through(job.report.files, "checking other keys' lines", job,
                 [&] { return SetComparison(plausible, selection.trust_digests, our_hash, job); });
  }
  for (const Claimant& other : others) {
    const KeyLines& lines = *other.lines;
    if (other.differs) {
      job.report.warn({concat("dropped the lines of key ", to_hex(lines.key), " from ", file_.path(),
                              ", as they no longer describe the set"),
                       "sign with that key again if its users still need the bundle"});
    } else {
      const bool in_name_order =
          lines.in_order.size() == lines.by_name.size() + 1 &&
          std::equal(lines.by_name.begin(), lines.by_name.end(), lines.in_order.begin());
      (in_name_order ? merged_ : appended_).push_back(&lines);
    }
  }
}

std::optional<std::string> OldBundle::line_for(KeyIndex key, const Claim& claim) const {
  const KeyLines* const lines = ours_[key];
  if (lines == nullptr) return std::nullopt;
  const BundleLine* const line = claim.kind == Kind::seal ? lines->in_order.back() : lines->find(claim.name);
  if (line == nullptr || line->verdict != Verdict::valid || line->claim() != claim) return std::nullopt;
  return text_of_line(*line);
}

std::string OldBundle::other_lines(std::size_t file_index) const {
  std::string text;
  for (const KeyLines* lines : merged_) text += text_of_line(*lines->by_name[file_index]);
  return text;
}

void OldBundle::emit_remaining_other_lines(const Emit& emit) const {
  for (const KeyLines* lines : appended_) {
    for (const BundleLine* line : lines->in_order) emit(text_of_line(*line));
  }
  for (const KeyLines* lines : merged_) emit(text_of_line(*lines->in_order.back()));
}

std::string OldBundle::text_of_line(const BundleLine& line) const {
  const std::string text = file_.read_at(line.offset, line.length);
  if (text.size() != line.length)
    throw Error(concat(file_.path(), " changed during the run"), "run the command again");
  return line_to_keep(text);
}

}  // namespace falcongpu
