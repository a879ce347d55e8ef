// Keys that have passed every check.
#pragma once

#include <map>

#include "core/base/bytes.hpp"
#include "core/base/error.hpp"
#include "core/falcon/key_forms.hpp"
#include "core/keys/algorithm.hpp"
#include "core/keys/ed25519.hpp"

namespace falcongpu {

// SHA-256 of the raw public key.
using Fingerprint = std::array<u8, 32>;

Fingerprint fingerprint_of(ByteView encoded_public_key);

class PublicKey {
 public:
  // These throw an Error that gives the cause.
  static PublicKey decode(ByteView encoded);
  static PublicKey decode_ed25519(ByteView encoded);

  [[nodiscard]] Degree degree() const { return algorithm_->degree; }
  [[nodiscard]] const Algorithm& algorithm() const { return *algorithm_; }
  // Nothing for a Falcon key.
  [[nodiscard]] const std::optional<Ed25519Key>& ed25519() const { return ed25519_; }
  [[nodiscard]] ByteView encoded() const { return encoded_; }
  [[nodiscard]] const Fingerprint& fingerprint() const { return fingerprint_; }
  // h as verification multiplies by it.
  [[nodiscard]] std::span<const u16> multiplier() const { return multiplier_; }

 private:
  PublicKey() = default;

  const Algorithm* algorithm_ = nullptr;
  std::optional<Ed25519Key> ed25519_;
  Bytes encoded_;
  Fingerprint fingerprint_{};
  std::vector<u16> multiplier_;
};

class SecretKey {
 public:
  // Checks the encoding, f G - g F = q and the width of every leaf. Throws an Error that gives the cause.
  // A new key comes with its public half, which is then checked and not worked out.
  static SecretKey decode(ByteView encoded, std::optional<PublicKey> its_public_key = {});
  static SecretKey decode_ed25519(ByteView seed);
  static SecretKey generate_ed25519();

  [[nodiscard]] Degree degree() const { return public_key_.degree(); }
  [[nodiscard]] const Algorithm& algorithm() const { return public_key_.algorithm(); }
  [[nodiscard]] const PublicKey& public_key() const { return public_key_; }
  [[nodiscard]] const Fingerprint& fingerprint() const { return public_key_.fingerprint(); }
  [[nodiscard]] const std::optional<Ed25519Key>& ed25519() const { return ed25519_; }
  [[nodiscard]] SecretBytes encode() const;
  // A falcon::CompactKey of this degree, or an Ed25519 key's seed.
  [[nodiscard]] ByteView compact_form() const { return compact_form_; }
  [[nodiscard]] falcon::Secret256 nonce_secret() const;

 private:
  SecretKey(PublicKey public_key, SecretBytes compact_form)
      : public_key_(std::move(public_key)), compact_form_(std::move(compact_form)) {}

  PublicKey public_key_;
  SecretBytes compact_form_;
  std::optional<Ed25519Key> ed25519_;
};

using KeyIndex = u32;

// Keys in the order given, without repeats.
template <class Key>
class KeyRing {
 public:
  KeyIndex add(Key key) {
    const auto [place, is_new] = index_.try_emplace(key.fingerprint(), size());
    if (is_new) keys_.push_back(std::move(key));
    return place->second;
  }

  [[nodiscard]] std::optional<KeyIndex> find(const Fingerprint& fingerprint) const {
    const auto place = index_.find(fingerprint);
    return place == index_.end() ? std::nullopt : std::optional(place->second);
  }

  [[nodiscard]] KeyIndex size() const { return static_cast<KeyIndex>(keys_.size()); }
  [[nodiscard]] const Key& operator[](KeyIndex index) const { return keys_[index]; }
  [[nodiscard]] const Key& at(KeyIndex index) const { return keys_.at(index); }
  [[nodiscard]] Algorithms algorithms() const {
    Algorithms used;
    for (const Key& key : keys_) used.insert(&key.algorithm());
    return used;
  }
  [[nodiscard]] auto begin() const { return keys_.begin(); }
  [[nodiscard]] auto end() const { return keys_.end(); }

 private:
  std::vector<Key> keys_;
  std::map<Fingerprint, KeyIndex> index_;
};

using PublicKeys = KeyRing<PublicKey>;
using SecretKeys = KeyRing<SecretKey>;

// For raw signatures and records.
void require_falcon(const Algorithms& algorithms);

PublicKeys public_halves(const SecretKeys& keys);

// Lays the keys' multipliers end to end, as a verifier's table.
void copy_multipliers(std::span<const PublicKey* const> keys, u8* table);

}  // namespace falcongpu
