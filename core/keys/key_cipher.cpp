#include "core/keys/key_cipher.hpp"

#include <openssl/evp.h>

#include <algorithm>

namespace falcongpu {
namespace {

constexpr int kIterations = 600'000;

using Envelope = Handle<X509_SIG, X509_SIG_free>;

// OpenSSL bounds scrypt's memory, but would take any count of PBKDF2's rounds.
void require_bounded_work(const X509_ALGOR& derivation) {
  constexpr i64 kMostIterations = 20'000'000;
  if (OBJ_obj2nid(derivation.algorithm) != NID_id_pbkdf2) return;
  const Handle<PBKDF2PARAM, PBKDF2PARAM_free> parameters(static_cast<PBKDF2PARAM*>(
      ASN1_TYPE_unpack_sequence(ASN1_ITEM_rptr(PBKDF2PARAM), derivation.parameter)));
  i64 iterations = 0;
  if (!parameters || ASN1_INTEGER_get_int64(&iterations, parameters->iter) != 1 || iterations < 1 ||
      iterations > kMostIterations)
    throw Error(Code::key_damaged, "the key does not ask for 1 to 20,000,000 rounds of PBKDF2");
}

}  // namespace

KeyCipher::KeyCipher(std::function<SecretBytes()> get_password) : get_password_(std::move(get_password)) {
  fill_random(salt_);
}

Bytes KeyCipher::encrypt(ByteView pkcs8) {
  const Handle<X509_ALGOR, X509_ALGOR_free> scheme(
      PKCS5_pbe2_set_iv(EVP_aes_256_cbc(), kIterations, salt_.data(), static_cast<int>(salt_.size()), nullptr,
                        NID_hmacWithSHA256));
  const Envelope envelope(X509_SIG_new());
  require_openssl(scheme && envelope);
  const SecretBytes sealed = transform(*scheme, Direction::encrypt, pkcs8).value_or(SecretBytes());
  X509_ALGOR* its_scheme = nullptr;
  ASN1_OCTET_STRING* its_data = nullptr;
  X509_SIG_getm(envelope.get(), &its_scheme, &its_data);
  require_openssl(!sealed.empty() && X509_ALGOR_copy(its_scheme, scheme.get()) == 1 &&
                  ASN1_OCTET_STRING_set(its_data, sealed.data(), static_cast<int>(sealed.size())) == 1);
  return to_der<Bytes>(envelope.get(), i2d_X509_SIG);
}

SecretBytes KeyCipher::decrypt(ByteView encrypted_pkcs8) {
  const auto envelope = from_der<Envelope>(encrypted_pkcs8, d2i_X509_SIG);
  if (!envelope) throw Error(Code::key_damaged, "the encrypted key is damaged");
  const X509_ALGOR* scheme = nullptr;
  const ASN1_OCTET_STRING* data = nullptr;
  X509_SIG_get0(envelope.get(), &scheme, &data);
  std::optional<SecretBytes> pkcs8 =
      transform(*scheme, Direction::decrypt,
                {ASN1_STRING_get0_data(data), static_cast<std::size_t>(ASN1_STRING_length(data))});
  if (!pkcs8 || pkcs8->empty() || pkcs8->front() != (V_ASN1_SEQUENCE | V_ASN1_CONSTRUCTED)) {
    throw Error(Code::wrong_password, "the password is wrong, or the key is damaged");
  }
  return std::move(*pkcs8);
}

std::optional<SecretBytes> KeyCipher::transform(const X509_ALGOR& scheme, Direction direction,
                                                ByteView input) {
  const Context context = context_for(scheme, direction);
  SecretBytes output(input.size() + EVP_MAX_BLOCK_LENGTH);
  int body = 0;
  int tail = 0;
  if (EVP_CipherUpdate(context.get(), output.data(), &body, input.data(), static_cast<int>(input.size())) !=
          1 ||
      EVP_CipherFinal_ex(context.get(), output.data() + body, &tail) != 1) {
    return std::nullopt;
  }
  output.resize(static_cast<std::size_t>(body) + static_cast<std::size_t>(tail));
  return output;
}

KeyCipher::Context KeyCipher::context_for(const X509_ALGOR& scheme, Direction direction) {
  const auto require_supported = [](bool holds) {
    if (!holds) throw Error(Code::unknown_cipher, "the key is encrypted in a way that is not supported");
  };
  require_supported(OBJ_obj2nid(scheme.algorithm) == NID_pbes2);
  const Handle<PBE2PARAM, PBE2PARAM_free> parameters(
      static_cast<PBE2PARAM*>(ASN1_TYPE_unpack_sequence(ASN1_ITEM_rptr(PBE2PARAM), scheme.parameter)));
  require_supported(parameters != nullptr);
  require_bounded_work(*parameters->keyfunc);
  auto recipe = to_der<Bytes>(parameters->keyfunc, i2d_X509_ALGOR);
  std::ranges::copy(to_der<Bytes>(parameters->encryption->algorithm, i2d_ASN1_OBJECT),
                    std::back_inserter(recipe));
  recipe.push_back(static_cast<u8>(direction));

  const std::lock_guard lock(mutex_);
  if (no_password_) std::rethrow_exception(no_password_);
  try {
    if (!password_) password_ = get_password_();
  } catch (...) {
    no_password_ = std::current_exception();  // other threads must not prompt again
    throw;
  }
  Context& derived = derived_[recipe];
  if (!derived) {
    Context fresh(EVP_CIPHER_CTX_new());
    require_supported(fresh && EVP_PBE_CipherInit(scheme.algorithm, text_of(*password_).data(),
                                                  static_cast<int>(password_->size()), scheme.parameter,
                                                  fresh.get(), static_cast<int>(direction)) == 1);
    derived = std::move(fresh);
  }
  Context context(EVP_CIPHER_CTX_new());
  require_openssl(context && EVP_CIPHER_CTX_copy(context.get(), derived.get()) == 1);
  require_supported(EVP_CIPHER_asn1_to_param(context.get(), parameters->encryption->parameter) > 0);
  return context;
}

}  // namespace falcongpu
