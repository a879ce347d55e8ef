#include "core/batch/session.hpp"

#include <pthread.h>

#include "tests/unit/support.hpp"

namespace falcongpu::test {
namespace {

using namespace std::chrono_literals;

constexpr auto kNever = 1h;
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

template <class Submit>
std::future<Answer> answer_to(Submit submit) {
  const auto promise = std::make_shared<std::promise<Answer>>();
  submit([promise](Answer answer) { promise->set_value(std::move(answer)); });
  return promise->get_future();
}

std::future<Answer> signature_of(Session& session, LoadedKeys& keys, const std::string& message,
                                 KeyIndex key = 0) {
  return answer_to(
      [&](Session::Completion done) { session.sign(keys.signer, key, bytes_of(message), std::move(done)); });
}

Verdict verdict_of(Session& session, LoadedKeys& keys, KeyIndex key, const std::string& message,
                   ByteView signature) {
  const auto submit = [&](Session::Completion done) {
    session.verify(keys.verifier, key, bytes_of(message), signature, std::move(done));
  };
  return answer_to(submit).get().verdict;
}

bool arrives(const std::future<Answer>& answer, std::chrono::milliseconds within = kAmple) {
  return answer.wait_for(within) == std::future_status::ready;
}

}  // namespace

TEST_SUITE("backend") {
  TEST_CASE("a session answers many threads, each with its own signatures, on two back ends at once") {
    constexpr unsigned kThreads = 6;
    constexpr u32 kEach = 40;
    const std::unique_ptr<Backend> scalar = make_scalar_backend();
    std::array<LoadedKeys, 2> loaded = {LoadedKeys(backend()), LoadedKeys(*scalar, Degree::falcon1024)};
    Session session({.dispatchers = 3, .request_bytes = 50'000, .deadline = 200us});
    std::atomic<u32> right{0};
    run_team(
        kThreads,
        [&](unsigned thread) {
          LoadedKeys& keys = loaded.at(thread % 2);
          std::vector<std::future<Answer>> answers;
          for (u32 i = 0; i < kEach; ++i)
            answers.push_back(signature_of(session, keys, concat(thread, "/", i), i % 2));
          for (u32 i = 0; i < kEach; ++i) {
            const Bytes signature = answers[i].get().signature;
            right += verdict_of(session, keys, i % 2, concat(thread, "/", i), signature) == Verdict::valid &&
                     verdict_of(session, keys, i % 2, "another", signature) == Verdict::invalid;
          }
        },
        Turnout::all);
    CHECK(right == kThreads * kEach);
  }
}

TEST_CASE("a batch goes when it is full, when its deadline passes, or when the session ends") {
  LoadedKeys keys(backend());
  std::future<Answer> last;
  {
    Session patient({.deadline = kNever});
    const std::future<Answer> first = signature_of(patient, keys, "first");
    CHECK_FALSE(arrives(first, 100ms));
    for (int i = 1; i < 8; ++i) signature_of(patient, keys, "more");
    CHECK(arrives(first));
    last = signature_of(patient, keys, "last");
  }
  REQUIRE(arrives(last, 0ms));
  Session prompt({.deadline = 1ms});
  CHECK(verdict_of(prompt, keys, 0, "last", last.get().signature) == Verdict::valid);
}

TEST_CASE("a full session makes the next caller wait, and that wait can be cancelled") {
  LoadedKeys keys(backend());
  const std::string large(40'000, 'x');
  Session session({.request_bytes = 100'000, .deadline = kNever});
  signature_of(session, keys, large);
  signature_of(session, keys, large);
  const StopSource stop;
  auto third = start_task([&] {
    const StopScope scope(stop);
    signature_of(session, keys, large);
  });
  CHECK(third.wait_for(200ms) == std::future_status::timeout);
  stop.request_stop();
  CHECK_THROWS_WITH(third.get(), "interrupted");
  CHECK_THROWS_AS(signature_of(session, keys, std::string(100'000, 'x')), Error);
  CHECK_THROWS_AS(signature_of(session, keys, "no such key", 2), std::out_of_range);
}

TEST_CASE("a session admits only so many channels, and serves requests meanwhile") {
  LoadedKeys keys(backend());
  Session session({.channels = 1});
  std::optional<Channel> first(std::in_place, session, &keys.signer, nullptr, nullptr, nullptr);
  auto second = start_task([&] { const Channel channel(session, &keys.signer, nullptr, nullptr, nullptr); });
  CHECK(arrives(signature_of(session, keys, "meanwhile")));
  CHECK(second.wait_for(200ms) == std::future_status::timeout);
  first.reset();
  CHECK(second.wait_for(kAmple) == std::future_status::ready);
}

TEST_CASE("keys that have failed a check sign nothing more, while others go on") {
  LoadedKeys faulty(backend());
  LoadedKeys sound(backend());
  SignQueue queue(faulty.signer, nullptr);
  queue.add_hashed(0, {queue.new_nonce(0), {1}, {2}}, 0);  // two hashes of one message that differ
  REQUIRE_THROWS(queue.flush());
  Session session({});
  const Answer refused = signature_of(session, faulty, "a").get();
  CHECK(refused.signature.empty());
  REQUIRE(refused.failure);
  CHECK_THROWS_WITH(std::rethrow_exception(refused.failure), doctest::Contains("signing stopped"));
  CHECK_FALSE(signature_of(session, sound, "a").get().signature.empty());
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
