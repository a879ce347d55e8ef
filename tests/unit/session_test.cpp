#include "core/batch/session.hpp"

#include <pthread.h>

#include "tests/unit/support.hpp"

namespace falcongpu::test {
namespace {

using namespace std::chrono_literals;

constexpr auto kAmple = 2min;

struct LoadedKeys {
  explicit LoadedKeys(Backend& on, Degree degree = Degree::falcon512, u32 batch = 8)
      : secret(test_keys(degree, 2)),
        signer(on, secret, {.batch = batch}),
        verifier(on, trusted, {.batch = batch}) {}

  SecretKeys secret;
  PublicKeys trusted = public_halves(secret);
  Signer signer;
  Verifier verifier;
};

Bytes signature_of(Session& session, LoadedKeys& keys, const std::string& message, KeyIndex key = 0) {
  Bytes signature;
  Channel channel(session, &keys.signer,
                  [&](Ticket, ByteView made) { signature.assign(made.begin(), made.end()); }, nullptr, {});
  channel.signing().add(key, bytes_of(message), 0);
  channel.flush();
  return signature;
}

Verdict verdict_of(Session& session, LoadedKeys& keys, KeyIndex key, const std::string& message,
                   ByteView signature) {
  Verdict verdict = Verdict::unchecked;
  Channel channel(session, nullptr, {}, &keys.verifier, [&](Ticket, Verdict found) { verdict = found; });
  channel.verifying().add(key, bytes_of(message), signature, 0);
  channel.flush();
  return verdict;
}

}  // namespace

TEST_SUITE("backend") {
  TEST_CASE("a session serves many threads, each with its own signatures, on two back ends at once") {
    constexpr unsigned kThreads = 6;
    constexpr u32 kEach = 10;
    const std::unique_ptr<Backend> scalar = make_scalar_backend();
    std::array<LoadedKeys, 2> loaded = {LoadedKeys(backend()), LoadedKeys(*scalar, Degree::falcon1024)};
    Session session(3);
    std::atomic<u32> right{0};
    run_team(
        kThreads,
        [&](unsigned thread) {
          LoadedKeys& keys = loaded.at(thread % 2);
          for (u32 i = 0; i < kEach; ++i) {
            const Bytes signature = signature_of(session, keys, concat(thread, "/", i), i % 2);
            right += verdict_of(session, keys, i % 2, concat(thread, "/", i), signature) == Verdict::valid &&
                     verdict_of(session, keys, i % 2, "another", signature) == Verdict::invalid;
          }
        },
        Turnout::all);
    CHECK(right == kThreads * kEach);
  }
}

TEST_CASE("a session admits only so many channels, and the wait for one can be cancelled") {
  LoadedKeys keys(backend());
  Session session(1);
  std::optional<Channel> first(std::in_place, session, &keys.signer, nullptr, nullptr, nullptr);
  auto second = start_task([&] { signature_of(session, keys, "second"); });
  const StopSource stop;
  auto third = start_task([&] {
    const StopScope scope(stop);
    signature_of(session, keys, "third");
  });
  CHECK(second.wait_for(200ms) == std::future_status::timeout);
  stop.request_stop();
  CHECK_THROWS_WITH(third.get(), "interrupted");
  first.reset();
  CHECK(second.wait_for(kAmple) == std::future_status::ready);
}

TEST_CASE("keys that have failed a check sign nothing more, while others go on") {
  LoadedKeys faulty(backend());
  LoadedKeys sound(backend());
  SignQueue queue(faulty.signer, nullptr);
  queue.add_hashed(0, {queue.new_nonce(0), {1}, {2}}, 0);  // two hashes of one message that differ
  REQUIRE_THROWS(queue.flush());
  Session session(1);
  CHECK_THROWS_WITH(signature_of(session, faulty, "a"), doctest::Contains("signing stopped"));
  CHECK_FALSE(signature_of(session, sound, "a").empty());
}

#if !defined(FG_SANITIZED)  // whose frames are larger
TEST_CASE("wiping the stack stays within a small one") {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::max<std::size_t>(32 << 10, PTHREAD_STACK_MIN));
  const auto wipe = [](void* done) -> void* {
    run_team(1, [done](unsigned /*thread*/) { *static_cast<bool*>(done) = true; });
    return nullptr;
  };
  bool done = false;
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, wipe, &done) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  CHECK(done);
}
#endif

}  // namespace falcongpu::test
