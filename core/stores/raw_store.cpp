#include "core/stores/raw_store.hpp"

#include "core/files/paths.hpp"
#include "core/files/small_files.hpp"
#include "core/stores/signature_files.hpp"
#include "core/trust/findings.hpp"

namespace falcongpu {
namespace {

std::string raw_path(const Entry& entry) { return concat(entry.path, kRawEnding); }

class RawReader final : public StoreReader {
 public:
  RawReader(const PublicKeys& keys, const std::optional<std::string>& given) : keys_(keys), given_(given) {}

  void look_up(std::size_t /*index*/, const Entry& entry, Opener& /*opener*/, Lookup& found) const override {
    found.raw_signature = given_ ? Bytes(given_->bytes.begin(), given_->bytes.end())
                                 : read_raw_signature(raw_path(entry), entry.signature_file);
    if (!found.raw_signature) {
      found.evidence.otherwise = no_signature_beside(entry, kRawEnding);
      return;
    }
    try_each_key(keys_, given_ ? given_->name : raw_path(entry), found);
    if (given_ && found.checks.empty() && !looks_like_signature(*found.raw_signature) &&
        !holds_lines(given_->bytes))
      found.evidence.otherwise = not_a_signature(given_->name, kRawEnding);
  }

 private:
  const PublicKeys& keys_;
  std::optional<GivenSignature> given_;
};

class RawWriter final : public StoreWriter {
 public:
  RawWriter(const Worklist& files, const PublicKey& key, const WriteOptions& options, Aftermath& aftermath)
      : algorithm_(key.algorithm()),
        options_(options),
        aftermath_(aftermath),
        files_(SmallFileWriter::best_for(files.size()), files.size() == 0 ? "" : files[0].path) {}

  [[nodiscard]] bool covers_bytes() const override { return true; }

  [[nodiscard]] std::string encode(const PublicKey& /*key*/, const Claim& /*claim*/,
                                   ByteView signature) const override {
    std::string bytes(text_of(signature));
    if (options_.pad) bytes.resize(algorithm_.sizes().padded_signature);
    return bytes;
  }

  std::optional<Finding> read_old(const Entry& entry, Opener& /*opener*/, Draft& draft) const override {
    Bytes& old = draft.old_raw_signature;
    old.clear();
    try {
      old = read_raw_signature(raw_path(entry), entry.signature_file).value_or(Bytes());
    } catch (const FileError& error) {
      if (!options_.force || error.code() == Code::system_failed) throw;
    }
    if (old.empty() || looks_like_signature(old) || options_.force) return std::nullopt;
    return in_the_way(concat(raw_path(entry), " is not a Falcon signature"));
  }

  std::optional<Finding> reuse_old(const Entry& entry, Draft& draft) const override {
    const Bytes& old = draft.old_raw_signature;
    if (algorithm_of_signature(old) != &algorithm_) {
      if (!options_.only_new || !is_present(raw_path(entry))) return std::nullopt;
      return bad_signature(Verdict::malformed, raw_path(entry));
    }
    // Only padding leaves a zero byte at the end.
    const bool may_stay = !options_.force && (options_.pad ? old.size() == algorithm_.sizes().padded_signature
                                                           : old.back() != 0);
    draft.signatures.front() = {may_stay ? std::string(text_of(old)) : "", old};
    draft.change = Change::same_content;  // unless it fails
    return std::nullopt;
  }

  void put(const Entry& entry, const Draft& draft) override {
    warn_of_hex_text(entry, draft, aftermath_);
    if (!options_.dry_run) {
      draft.signed_anew ? files_.write(raw_path(entry), draft.signatures.front().text)
                        : files_.keep(raw_path(entry));
    }
    if (draft.change != Change::same_content && algorithm_of_signature(draft.old_raw_signature) != nullptr)
      aftermath_.losses.add(Code::replaced_raw,
                            "replaced a raw signature that was another key's, or of other content",
                            entry.name());
  }

  bool finish(bool /*all_signed*/, const SignClaims& /*sign*/) override {
    files_.finish();
    return true;
  }

 private:
  const Algorithm& algorithm_;
  const WriteOptions& options_;
  Aftermath& aftermath_;
  SmallFileWriter files_;
};

}  // namespace

void try_each_key(const PublicKeys& keys, std::string_view place, Lookup& found) {
  Evidence& evidence = found.evidence;
  const Bytes& signature = found.raw_signature.value();
  found.is_signed = evidence.covers_bytes = true;
  const Algorithm* const algorithm = algorithm_of_signature(signature);
  if (algorithm == nullptr) {
    evidence.otherwise = {Status::malformed,
                          {holds_lines(text_of(signature)) ? Code::sidecar_for_raw : Code::forged,
                           concat("the signature in ", place, " is not a Falcon signature")}};
    return;
  }
  evidence.otherwise = {
      Status::invalid,
      {Code::raw_forged, "the file, its raw signature or the key is not the one that was signed with"}};
  for (KeyIndex key = 0; key < keys.size(); ++key) {
    if (&keys[key].algorithm() != algorithm) continue;
    found.checks.push_back({evidence.attestations.size(), key, signature});
    evidence.attestations.push_back({keys[key].fingerprint()});
  }
}

void warn_of_hex_text(const Entry& entry, const Draft& draft, Aftermath& aftermath) {
  if (draft.content.hex_text == HexText::none) return;
  aftermath.losses.add(
      Code::hex_text,
      concat("it is ", draft.content.hex_text == HexText::intel_hex ? "Intel HEX" : "S-records",
             ", so the signature covers that text, not the bytes that are flashed"),
      entry.name());
}

std::unique_ptr<StoreReader> read_raw_signatures(const PublicKeys& keys,
                                                 const std::optional<std::string>& given) {
  return std::make_unique<RawReader>(keys, given);
}

std::unique_ptr<StoreWriter> write_raw_signatures(const Worklist& files, const PublicKey& key,
                                                  const WriteOptions& options, Aftermath& aftermath) {
  return std::make_unique<RawWriter>(files, key, options, aftermath);
}

}  // namespace falcongpu
