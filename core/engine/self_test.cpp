#include "core/engine/self_test.hpp"

#include "core/base/error.hpp"
#include "core/base/hash.hpp"
#include "core/base/text.hpp"
#include "core/batch/signer.hpp"
#include "core/batch/verifier.hpp"
#include "core/cpu/workers.hpp"

namespace falcongpu {
namespace {

// SHA-256 of each degree's signature, from code that reproduces NIST's known answers.
constexpr PerDegree<std::string_view> kExpected = {
    {"ccf92101fee06845f153def8b65726da2c6d0f133d19f3fba34ad2a0a4f2382a",
     "99c85e161f1b6e634523c96a8e776263555bffb22cbcb5a3597630990c81f0e1"}};

}  // namespace

void run_self_test(Backend& backend, Degree degree) {
  const ByteView message = bytes_of("falcongpu/self-test");
  const Plan plan = {.threads = 1, .batch = 2, .slots_per_thread = 1};
  SecretKeys keys;
  keys.add(SecretKey::decode(cpu::secret_key_from_seed(degree, {1, 2, 3, 4, 5, 6})));

  Bytes signature;
  Signer signer(backend, keys, plan, KeyMode::tree);
  SignQueue signing(signer, [&](Ticket, ByteView made) { signature.assign(made.begin(), made.end()); });
  signing.add_known(0, {{1, 2, 3, 4, 5}, {1, 2, 3, 4, 5, 6, 7}}, message, 0);
  signing.flush();

  std::array<Verdict, 2> verdicts{};
  const PublicKeys public_keys = public_halves(keys);
  Verifier verifier(backend, public_keys, plan);
  VerifyQueue verifying(verifier, [&](Ticket ticket, Verdict verdict) { verdicts.at(ticket) = verdict; });
  verifying.add(0, message, signature, 0);
  verifying.add(0, message.subspan(1), signature, 1);
  verifying.flush();

  const Digest digest = digest_of(HashKind::sha256, signature);
  if (to_hex(digest.bytes()) != kExpected[degree] ||
      verdicts != std::array{Verdict::valid, Verdict::invalid}) {
    throw Error(Code::backend_faulty, concat("the ", backend.name(), " back end failed its ",
                                             algorithm_of(degree).name, " self-test"));
  }
}

}  // namespace falcongpu
