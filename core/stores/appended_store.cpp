#include "core/stores/appended_store.hpp"

#include "core/files/output.hpp"
#include "core/files/paths.hpp"
#include "core/formats/hex_text.hpp"
#include "core/stores/raw_store.hpp"
#include "core/trust/findings.hpp"

namespace falcongpu {
namespace {

std::optional<Bytes> signature_at_end(const InputFile& file, const Algorithm& algorithm) {
  const u32 size = algorithm.sizes().padded_signature;
  if (file.size() < size) return std::nullopt;
  const std::string end = file.read_at(file.size() - size, size);
  if (end.size() != size || algorithm_of_signature(bytes_of(end)) != &algorithm) return std::nullopt;
  return Bytes(end.begin(), end.end());
}

Finding why_none_fits(const InputFile& file) {
  if (ends_in_signature(file))
    return {Status::invalid, {Code::raw_forged, "its signature is for the other size of Falcon key"}};
  if (hex_text_in(file.read_at(0, 4096)) != HexText::none)
    return {Status::not_signed, {Code::hex_text, "it is text, not the bytes that are flashed"}};
  return {Status::not_signed, {Code::nothing_appended, "it does not end in a padded Falcon signature"}};
}

// A padded signature by itself is none.
bool is_signed_image(const InputFile& file) {
  return ends_in_signature(file) &&
         algorithm_of_signature(bytes_of(file.read_at(0, kLongestSignature + 1))) == nullptr;
}

class AppendedReader final : public StoreReader {
 public:
  explicit AppendedReader(const PublicKeys& keys) : keys_(keys), algorithms_(keys.algorithms()) {}

  void look_up(std::size_t /*index*/, const Entry& entry, Opener& opener, Lookup& found) const override {
    const InputFile file = entry.open(&opener);
    for (const Algorithm* algorithm : algorithms_) {
      if (!found.signed_size && (found.raw_signature = signature_at_end(file, *algorithm)))
        found.signed_size = file.size() - found.raw_signature->size();
    }
    if (found.signed_size) return try_each_key(keys_, entry.path, found);
    found.evidence.otherwise = why_none_fits(file);
  }

 private:
  const PublicKeys& keys_;
  Algorithms algorithms_;
};

class AppendedWriter final : public StoreWriter {
 public:
  AppendedWriter(const std::string& path, const PublicKey& key, const WriteOptions& options,
                 Aftermath& aftermath)
      : target_(through_links(path)), algorithm_(key.algorithm()), options_(options), aftermath_(aftermath) {}

  [[nodiscard]] bool covers_bytes() const override { return true; }

  [[nodiscard]] std::string encode(const PublicKey& /*key*/, const Claim& /*claim*/,
                                   ByteView signature) const override {
    std::string bytes(text_of(signature));
    bytes.resize(algorithm_.sizes().padded_signature);
    return bytes;
  }

  std::optional<Finding> read_old(const Entry& entry, Opener& /*opener*/, Draft& /*draft*/) const override {
    if (ends_in_signature(entry.open()))
      aftermath_.losses.add(Code::already_appended, "it already ends in a signature, and now gets a second",
                            entry.name());
    const std::optional<InputFile> old = InputFile::open_if_present(target_);
    if (!old || options_.force || old->size() == 0 || is_signed_image(*old)) return std::nullopt;
    return in_the_way(target_ + " is not a signed image");
  }

  std::optional<Finding> reuse_old(const Entry& /*entry*/, Draft& /*draft*/) const override {
    return std::nullopt;
  }

  // The image is read again, so the copy is held to the digest of what was signed.
  void put(const Entry& entry, const Draft& draft) override {
    warn_of_hex_text(entry, draft, aftermath_);
    if (options_.dry_run) return;
    remove_abandoned_in(folder_of(target_));
    OutputFile output(target_);
    Hasher hasher(HashKind::sha256);
    Bytes buffer(1 << 18);
    entry.open().stream(buffer, [&](ByteView piece) {
      hasher.update(piece);
      output.write(text_of(piece));
    });
    if (!draft.content.is(Kind::file, hasher.finish())) throw changed_while_read(entry.path);
    output.write(draft.signatures.front().text);
    output.commit(Durable::now);
  }

  bool finish(bool /*all_signed*/, const SignClaims& /*sign*/) override { return true; }

 private:
  std::string target_;
  const Algorithm& algorithm_;
  const WriteOptions& options_;
  Aftermath& aftermath_;
};

}  // namespace

bool ends_in_signature(const InputFile& file) {
  return std::ranges::any_of(
      kDegrees, [&file](Degree degree) { return signature_at_end(file, algorithm_of(degree)).has_value(); });
}

std::unique_ptr<StoreReader> read_appended_signatures(const PublicKeys& keys) {
  return std::make_unique<AppendedReader>(keys);
}

std::unique_ptr<StoreWriter> write_appended_signature(const std::string& path, const PublicKey& key,
                                                      const WriteOptions& options, Aftermath& aftermath) {
  return std::make_unique<AppendedWriter>(path, key, options, aftermath);
}

}  // namespace falcongpu
