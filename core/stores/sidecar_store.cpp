#include "core/stores/sidecar_store.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "core/files/paths.hpp"
#include "core/files/small_files.hpp"
#include "core/formats/names.hpp"
#include "core/stores/signature_files.hpp"
#include "core/trust/findings.hpp"

namespace falcongpu {
namespace {

std::string sidecar_path(const Entry& entry) {
  std::string path;
  path.reserve(entry.path.size() + kSidecarEnding.size());
  path.append(entry.path).append(kSidecarEnding);
  return path;
}

class SidecarReader final : public StoreReader {
 public:
  SidecarReader(const PublicKeys& keys, const std::optional<std::string>& given)
      : keys_(keys), given_(given) {}

  void look_up(std::size_t /*index*/, const Entry& entry, Opener& opener, Lookup& found) const override {
    Evidence& evidence = found.evidence;
    found.sidecar = given_ ? parse_sidecar(given_->bytes, given_->name)
                           : read_sidecar(sidecar_path(entry), entry.signature_file, &opener);
    if (given_) evidence.place = given_->name;
    found.is_signed = found.sidecar.has_value();
    if (!found.sidecar) {
      evidence.otherwise = no_signature_beside(entry, kSidecarEnding);
      return;
    }
    for (const Sidecar::Entry& each : found.sidecar->entries) {
      const Line& line = each.line;
      const std::optional<KeyIndex> key = keys_.find(line.key);
      if (!key) continue;
      const bool fits = line.algorithm == &keys_[*key].algorithm();
      if (fits) found.checks.push_back({evidence.attestations.size(), *key, line.signature});
      evidence.attestations.push_back(
          {line.key, fits ? Verdict::unchecked : Verdict::malformed, line.claim()});
    }
    if (!evidence.attestations.empty()) return;
    if (given_ && algorithm_of_signature(bytes_of(given_->bytes)) != nullptr) {
      evidence.otherwise = {Status::malformed, {Code::raw_for_sidecar, given_->name + " is a raw signature"}};
      return;
    }
    if (given_ && !holds_lines(given_->bytes)) {
      evidence.otherwise = not_a_signature(given_->name, kSidecarEnding);
      return;
    }
    if (found.sidecar->fault.empty()) evidence.stranger = found.sidecar->entries.front().line.key;
    evidence.otherwise = evidence.stranger
                             ? signed_by_others(*evidence.stranger, keys_)
                             : Finding{Status::malformed, {Code::damaged_signature, found.sidecar->fault}};
  }

 private:
  const PublicKeys& keys_;
  std::optional<GivenSignature> given_;
};

class SidecarWriter final : public StoreWriter {
 public:
  // Folders made on the way reach the disk with their file system.
  SidecarWriter(const Worklist& files, const PublicKeys& keys, const Layout& layout,
                const WriteOptions& options, Aftermath& aftermath, const Context& context)
      : keys_(keys),
        has_bundle_(layout.has_bundle()),
        options_(options),
        aftermath_(aftermath),
        context_(context),
        files_(options.trust_digests ? Durable::later : SmallFileWriter::best_for(files.size()),
               files.size() == 0 ? "" : files[0].path) {}

  std::optional<Finding> read_old(const Entry& entry, Opener& opener, Draft& draft) const override {
    const bool may_have_one = !entry.bundle_only && entry.signature_file != KnownType::absent;
    draft.old_sidecar =
        may_have_one ? read(sidecar_path(entry), entry.signature_file, &opener) : std::nullopt;
    if (draft.old_sidecar) add_hashes_of(*draft.old_sidecar, draft.hashes);
    return std::nullopt;
  }

  // For each key, the first line that says what this run would.
  std::optional<Finding> reuse_old(const Entry& entry, Draft& draft) const override {
    if (!draft.old_sidecar) return std::nullopt;
    for (const Sidecar::Entry& each : draft.old_sidecar->entries) {
      const std::optional<KeyIndex> key = keys_.find(each.line.key);
      if (key && each.line.name == entry.name()) note_old_claim(each.line.claim(), draft);
      if (key && !options_.force && draft.signatures[*key].text.empty() &&
          each.line.algorithm == &keys_[*key].algorithm() && each.line.claim() == draft.claims[*key] &&
          !each.line.signature.empty())
        draft.signatures[*key] = {draft.old_sidecar->text_of(each), each.line.signature};
    }
    if (std::optional<Finding> objection = objection_to(*draft.old_sidecar, entry)) return objection;
    return options_.only_new ? require_signed_as_it_is(entry, draft) : std::nullopt;
  }

  void put(const Entry& entry, const Draft& draft) override {
    constexpr int kMostTries = 100;
    if (entry.bundle_only) return;
    if (options_.dry_run) {
      const Sidecar old = draft.old_sidecar.value_or(Sidecar{});
      return tell_of(merge(entry, draft, draft.content, old), old, entry);
    }
    const std::string path = sidecar_path(entry);
    if (draft.old_sidecar) {
      // To a bundle, a link in a sidecar's place is a file like any other.
      const bool must_not_stay = has_bundle_ && std::filesystem::is_symlink(path);
      if (!must_not_stay && merge(entry, draft, draft.content, *draft.old_sidecar).is_as_before)
        return files_.keep(path);
    } else {
      std::error_code reported_below;
      if (options_.trust_digests) std::filesystem::create_directories(folder_of(path), reported_below);
      if (files_.create(path, merge(entry, draft, draft.content, {}).text)) return;
    }
    for (int tries = 0; tries < kMostTries; ++tries) {
      if (replace(entry, draft)) return;
    }
    throw FileError(Code::sidecar_contended, concat(path, " keeps being replaced by another program"));
  }

  bool finish(bool /*all_signed*/, const SignClaims& /*sign*/) override {
    files_.finish();
    return true;
  }

 private:
  struct Merged {
    std::string text;
    bool is_as_before = false;
    std::vector<Explanation> warnings;
  };

  // When forced, one that we may not read counts as damaged.
  std::optional<Sidecar> read(const std::string& path, KnownType type = KnownType::unknown,
                              Opener* opener = nullptr) const {
    try {
      return read_sidecar(path, type, opener);
    } catch (const FileError& error) {
      if (!options_.force || faccessat(AT_FDCWD, path.c_str(), R_OK, AT_EACCESS) == 0) throw;
      return Sidecar{{}, error.what()};
    }
  }

  // Why the run must leave that sidecar alone, if it must.
  [[nodiscard]] std::optional<Finding> objection_to(const Sidecar& old, const Entry& entry) const {
    if (options_.force) return std::nullopt;
    if (old.foreign) return in_the_way(old.fault.empty() ? sidecar_path(entry) + " is a bundle" : old.fault);
    for (const Sidecar::Entry& each : old.entries) {
      if (differ_by_leading_folders(each.line.name, entry.name())) return shifted_name(each.line.name);
    }
    return std::nullopt;
  }

  // Those that tell whether the old lines still hold.
  static void add_hashes_of(const Sidecar& old, HashSet& hashes) {
    for (const Sidecar::Entry& each : old.entries) hashes.add(each.line.digest.kind);
  }

  // Each of the run's keys must have signed the file as it is, in a line that is still to be verified.
  [[nodiscard]] std::optional<Finding> require_signed_as_it_is(const Entry& entry, Draft& draft) const {
    const Sidecar& old = *draft.old_sidecar;
    if (!old.fault.empty()) return Finding{Status::malformed, {Code::not_new, old.fault}};
    if (draft.change == Change::replaced) return not_new();
    for (KeyIndex key = 0; key < keys_.size(); ++key) {
      const auto ours = std::ranges::find(old.entries, keys_[key].fingerprint(),
                                          [](const auto& each) { return each.line.key; });
      if (ours == old.entries.end()) {
        return Finding{Status::untrusted,
                       {Code::not_vouched_for,
                        concat("its sidecar is not signed by the key ", to_hex(keys_[key].fingerprint()))}};
      }
      const Line& line = ours->line;
      if (line.name != entry.name())
        return Finding{Status::renamed, {Code::not_new, concat("it was signed as ", line.name)}};
      if (line.algorithm != &keys_[key].algorithm() || line.signature.empty())
        return bad_signature(Verdict::malformed, sidecar_path(entry));
      if (draft.signatures[key].text.empty())
        draft.signatures[key] = {"", line.signature, statement_of(line.key, line.claim())};
    }
    return std::nullopt;
  }

  // Whether another run has meanwhile signed other content with one of our keys.
  [[nodiscard]] bool contradicts(const Sidecar& now, const Content& content) const {
    return std::ranges::any_of(now.entries, [&](const Sidecar::Entry& each) {
      return keys_.find(each.line.key) && !content.is(each.line.kind, each.line.digest);
    });
  }

  void tell_of(Merged merged, const Sidecar& old, const Entry& entry) {
    for (Explanation& warning : merged.warnings) context_.warnings.add(std::move(warning));
    for (const Sidecar::Entry& each : old.entries) {
      const Line& line = each.line;
      if (keys_.find(line.key))
        aftermath_.losses.compare(line.terms.note, line.terms.validity, options_.terms, entry.name());
      if (options_.dropped_keys.contains(line.key)) aftermath_.note_dropped(line.key);
    }
  }

  [[nodiscard]] Merged merge(const Entry& entry, const Draft& draft, const Content& content,
                             const Sidecar& old) const {
    Merged merged;
    std::size_t old_size = 0;
    bool all_stay = old.fault.empty();
    for (const Sidecar::Entry& each : old.entries) {
      const Line& line = each.line;
      const std::string kept = old.text_of(each);
      old_size += kept.size();
      if (const std::optional<KeyIndex> key = keys_.find(line.key)) {
        all_stay &= draft.signatures[*key].text == kept;
      } else if (options_.dropped_keys.contains(line.key)) {
        all_stay = false;
      } else if (options_.only_new || (line.name == entry.name() && content.may_be(line.kind, line.digest))) {
        merged.text += kept;
      } else {
        all_stay = false;
        merged.warnings.push_back({Code::dropped_lines,
                                   concat(entry.name(), ": dropped the line of key ", to_hex(line.key),
                                          ", as it no longer describes the file"),
                                   "file"});
      }
    }
    for (const Draft::Signature& ours : draft.signatures) merged.text += ours.text;
    if (merged.text.size() > kLargestSidecar)
      throw FileError(Code::sidecar_too_large, sidecar_path(entry) + " would be larger than 16 MiB");
    merged.is_as_before = all_stay && merged.text.size() == old_size;
    if (!old.fault.empty())
      merged.warnings.push_back({Code::none, "replaced a damaged sidecar: " + old.fault});
    return merged;
  }

  // Another signer may have written the sidecar since it was read, so it is read again under the lock.
  [[nodiscard]] bool replace(const Entry& entry, const Draft& draft) {
    const std::string path = sidecar_path(entry);
    const ReplacementLock lock(path);
    const Sidecar now = read(path).value_or(Sidecar{});
    if (const std::optional<Finding> objection = objection_to(now, entry))
      throw FileError(objection->why.code, objection->why.detail);
    Content content = draft.content;
    HashSet needed;
    add_hashes_of(now, needed);
    for (const HashKind kind : kHashKinds) {
      if (needed.has(kind) && !content.digest(kind) && !options_.trust_digests)
        content.set(ContentReader(context_).read(entry, HashSet(kind)).digest(kind).value());
    }
    if (options_.only_new && contradicts(now, content))
      throw FileError(Code::sidecar_contended, concat(path, " was replaced by another program"));
    Merged merged = merge(entry, draft, content, now);
    if (!files_.replace(path, merged.text, lock)) return false;
    tell_of(std::move(merged), now, entry);
    return true;
  }

  const PublicKeys& keys_;
  bool has_bundle_;
  const WriteOptions& options_;
  Aftermath& aftermath_;
  const Context& context_;
  SmallFileWriter files_;
};

}  // namespace

std::unique_ptr<StoreReader> read_sidecars(const PublicKeys& keys, const std::optional<std::string>& given) {
  return std::make_unique<SidecarReader>(keys, given);
}

std::unique_ptr<StoreWriter> write_sidecars(const Worklist& files, const PublicKeys& keys,
                                            const Layout& layout, const WriteOptions& options,
                                            Aftermath& aftermath, const Context& context) {
  return std::make_unique<SidecarWriter>(files, keys, layout, options, aftermath, context);
}

}  // namespace falcongpu
