// Where signatures are kept. A store gives them to the verify flow, and takes them from the sign flow.
#pragma once

#include "core/formats/sidecar.hpp"
#include "core/stores/losses.hpp"
#include "core/trust/decide.hpp"

namespace falcongpu {

enum class Beside : u8 { nothing, sidecar, raw_signature, appended };

// Which stores a job uses.
struct Layout {
  Beside beside = Beside::sidecar;  // each file
  std::string bundle = {};          // its path; empty for none
  // For a single file: where its signature is read from, or where it is written to with the signature
  // appended.
  std::optional<std::string> signature = {};

  [[nodiscard]] bool is_raw() const { return beside == Beside::raw_signature || beside == Beside::appended; }
  [[nodiscard]] bool has_bundle() const { return !bundle.empty(); }
  [[nodiscard]] bool has_sidecars() const { return beside == Beside::sidecar; }
  // That of the signature beside each file; empty if there is none.
  [[nodiscard]] std::string_view ending() const {
    return has_sidecars() ? kSidecarEnding : beside == Beside::raw_signature ? kRawEnding : "";
  }
};

// What a store found for one file. A thread uses one again and again.
struct Lookup {
  // An attestation whose verdict is still to be found.
  struct Check {
    std::size_t attestation;
    KeyIndex key;
    ByteView signature;
  };

  bool is_signed = false;  // by anyone
  Evidence evidence;
  std::vector<Check> checks;
  std::optional<Sidecar> sidecar;  // the views above point into these two
  std::optional<Bytes> raw_signature;
  std::optional<u64> signed_size;  // where that signature is the rest of the file
};

// Any thread may use one.
class StoreReader {
 public:
  virtual ~StoreReader() = default;
  // Fills in `found`, which comes blank. Throws a FileError.
  virtual void look_up(std::size_t index, const Entry& entry, Opener& opener, Lookup& found) const = 0;
};

// A file whose signatures are on their way. The vectors have an element for each of the run's keys.
struct Draft {
  struct Signature {
    std::string text;     // as the store keeps it; empty until there is one. An old one stays if it verifies.
    ByteView unverified;  // an old one, which is checked first
    Bytes old_statement = {};  // what that signs, if it is not what the run would
  };

  std::size_t index = 0;
  HashSet hashes;  // to read the file with
  Content content;
  std::vector<Claim> claims;
  std::vector<Bytes> statements;
  std::vector<Signature> signatures;
  std::vector<Digest> kept_digests;  // for an entry that is not read
  bool signed_anew = false;
  Change change = Change::first;
  std::optional<Sidecar> old_sidecar;
  Bytes old_raw_signature;
};

inline void note_old_claim(const Claim& old, Draft& draft) {
  const bool is_the_same = draft.content.is(old.kind, old.digest);
  draft.change = std::max(draft.change, is_the_same ? Change::same_content : Change::replaced);
}

// What a run asks of its stores.
struct WriteOptions {
  Terms terms;
  bool force = false;
  bool pad = false;
  bool trust_digests = false;  // the files need not be there
  bool only_new = false;
  bool dry_run = false;
  std::set<Fingerprint> dropped_keys;
};

// What a run's stores have to tell of the whole.
struct Aftermath {
  Losses losses;
  std::vector<std::string> removed;  // from a bundle

  // Any thread may call this.
  void note_dropped(const Fingerprint& key) {
    const std::lock_guard lock(mutex);
    dropped_keys.insert(key);
  }
  std::mutex mutex;
  std::set<Fingerprint> dropped_keys;  // of those that were asked for
};

// Any thread may call all but finish(). Those that concern a file throw a FileError, or return what fails it.
class StoreWriter {
 public:
  // Given a claim for each key, fills in those of the lines that are empty.
  using SignClaims = std::function<void(std::span<const Claim>, std::span<std::string> lines)>;

  virtual ~StoreWriter() = default;

  // Whether its signatures are of the files' own bytes, not of claims about them.
  [[nodiscard]] virtual bool covers_bytes() const { return false; }
  [[nodiscard]] virtual std::string encode(const PublicKey& key, const Claim& claim,
                                           ByteView signature) const {
    return format_line(key, claim, signature);
  }

  // One that must write in order calls hand_on() to get this thread's earlier files, and then waits.
  virtual void make_room_for(std::size_t /*index*/, const std::function<void()>& /*hand_on*/) {}
  // That file will take long, and the others should not wait for it.
  virtual void set_aside(std::size_t /*index*/) {}
  // Before the file is read. It adds the hashes that it will need.
  virtual std::optional<Finding> read_old(const Entry& entry, Opener& opener, Draft& draft) const = 0;
  // After that, and once the draft has its claims. It fills in the old signatures that say the same.
  virtual std::optional<Finding> reuse_old(const Entry& entry, Draft& draft) const = 0;
  // Each entry comes to one of these two.
  virtual void put(const Entry& entry, const Draft& draft) = 0;
  virtual void pass_over(std::size_t /*index*/) {}

  // Gets everything to disk. False if another run got there first, so that all must be done again.
  [[nodiscard]] virtual bool finish(bool all_signed, const SignClaims& sign) = 0;
};

}  // namespace falcongpu
