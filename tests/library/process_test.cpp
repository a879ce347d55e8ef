// The library as a guest in someone else's process.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <csignal>
#include <set>
#include <thread>

#include "tests/library/support.hpp"

namespace library_test {
namespace {

// What the child wrote, or nothing if it failed or hung.
template <class Work>
std::string in_a_child(Work work) {
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    const std::string answer = work();
    _exit(write(ends[1], answer.data(), answer.size()) < 0 ? 1 : 0);
  }
  close(ends[1]);
  std::string answer(4096, '\0');
  answer.resize(std::max<ssize_t>(read(ends[0], answer.data(), answer.size()), 0));
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  return status == 0 ? answer : "";
}

TEST_CASE("threads share keys and an engine, while keys are closed under them") {
  const Pair shared("a");
  const Strings messages = distinct_messages(150);
  std::atomic<uint64_t> doomed{0};
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int thread = 0; thread < 8; ++thread) {
    threads.emplace_back([&] {
      for (int round = 0; round < 3; ++round) {
        const Strings signatures = sign_all({shared.secret}, messages);
        CHECK(verify_one(shared.open, "m", sign_one(shared.secret, "m")) == FALCONGPU_OK);
        const Pair own("a");
        falcongpu_public_key_close({doomed.exchange(own.open.id)});
        const Verdicts verdicts = verify_all({own.open}, ListOf(messages), ListOf(signatures));
        CHECK(verdicts.valid == std::vector(messages.size(), verdicts.status == FALCONGPU_OK));
        CHECK((verdicts.status == FALCONGPU_OK || verdicts.status == FALCONGPU_BAD_HANDLE));
      }
    });
  }
}

TEST_CASE("children of a busy parent sign on the CPU, each with randomness of its own") {
  const Pair pair("a");
  const Strings messages = {"the same"};
  std::set<std::string> nonces = {sign_one(pair.secret, messages[0]).substr(1, 40)};
  std::atomic<int> batches{0};
  const std::jthread busy([&](const std::stop_token& stop) {
    for (const Strings many = distinct_messages(60); !stop.stop_requested(); ++batches)
      sign_all({pair.secret}, many);
  });
  while (batches == 0) std::this_thread::yield();
  constexpr size_t kChildren = 20;
  for (size_t child = 0; child < kChildren; ++child) {
    const std::string signature = in_a_child([&] {
      const falcongpu_list_t list = {1, "the same", 8, nullptr, 8};
      std::string row(666, 'x');
      size_t size = 0;
      const auto status = falcongpu_sign_many(engine(), &pair.secret, 1, &list, row.data(), 666, &size, 1);
      return status == FALCONGPU_OK && std::string(falcongpu_last_backend()) == "cpu" ? row : "";
    });
    REQUIRE(verify_one(pair.open, messages[0], signature) == FALCONGPU_OK);
    nonces.insert(signature.substr(1, 40));
    nonces.insert(sign_one(pair.secret, messages[0]).substr(1, 40));
  }
  CHECK(nonces.size() == 1 + 2 * kChildren);
  sign_all({pair.secret}, messages);
  CHECK(std::string(falcongpu_last_backend()) == backend());
}

TEST_CASE("the caller's floating-point settings neither reach the sampler nor are lost") {
  const Pair pair("b");
  const Strings messages = distinct_messages(100);
  REQUIRE(std::fesetround(FE_UPWARD) == 0);
  std::feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(FE_INEXACT);  // so that any rounding under these settings is fatal
  const Strings signatures = sign_all({pair.secret}, messages);
  const int afterwards = std::fegetround();
  std::fesetenv(FE_DFL_ENV);
  CHECK(afterwards == FE_UPWARD);
  CHECK(verify_all({pair.open}, ListOf(messages), ListOf(signatures)).status == FALCONGPU_OK);
}

}  // namespace
}  // namespace library_test
