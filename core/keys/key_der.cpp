#include "core/keys/key_der.hpp"

#include <openssl/err.h>
#include <openssl/x509.h>

#include <algorithm>
#include <utility>

#include "core/keys/openssl_handle.hpp"

namespace falcongpu {
namespace {

void free_sequence(ASN1_SEQUENCE_ANY* sequence) {
  sk_ASN1_TYPE_pop_free(sequence, [](ASN1_TYPE* member) {
    if (member->type == V_ASN1_OCTET_STRING)
      ASN1_STRING_clear_free(std::exchange(member->value.octet_string, nullptr));
    ASN1_TYPE_free(member);
  });
}

using Sequence = Handle<ASN1_SEQUENCE_ANY, free_sequence>;
using OctetString = Handle<ASN1_OCTET_STRING, ASN1_STRING_clear_free>;
using Object = Handle<ASN1_OBJECT, ASN1_OBJECT_free>;
using Pkcs8 = Handle<PKCS8_PRIV_KEY_INFO, PKCS8_PRIV_KEY_INFO_free>;

void require_intact(bool holds) {
  if (!holds) throw Error(Code::key_damaged, "the key's ASN.1 structure is damaged");
}

ByteView contents(const ASN1_STRING* string) {
  return {ASN1_STRING_get0_data(string), static_cast<std::size_t>(ASN1_STRING_length(string))};
}

Sequence sequence_in(ByteView der, int members, int optional_members = 0) {
  auto sequence = from_der<Sequence>(der, d2i_ASN1_SEQUENCE_ANY);
  require_intact(sequence && sk_ASN1_TYPE_num(sequence.get()) >= members &&
                 sk_ASN1_TYPE_num(sequence.get()) <= members + optional_members);
  return sequence;
}

// A string's contents, or a sequence's whole encoding.
ByteView member(const Sequence& sequence, int index, int type) {
  const ASN1_TYPE* const value = sk_ASN1_TYPE_value(sequence.get(), index);
  require_intact(value->type == type);
  return contents(value->value.asn1_string);
}

Object object_for(const Algorithm& algorithm) {
  Object object(OBJ_txt2obj(algorithm.oids.front().data(), 1));
  require_openssl(object != nullptr);
  return object;
}

const Algorithm& algorithm_in(const Sequence& info, int index) {
  const auto identifier =
      from_der<Handle<X509_ALGOR, X509_ALGOR_free>>(member(info, index, V_ASN1_SEQUENCE), d2i_X509_ALGOR);
  require_intact(identifier != nullptr);
  const ASN1_OBJECT* const object = identifier->algorithm;
  std::array<char, 80> text{};
  OBJ_obj2txt(text.data(), text.size(), object, 1);
  for (const Algorithm& algorithm : kAlgorithms) {
    if (text[0] != '\0' && std::ranges::count(algorithm.oids, std::string_view(text.data())) != 0)
      return algorithm;
  }
  OBJ_obj2txt(text.data(), text.size(), object, 0);
  throw Error(Code::other_algorithm, concat("the key is for ", text.data(), ", not Falcon or Ed25519"));
}

// Memory for a set0 function to take over.
struct FreeCopy {
  std::size_t size;
  void operator()(u8* bytes) const { OPENSSL_clear_free(bytes, size); }
};
std::unique_ptr<u8, FreeCopy> copy_for_openssl(ByteView bytes) {
  std::unique_ptr<u8, FreeCopy> copy(static_cast<u8*>(OPENSSL_memdup(bytes.data(), bytes.size())),
                                     {bytes.size()});
  require_openssl(copy != nullptr);
  return copy;
}

bool starts_a_sequence(ByteView der) {
  return !der.empty() && der.front() == (V_ASN1_SEQUENCE | V_ASN1_CONSTRUCTED);
}

// BouncyCastle wraps the key and leaves out its first byte: beside a secret key, and at first everywhere.
Bytes unwrapped_public_key(ByteView wrapped, Degree degree) {
  Bytes raw = {with_degree(degree, []<int LogN>() -> u8 { return falcon::Params<LogN>::kPublicHeader; })};
  const Sequence parts = sequence_in(wrapped, 1);
  std::ranges::copy(member(parts, 0, V_ASN1_OCTET_STRING), std::back_inserter(raw));
  return raw;
}

// The secret key, then the public key, from either layout.
SecretBytes raw_pair_in(ByteView inner, Degree degree) {
  if (const auto both = from_der<OctetString>(inner, d2i_ASN1_OCTET_STRING)) {
    const ByteView pair = contents(both.get());
    return {pair.begin(), pair.end()};
  }
  const Sequence parts = sequence_in(inner, 4, 1);
  SecretBytes pair;
  const auto append = [&pair](ByteView bytes) { std::ranges::copy(bytes, std::back_inserter(pair)); };
  with_degree(degree, [&]<int LogN>() {
    pair.push_back(falcon::Params<LogN>::kSecretHeader);
    for (const int polynomial : {1, 2, 3}) append(member(parts, polynomial, V_ASN1_OCTET_STRING));
  });
  if (sk_ASN1_TYPE_num(parts.get()) == 5)
    append(unwrapped_public_key(member(parts, 4, V_ASN1_SEQUENCE), degree));
  return pair;
}

}  // namespace

SecretBytes to_pkcs8(const SecretKey& key) {
  SecretBytes pair = key.encode();
  if (key.algorithm().is_falcon()) std::ranges::copy(key.public_key().encoded(), std::back_inserter(pair));
  const OctetString both(ASN1_OCTET_STRING_new());
  require_openssl(both && ASN1_OCTET_STRING_set(both.get(), pair.data(), static_cast<int>(pair.size())) == 1);
  const auto inner = to_der<SecretBytes>(both.get(), i2d_ASN1_OCTET_STRING);
  const Pkcs8 info(PKCS8_PRIV_KEY_INFO_new());
  require_openssl(info &&
                  PKCS8_pkey_set0(info.get(), object_for(key.algorithm()).release(), 0, V_ASN1_UNDEF, nullptr,
                                  copy_for_openssl(inner).release(), static_cast<int>(inner.size())) == 1);
  return to_der<SecretBytes>(info.get(), i2d_PKCS8_PRIV_KEY_INFO);
}

Bytes to_spki(const PublicKey& key) {
  const Handle<X509_PUBKEY, X509_PUBKEY_free> info(X509_PUBKEY_new());
  require_openssl(info &&
                  X509_PUBKEY_set0_param(info.get(), object_for(key.algorithm()).release(), V_ASN1_UNDEF,
                                         nullptr, copy_for_openssl(key.encoded()).release(),
                                         static_cast<int>(key.encoded().size())) == 1);
  return to_der<Bytes>(info.get(), i2d_X509_PUBKEY);
}

// OpenSSL 3.0's d2i_PKCS8_PRIV_KEY_INFO refuses the second version, which may end in the public key.
SecretKey from_pkcs8(ByteView der) {
  const Sequence info = sequence_in(der, 3, 2);
  member(info, 0, V_ASN1_INTEGER);
  const Algorithm& algorithm = algorithm_in(info, 1);
  const ByteView inner = member(info, 2, V_ASN1_OCTET_STRING);
  if (!algorithm.is_falcon()) {
    const auto seed = from_der<OctetString>(inner, d2i_ASN1_OCTET_STRING);
    require_intact(seed != nullptr);
    return SecretKey::decode_ed25519(contents(seed.get()));
  }
  const Degree degree = algorithm.degree;
  const SecretBytes pair = raw_pair_in(inner, degree);
  const std::size_t secret_size = sizes_of(degree).secret_key;
  require_intact(pair.size() >= secret_size);
  SecretKey key = SecretKey::decode(ByteView(pair).first(secret_size));
  const ByteView stored_public = ByteView(pair).subspan(secret_size);
  if (!stored_public.empty() && !std::ranges::equal(stored_public, key.public_key().encoded())) {
    throw Error(Code::key_damaged, "the public key stored with the secret key does not belong to it");
  }
  return key;
}

// d2i_X509_PUBKEY would spend a millisecond searching OpenSSL's providers for Falcon.
PublicKey from_spki(ByteView der) {
  const Sequence info = sequence_in(der, 2);
  const Algorithm& label = algorithm_in(info, 0);
  const ByteView bits = member(info, 1, V_ASN1_BIT_STRING);
  if (!label.is_falcon()) return PublicKey::decode_ed25519(bits);
  PublicKey key = PublicKey::decode(starts_a_sequence(bits) ? unwrapped_public_key(bits, label.degree)
                                                            : Bytes(bits.begin(), bits.end()));
  if (key.algorithm() != label)
    throw Error(Code::key_damaged, concat("the key is labelled ", label.name, " but is not"));
  return key;
}

std::optional<KeyForm> form_of_der(ByteView der) {
  if (!starts_a_sequence(der)) return std::nullopt;
  const auto sequence = from_der<Sequence>(der, d2i_ASN1_SEQUENCE_ANY);
  ERR_clear_error();
  if (!sequence || sk_ASN1_TYPE_num(sequence.get()) < 2) return std::nullopt;
  const std::pair types(sk_ASN1_TYPE_value(sequence.get(), 0)->type,
                        sk_ASN1_TYPE_value(sequence.get(), 1)->type);
  if (types == std::pair(V_ASN1_INTEGER, V_ASN1_SEQUENCE)) return KeyForm::pkcs8;
  if (types == std::pair(V_ASN1_SEQUENCE, V_ASN1_BIT_STRING)) return KeyForm::spki;
  if (types == std::pair(V_ASN1_SEQUENCE, V_ASN1_OCTET_STRING)) return KeyForm::encrypted_pkcs8;
  return std::nullopt;
}

}  // namespace falcongpu
