#include "core/stores/bundle_store.hpp"

#include "core/base/text.hpp"
#include "core/files/paths.hpp"
#include "core/stores/bundle_writer.hpp"
#include "core/stores/old_bundle.hpp"

namespace falcongpu {
namespace {

class BundleStore final : public StoreWriter {
 public:
  BundleStore(Worklist& files, BundleOptions bundle, WriteOptions options, const LineChecker& checker,
              const Context& context)
      : bundle_(std::move(bundle)),
        force_(options.force),
        warnings_(context.warnings),
        target_(through_links(bundle_.path)),
        lock_(target_),
        old_(OldBundle::open(bundle_.path, force_, checker, context)) {
    if (old_ && !force_) old_->look_for_shifted_names(files.entries());
    if (old_) old_->look_for_other_shards(bundle_.seal_name);
    if (old_) old_->choose_other_keys(files, options.trust_digests, bundle_.hashes.front(), context);
    remove_abandoned_in(folder_of(target_));
    writer_.emplace(target_, bundle_.hashes, files.size(), bundle_.lines_under_way);
    for (const LargeFile& file : files.large()) writer_->set_aside(file.index);
  }

  void set_aside(std::size_t index) override { writer_->set_aside(index); }

  void make_room_for(std::size_t index, const std::function<void()>& hand_on) override {
    if (writer_->has_room_for(index)) return;
    hand_on();
    writer_->wait_for_room(index);
  }

  std::optional<Finding> read_old(const Entry& entry, Opener& /*opener*/, Draft& /*draft*/) const override {
    return old_ ? old_->objection_to(entry) : std::nullopt;
  }

  std::optional<Finding> reuse_old(const Entry& /*entry*/, Draft& draft) const override {
    for (KeyIndex key = 0; old_ && !force_ && key < draft.claims.size(); ++key) {
      if (std::optional<std::string> line = old_->line_for(key, draft.claims[key]))
        draft.signatures[key] = {std::move(*line)};
    }
    return std::nullopt;
  }

  void put(const Entry& /*entry*/, const Draft& draft) override {
    const auto needs_format_2 = [](const Claim& claim) { return is_tree(claim.digest.kind); };
    if (!has_format_2_ && std::ranges::any_of(draft.claims, needs_format_2)) has_format_2_ = true;
    writer_->put(draft.index, old_ ? old_->other_lines(draft.index) : "", draft.signatures, draft.statements);
  }

  void pass_over(std::size_t index) override { writer_->put(index, {}, {}, {}); }

  bool finish(bool all_signed, const SignClaims& sign) override {
    if (!all_signed) return true;
    std::vector<Claim> claims;
    std::vector<std::string> seals;
    for (const Digest& digest : writer_->seal_digests()) {
      claims.push_back({Kind::seal, bundle_.seal_name, digest, bundle_.note});
      const auto key = static_cast<KeyIndex>(seals.size());
      seals.push_back(old_ && !force_ ? old_->line_for(key, claims.back()).value_or("") : "");
    }
    sign(claims, seals);
    if (old_) old_->emit_remaining_other_lines([this](std::string_view text) { writer_->append(text); });
    for (const std::string& line : seals) writer_->append(line);
    checkpoint();
    if (!writer_->commit(lock_)) return false;
    if (!old_) return true;
    for (const Explanation& loss : old_->losses()) warnings_.add(loss);
    if (const auto key = has_format_2_ ? old_->kept_key_of_format_1() : std::nullopt) {
      warnings_.add({Code::format_raised,
                     concat(bundle_.path, " now has ", kFormat2,
                            " lines, so falcongpu 0.1.0 rejects all of it, also for key ", to_hex(*key))});
    }
    return true;
  }

 private:
  BundleOptions bundle_;
  bool force_;
  Warnings& warnings_;
  std::string target_;
  ReplacementLock lock_;
  std::unique_ptr<OldBundle> old_;
  std::optional<BundleWriter> writer_;
  std::atomic<bool> has_format_2_{false};
};

}  // namespace

const BundleLine* BundleReader::line_for(std::size_t index, const Entry& entry) const {
  if (name_) return lines_.find(*name_);
  if (!entry.name_is_loose) {
    // A tree that matches has each file at its line's place.
    const bool in_place = index < lines_.by_name.size() && lines_.by_name[index]->name == entry.name();
    return in_place ? lines_.by_name[index] : lines_.find(entry.name());
  }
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
  found.evidence.otherwise = {Status::not_signed, {Code::not_in_bundle, "it is not in the bundle"}};
}

std::unique_ptr<StoreWriter> write_bundle(Worklist& files, BundleOptions bundle, WriteOptions options,
                                          const LineChecker& checker, const Context& context) {
  context.progress.begin("waiting for another signer", 0);
  return std::make_unique<BundleStore>(files, std::move(bundle), options, checker, context);
}

}  // namespace falcongpu
