#include "core/keys/key_der.hpp"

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

Sequence sequence_in(ByteView der, int members) {
  auto sequence = from_der<Sequence>(der, d2i_ASN1_SEQUENCE_ANY);
  require_intact(sequence && sk_ASN1_TYPE_num(sequence.get()) == members);
  return sequence;
}

// A string's contents, or a sequence's whole encoding.
ByteView member(const Sequence& sequence, int index, int type) {
  const ASN1_TYPE* const value = sk_ASN1_TYPE_value(sequence.get(), index);
  require_intact(value->type == type);
  return contents(value->value.asn1_string);
}

Object object_for(Degree degree) {
  Object object(OBJ_txt2obj(algorithm_of(degree).oids.front(), 1));
  require_openssl(object != nullptr);
  return object;
}

Degree degree_of(const ASN1_OBJECT* object) {
  std::array<char, 80> text{};
  OBJ_obj2txt(text.data(), text.size(), object, 1);
  for (const Algorithm& algorithm : kAlgorithms) {
    if (std::ranges::count(algorithm.oids, std::string_view(text.data())) != 0) return algorithm.degree;
  }
  OBJ_obj2txt(text.data(), text.size(), object, 0);
  throw Error(Code::other_algorithm, concat("the key is for ", text.data(), ", not Falcon"));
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

// The secret key, then the public key, from either layout.
SecretBytes raw_pair_in(ByteView inner, Degree degree) {
  if (const auto both = from_der<OctetString>(inner, d2i_ASN1_OCTET_STRING)) {
    const ByteView pair = contents(both.get());
    return {pair.begin(), pair.end()};
  }
  const Sequence parts = sequence_in(inner, 5);
  const Sequence public_part = sequence_in(member(parts, 4, V_ASN1_SEQUENCE), 1);
  SecretBytes pair;
  const auto append = [&pair](ByteView bytes) { std::ranges::copy(bytes, std::back_inserter(pair)); };
  with_degree(degree, [&]<int LogN>() {
    pair.push_back(falcon::Params<LogN>::kSecretHeader);
    for (const int polynomial : {1, 2, 3}) append(member(parts, polynomial, V_ASN1_OCTET_STRING));
    pair.push_back(falcon::Params<LogN>::kPublicHeader);
  });
  append(member(public_part, 0, V_ASN1_OCTET_STRING));
  return pair;
}

}  // namespace

SecretBytes to_pkcs8(const SecretKey& key) {
  SecretBytes pair = key.encode();
  std::ranges::copy(key.public_key().encoded(), std::back_inserter(pair));
  const OctetString both(ASN1_OCTET_STRING_new());
  require_openssl(both && ASN1_OCTET_STRING_set(both.get(), pair.data(), static_cast<int>(pair.size())) == 1);
  const auto inner = to_der<SecretBytes>(both.get(), i2d_ASN1_OCTET_STRING);
  const Pkcs8 info(PKCS8_PRIV_KEY_INFO_new());
  require_openssl(info &&
                  PKCS8_pkey_set0(info.get(), object_for(key.degree()).release(), 0, V_ASN1_UNDEF, nullptr,
                                  copy_for_openssl(inner).release(), static_cast<int>(inner.size())) == 1);
  return to_der<SecretBytes>(info.get(), i2d_PKCS8_PRIV_KEY_INFO);
}

Bytes to_spki(const PublicKey& key) {
  const Handle<X509_PUBKEY, X509_PUBKEY_free> info(X509_PUBKEY_new());
  require_openssl(info && X509_PUBKEY_set0_param(info.get(), object_for(key.degree()).release(), V_ASN1_UNDEF,
                                                 nullptr, copy_for_openssl(key.encoded()).release(),
                                                 static_cast<int>(key.encoded().size())) == 1);
  return to_der<Bytes>(info.get(), i2d_X509_PUBKEY);
}

SecretKey from_pkcs8(ByteView der) {
  const auto info = from_der<Pkcs8>(der, d2i_PKCS8_PRIV_KEY_INFO);
  const ASN1_OBJECT* algorithm = nullptr;
  const u8* inner = nullptr;
  int inner_size = 0;
  require_intact(info && PKCS8_pkey_get0(&algorithm, &inner, &inner_size, nullptr, info.get()) == 1);
  const Degree degree = degree_of(algorithm);
  const SecretBytes pair = raw_pair_in({inner, static_cast<std::size_t>(inner_size)}, degree);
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
  const auto algorithm =
      from_der<Handle<X509_ALGOR, X509_ALGOR_free>>(member(info, 0, V_ASN1_SEQUENCE), d2i_X509_ALGOR);
  require_intact(algorithm != nullptr);
  const Degree degree = degree_of(algorithm->algorithm);
  PublicKey key = PublicKey::decode(member(info, 1, V_ASN1_BIT_STRING));
  if (key.degree() != degree)
    throw Error(Code::key_damaged, concat("the key is labelled ", algorithm_of(degree).name, " but is not"));
  return key;
}

}  // namespace falcongpu
