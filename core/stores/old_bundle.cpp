#include "core/stores/old_bundle.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/files/paths.hpp"
#include "core/formats/names.hpp"
#include "core/formats/sidecar.hpp"
#include "core/trust/findings.hpp"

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

bool are_damaged(const KeyLines& lines) {
  return !lines.fault.empty() && lines.fault_code != Code::shards_not_joined;
}

// Another key's lines, and whether some file has been found to differ from them.
struct Claimant {
  const KeyLines* lines = nullptr;
  std::atomic<bool> differs{false};
};

// Reads each file once for all the keys, and keeps its digest for the signing that follows.
struct SetComparison {
  const OldBundle& old;
  std::span<Claimant* const> claimants;
  Worklist& files;
  bool trust_digests;
  HashKind our_hash;
  ContentReader reader;

  void handle(std::size_t index) {
    HashSet hashes;
    for (Claimant* claimant : claimants) {
      const BundleLine& line = *claimant->lines->by_name[index];
      if (files[index].settled || files[index].name() != line.name) claimant->differs = true;
      if (!claimant->differs) hashes.add(line.digest.kind);
    }
    if (hashes == HashSet()) return;
    const Content content = content_of(index, hashes);
    for (Claimant* claimant : claimants) {
      const BundleLine& line = *claimant->lines->by_name[index];
      if (!content.may_be(line.kind, line.digest)) claimant->differs = true;
    }
  }
  void flush() {}

  Content content_of(std::size_t index, HashSet hashes) try {
    if (files[index].origin == Origin::kept) return old.content_of_kept(files[index]);
    hashes.add(our_hash);
    return trust_digests ? Content::as_listed(*files[index].listed)
                         : files.read(index, hashes, reader, Keep::yes);
  } catch (const FileError&) {
    return {.kind = Kind::seal};  // which fits no line; the file is tried again when its turn comes
  }
};

}  // namespace

std::unique_ptr<OldBundle> OldBundle::open(const std::string& path, bool force, const LineChecker& checker,
                                           const Context& context) {
  const std::optional<InputFile> file = InputFile::open_if_present(path);
  if (!file || file->size() == 0) return nullptr;
  auto old = std::make_unique<OldBundle>(path, checker, context);
  const std::string& fault = old->index_.fault();
  const auto is_sidecars = [&path](const KeyLines& lines) {
    return lines.in_order.size() == 1 &&
           concat(last_component(lines.in_order[0]->name), kSidecarEnding) == last_component(path);
  };
  if (!force && std::ranges::any_of(old->index_.keys(), is_sidecars))
    throw Error(Code::not_a_bundle, path + " is a file's sidecar, not a bundle");
  if (fault.empty()) return old;
  if (!force && old->index_.needs_force())
    throw Error(Code::not_a_bundle, concat(path, " is not a bundle that this version can replace: ", fault));
  old->losses_.push_back({Code::none, concat("replaced a damaged bundle: ", fault,
                                             old->index_.stopped() ? "; all that followed is lost" : "")});
  return old;
}

OldBundle::OldBundle(const std::string& path, const LineChecker& checker, const Context& context)
    : file_(path, Links::follow),
      index_(NamedInput(path, NamedPipes::refuse), context, &checker, AtFault::go_on),
      ours_(checker.verifier.keys().size()) {
  for (const KeyLines& lines : index_.keys()) {
    if (lines.ours) ours_[*lines.ours] = &lines;
  }
}

void OldBundle::look_for_shifted_names(const Entries& entries) {
  if (index_.keys().empty() || lost_folders_ || gained_folders_) return;
  const KeyLines& old = index_.keys().front();
  const auto of_file = [](const Entry& file) { return file.name(); };
  const auto of_line = [](const BundleLine* line) { return std::string_view(line->name); };
  if (std::ranges::any_of(entries, [&old](const Entry& file) { return old.find(file.name()) != nullptr; }))
    return;
  lost_folders_ = common_lead(entries, of_file, old.by_name, of_line);
  if (!lost_folders_) gained_folders_ = common_lead(old.by_name, of_line, entries, of_file);
}

void OldBundle::look_for_other_shards(std::string_view seal_name) {
  if (seal_name == Shard{}.name()) return;
  const auto is_other_seal = [&](const BundleLine* line) {
    return line->kind == Kind::seal && line->name != seal_name;
  };
  const auto has_other_seal = [&](const KeyLines* lines) {
    return lines != nullptr && std::ranges::any_of(lines->in_order, is_other_seal);
  };
  if (std::ranges::any_of(ours_, has_other_seal))
    losses_.push_back({Code::none, concat(file_.path(), " now holds only shard ", seal_name,
                                          ", and no longer the files of others")});
}

std::optional<Finding> OldBundle::objection_to(const Entry& entry) const {
  if (lost_folders_) return shifted_name(concat(*lost_folders_, entry.name()));
  if (!gained_folders_ || !entry.name().starts_with(*gained_folders_)) return std::nullopt;
  const std::string_view old_name = entry.name().substr(gained_folders_->size());
  return index_.keys().front().find(old_name) != nullptr ? std::optional(shifted_name(old_name))
                                                         : std::nullopt;
}

void OldBundle::choose_other_keys(Worklist& files, const WriteOptions& options, HashKind our_hash,
                                  const Context& context) {
  std::deque<Claimant> others;
  std::vector<Claimant*> plausible;
  for (const KeyLines& lines : index_.keys()) {
    if (lines.ours || options.dropped_keys.contains(lines.key)) continue;
    Claimant& other = others.emplace_back();
    other.lines = &lines;
    other.differs = are_damaged(lines) || lines.by_name.size() != files.size();
    if (!other.differs) plausible.push_back(&other);
  }
  if (!plausible.empty()) {
    work_through(files, "checking other keys' lines", context, [&] {
      return SetComparison{*this, plausible, files, options.trust_digests, our_hash, ContentReader(context)};
    });
  }
  for (const Claimant& other : others) {
    const KeyLines& lines = *other.lines;
    if (other.differs) {
      const std::string why =
          are_damaged(lines) ? "are damaged: " + lines.fault : "no longer describe the set";
      losses_.push_back(
          {Code::dropped_lines,
           concat("dropped the lines of key ", to_hex(lines.key), " from ", file_.path(), ", as they ", why),
           "bundle"});
    } else {
      const bool in_name_order =
          lines.in_order.size() == lines.by_name.size() + 1 &&
          std::equal(lines.by_name.begin(), lines.by_name.end(), lines.in_order.begin());
      (in_name_order ? merged_ : appended_).push_back(&lines);
    }
  }
}

Content OldBundle::content_of_kept(const Entry& entry) const {
  Content content;
  for (const KeyLines* lines : ours_) {
    const BundleLine& line = *lines->find(entry.name());
    content.kind = line.kind;
    content.set(line.digest);
  }
  return content;
}

std::optional<std::string> OldBundle::text_if_it_says(const BundleLine* line, const Claim& claim) const {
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

std::optional<Fingerprint> OldBundle::kept_key_of_format_1() const {
  if (std::ranges::any_of(index_.keys(), &KeyLines::has_format_2)) return std::nullopt;
  if (!merged_.empty()) return merged_.front()->key;
  return appended_.empty() ? std::nullopt : std::optional(appended_.front()->key);
}

std::string OldBundle::text_of_line(const BundleLine& line) const {
  const std::string text = file_.read_at(line.offset, line.length);
  if (text.size() != line.length)
    throw Error(Code::changed_while_read, file_.path() + " changed during the run");
  return line_to_keep(text);
}

HeldBundle::HeldBundle(const std::string& path, bool force, const LineChecker& checker,
                       const Context& context)
    : target(through_links(path)) {
  context.progress.begin("waiting for another signer", 0);
  lock.emplace(target);
  old = OldBundle::open(path, force, checker, context);
}

std::vector<std::string_view> names_not_among(const Entries& entries, const KeyLines& lines,
                                              unsigned threads) {
  const auto is_gone = [&](std::size_t at) {
    const std::string_view name = lines.by_name[at]->name;
    return !(at < entries.size() && entries[at].name() == name) &&
           !std::ranges::binary_search(entries, name, {}, &Entry::name);
  };
  std::vector<std::string_view> names;
  for (const std::size_t at : places_where(lines.by_name.size(), threads, is_gone))
    names.push_back(lines.by_name[at]->name);
  return names;
}

}  // namespace falcongpu
