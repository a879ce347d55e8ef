#include "core/stores/bundle_store.hpp"

#include "core/base/text.hpp"
#include "core/files/paths.hpp"
#include "core/stores/bundle_writer.hpp"
#include "core/trust/findings.hpp"

namespace falcongpu {
namespace {

class BundleStore final : public StoreWriter {
 public:
  BundleStore(Worklist& files, const PublicKeys& keys, BundleOptions bundle, const WriteOptions& options,
              Aftermath& aftermath, const Context& context)
      : entries_(files.entries()),
        keys_(keys),
        bundle_(std::move(bundle)),
        options_(options),
        aftermath_(aftermath),
        context_(context),
        old_(bundle_.held->old.get()) {
    if (old_ != nullptr) {
      if (!options.force) old_->look_for_shifted_names(entries_);
      old_->look_for_other_shards(bundle_.seal_name);
      old_->choose_other_keys(files, options, bundle_.hashes.front(), context);
    }
    if (options.dry_run) return;
    remove_abandoned_in(folder_of(bundle_.held->target));
    writer_.emplace(bundle_.held->target, bundle_.hashes, files.size(), bundle_.lines_under_way);
    for (const LargeFile& file : files.large()) writer_->set_aside(file.index);
  }

  void set_aside(std::size_t index) override {
    if (writer_) writer_->set_aside(index);
  }

  void make_room_for(std::size_t index, const std::function<void()>& hand_on) override {
    if (!writer_ || writer_->has_room_for(index)) return;
    hand_on();
    writer_->wait_for_room(index);
  }

  std::optional<Finding> read_old(const Entry& entry, Opener& /*opener*/, Draft& draft) const override {
    if (old_ == nullptr) return std::nullopt;
    for (KeyIndex key = 0; key < keys_.size(); ++key) {
      const BundleLine* const line = old_line(key, draft.index);
      if (line == nullptr) continue;
      draft.hashes.add(line->digest.kind);
      if (entry.origin == Origin::kept) draft.kept_digests.push_back(line->digest);
    }
    if (entry.origin != Origin::kept) return old_->objection_to(entry);
    draft.content = old_->content_of_kept(entry);
    return std::nullopt;
  }

  std::optional<Finding> reuse_old(const Entry& /*entry*/, Draft& draft) const override {
    for (KeyIndex key = 0; old_ != nullptr && key < keys_.size(); ++key) {
      const BundleLine* const line = old_line(key, draft.index);
      if (line != nullptr) note_old_claim(line->claim(), draft);
      std::optional<std::string> text =
          options_.force ? std::nullopt : old_->text_if_it_says(line, draft.claims[key]);
      // A sidecar's own line must still be checked, if the run may only add.
      if (text && (!options_.only_new || draft.signatures[key].unverified.empty()))
        draft.signatures[key] = {std::move(*text)};
    }
    return options_.only_new && draft.change == Change::replaced ? std::optional(not_new()) : std::nullopt;
  }

  void put(const Entry& /*entry*/, const Draft& draft) override {
    if (!has_format_2_ && std::ranges::count(draft.claims, Format::second, &Claim::format) != 0)
      has_format_2_ = true;
    if (writer_)
      writer_->put(draft.index, old_ != nullptr ? old_->other_lines(draft.index) : "", draft.signatures,
                   draft.statements);
  }

  void pass_over(std::size_t index) override {
    if (writer_) writer_->put(index, {}, {}, {});
  }

  bool finish(bool all_signed, const SignClaims& sign) override {
    if (!all_signed) return true;
    if (writer_ && !seal_and_commit(sign)) return false;
    if (old_ != nullptr) tell_of_losses();
    return true;
  }

 private:
  [[nodiscard]] const BundleLine* old_line(KeyIndex key, std::size_t index) const {
    const KeyLines* const lines = old_->lines_of(key);
    return lines == nullptr ? nullptr : lines->find(entries_[index].name(), index);
  }

  bool seal_and_commit(const SignClaims& sign) {
    std::vector<Claim> claims;
    std::vector<std::string> seals;
    for (const Digest& digest : writer_->seal_digests()) {
      const auto key = static_cast<KeyIndex>(seals.size());
      claims.push_back(
          Claim::of(keys_[key].algorithm(), Kind::seal, bundle_.seal_name, digest, options_.terms));
      const KeyLines* const lines = old_ != nullptr && !options_.force ? old_->lines_of(key) : nullptr;
      seals.push_back(
          lines == nullptr ? "" : old_->text_if_it_says(lines->in_order.back(), claims.back()).value_or(""));
    }
    sign(claims, seals);
    if (old_ != nullptr)
      old_->emit_remaining_other_lines([this](std::string_view text) { writer_->append(text); });
    for (const std::string& line : seals) writer_->append(line);
    checkpoint();
    return writer_->commit(*bundle_.held->lock);
  }

  void tell_of_losses() {
    for (const Explanation& loss : old_->losses()) context_.warnings.add(loss);
    std::set<std::string_view> removed;
    for (const KeyLines& lines : old_->all_lines()) {
      if (lines.ours)
        aftermath_.losses.compare(lines.terms().note, lines.terms().validity, options_.terms, bundle_.path);
      if (options_.dropped_keys.contains(lines.key)) aftermath_.note_dropped(lines.key);
      for (const std::string_view name : names_not_among(entries_, lines, context_.threads))
        removed.insert(removed.end(), name);
    }
    aftermath_.removed.assign(removed.begin(), removed.end());
    if (!removed.empty()) {
      context_.warnings.add(
          {Code::removed_names, concat("removed ", counted(removed.size(), "name"), " from ", bundle_.path,
                                       removed.size() == 1 ? ": " : ", such as ", *removed.begin())});
    }
    if (const auto key = has_format_2_ ? old_->kept_key_of_format_1() : std::nullopt) {
      context_.warnings.add(
          {Code::format_raised,
           concat(bundle_.path, " now has ", kFormat2,
                  " lines, so falcongpu 0.1.0 rejects all of it, also for key ", to_hex(*key))});
    }
  }

  const Entries& entries_;
  const PublicKeys& keys_;
  BundleOptions bundle_;
  const WriteOptions& options_;
  Aftermath& aftermath_;
  const Context& context_;
  OldBundle* old_;
  std::optional<BundleWriter> writer_;  // none in a dry run
  std::atomic<bool> has_format_2_{false};
};

Explanation why_not_in(const KeyLines& lines, const Entry& entry) {
  const std::string_view name = entry.name();
  if (entry.origin == Origin::walked_link) {
    const std::string inside = concat(name, "/");
    const auto next =
        std::ranges::lower_bound(lines.by_name, std::string_view(inside), {}, &BundleLine::name);
    if (next != lines.by_name.end() && (*next)->name.starts_with(inside))
      return {Code::link_not_followed, "it is a link, but was signed as a folder"};
  }
  for (std::size_t end = name.find('/'); end != std::string_view::npos; end = name.find('/', end + 1)) {
    const BundleLine* const above = lines.find(name.substr(0, end));
    if (above != nullptr && above->kind == Kind::link)
      return {Code::link_followed, concat("it is not in the bundle, which has ", above->name, " as a link")};
  }
  return {Code::not_in_bundle, "it is not in the bundle"};
}

}  // namespace

const BundleLine* BundleReader::line_for(std::size_t index, const Entry& entry) const {
  if (name_) return lines_.find(*name_);
  if (!entry.name_is_loose) return lines_.find(entry.name(), index);
  const std::string path = absolute_path(entry.path);
  for (std::string_view rest = path; !rest.empty(); take_until(rest, '/')) {
    if (const BundleLine* const line = lines_.find(rest)) return line;
  }
  return nullptr;
}

void BundleReader::look_up(std::size_t index, const Entry& entry, Opener& /*opener*/, Lookup& found) const {
  const BundleLine* const line = line_for(index, entry);
  found.is_signed = line != nullptr;
  if (line != nullptr) return found.evidence.attestations.push_back(line->attestation());
  found.evidence.hash = lines_.usual_hash;
  found.evidence.otherwise = {Status::not_signed, why_not_in(lines_, entry)};
}

std::unique_ptr<StoreWriter> write_bundle(Worklist& files, const PublicKeys& keys, BundleOptions bundle,
                                          const WriteOptions& options, Aftermath& aftermath,
                                          const Context& context) {
  return std::make_unique<BundleStore>(files, keys, std::move(bundle), options, aftermath, context);
}

}  // namespace falcongpu
