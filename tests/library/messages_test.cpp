#include <falcongpu_verify.h>

#include <deque>
#include <map>

#include "tests/library/support.hpp"

namespace library_test {
namespace {

// The strings in rows of registered memory, whose spare bytes are not zero.
class RegisteredRows : public falcongpu_list_t {
 public:
  RegisteredRows(const Strings& strings, size_t its_stride, size_t rows_left_out = 0)
      : falcongpu_list_t{strings.size(), nullptr, its_stride}, memory_(1 + count * stride, 'x') {
    for (size_t i = 0; i < count; ++i) sizes_.push_back(strings[i].copy(&memory_[1 + i * stride], stride));
    rows = &memory_[1];
    sizes = sizes_.data();
    REQUIRE_OK(falcongpu_buffer_register(memory_.data(), memory_.size() - rows_left_out * stride, &buffer_));
  }

  char& byte(size_t row, size_t at) { return memory_[1 + row * stride + at]; }

 private:
  std::string memory_;
  std::vector<size_t> sizes_;
  Buffer buffer_;
};

// Alone, with a key for each item, and from registered rows. A key that cannot be read passes nothing.
void check_known_verdicts(const std::vector<Json>& cases) {
  struct Batch {
    std::vector<falcongpu_public_key_t> keys;
    Strings messages;
    Strings signatures;
    std::vector<bool> valid;
  };
  std::deque<Public> keys;
  Batch all;
  std::map<std::string, Batch> by_key;
  for (const Json& each : cases) {
    CAPTURE(each.value("why", ""));
    const bool valid = each.value("valid", true);
    const std::string raw = unhex(each["pk"]);
    if (falcongpu_public_key_import(raw.data(), raw.size(), &keys.emplace_back()) == FALCONGPU_BAD_KEY) {
      CHECK(!valid);
      continue;
    }
    CHECK(verify_one(keys.back(), unhex(each["msg"]), unhex(each["sig"])) ==
          (valid ? FALCONGPU_OK : FALCONGPU_REJECTED));
    for (Batch* batch : {&all, &by_key[raw]}) {
      batch->keys.push_back(keys.back());
      batch->messages.push_back(unhex(each["msg"]));
      batch->signatures.push_back(unhex(each["sig"]));
      batch->valid.push_back(valid);
    }
  }
  REQUIRE(all.keys.size() > cases.size() / 2);
  CHECK(verify_all(all.keys, ListOf(all.messages), ListOf(all.signatures)).valid == all.valid);
  for (const auto& [raw, batch] : by_key) {
    const RegisteredRows messages(batch.messages, 9001);
    CHECK(verify_all({batch.keys[0]}, messages, RegisteredRows(batch.signatures, 4001)).valid == batch.valid);
  }
}

TEST_CASE("our own known verdicts") { check_known_verdicts(json_lines("tests/fixtures/verdicts.jsonl")); }

TEST_CASE("outside known verdicts" * doctest::skip(outside_data().empty())) {
  for (const char* name : {"invalid", "boundary", "interop", "kat-512", "kat-1024"})
    check_known_verdicts(json_lines(outside_data() + "/vectors/" + name + ".jsonl"));
}

TEST_CASE("a batch is signed, and a forged item fails alone") {
  for (const size_t count : {1, 2, 33, 2500}) {
    const Pair pair(count == 33 ? "b" : "a");
    Strings messages = distinct_messages(count);
    const Strings signatures = sign_all({pair.secret}, messages);
    CHECK(std::string(falcongpu_last_backend()) == backend());
    CHECK(verify_one(pair.open, messages.back(), signatures.back()) == FALCONGPU_OK);
    CHECK(verify_all({pair.open}, ListOf(messages), ListOf(signatures)).status == FALCONGPU_OK);

    messages.back() += '!';
    std::vector<bool> expected(count, true);
    expected.back() = false;
    const Verdicts verdicts = verify_all({pair.open}, ListOf(messages), ListOf(signatures));
    CHECK(verdicts.status == FALCONGPU_REJECTED);
    CHECK(verdicts.valid == expected);
  }
}

TEST_CASE("each item may have its own key, of either algorithm") {
  const std::array<Pair, 4> pairs = {Pair("a"), Pair("b"), Pair("a"), Pair("c")};
  for (const size_t count : {4, 400}) {
    std::vector<falcongpu_secret_key_t> secrets;
    std::vector<falcongpu_public_key_t> opens;
    for (size_t i = 0; i < count; ++i) {
      secrets.push_back(pairs[i % 4].secret);
      opens.push_back(pairs[i % 4].open);
    }
    const Strings messages = distinct_messages(count);
    const Strings signatures = sign_all(secrets, messages);
    CHECK(verify_all(opens, ListOf(messages), ListOf(signatures)).status == FALCONGPU_OK);
    const Verdicts under_a = verify_all({pairs[0].open}, ListOf(messages), ListOf(signatures));
    for (size_t i = 0; i < count; ++i) CHECK(under_a.valid[i] == (i % 2 == 0));
  }
}

TEST_CASE("long messages are signed whole") {
  const Pair pair("a");
  for (const size_t size : {(64 << 10) - 1, 64 << 10, (64 << 10) + 1, 3 << 20}) {
    Strings messages = {"short", std::string(size, 'm')};
    Strings signatures = sign_all({pair.secret}, messages);
    messages.push_back(messages[1]);
    signatures.push_back(sign_one(pair.secret, messages[1]));
    CHECK(verify_all({pair.open}, ListOf(messages), ListOf(signatures)).status == FALCONGPU_OK);
    messages[1].back() = messages[2].back() = 'n';
    CHECK(verify_all({pair.open}, ListOf(messages), ListOf(signatures)).valid ==
          std::vector{true, false, false});
  }
}

TEST_CASE("a row is also the padded signature, which the verifier for devices accepts") {
  const Pair pair("a");
  const falcongpu_list_t messages = {2, "onetwo", 3, nullptr, 3};
  std::string rows(2 * 700, 'x');
  std::array<size_t, 2> sizes{};
  REQUIRE_OK(falcongpu_sign_many(engine(), &pair.secret, 1, &messages, rows.data(), 700, sizes.data(), 2));
  CHECK(rows.substr(666, 34) == std::string(34, 'x'));

  std::array<uint8_t, 897> raw{};
  size_t size = 0;
  REQUIRE_OK(falcongpu_public_key_export(pair.open, raw.data(), raw.size(), &size));
  falcongpu_verifier verifier;
  falcongpu_verify_init(&verifier, raw.data(), size, reinterpret_cast<const uint8_t*>(&rows[700]), 666);
  falcongpu_verify_update(&verifier, "two", 3);
  CHECK(falcongpu_verify_finish(&verifier) == FALCONGPU_VALID);
}

TEST_CASE("registered rows give the same verdicts, also after they change") {
  const Pair pair("a");
  Strings texts = distinct_messages(std::string(backend()) == "gpu" ? 90'000 : 900);
  Strings made = sign_all({pair.secret}, texts);
  std::vector<bool> expected(texts.size(), true);
  for (size_t i = 5; i < texts.size(); i += 97) {
    made[i].resize(std::array<size_t, 4>{0, 41, 42, made[i].size() - 1}[i % 4]);
    expected[i] = false;
  }
  RegisteredRows messages(texts, 311);
  RegisteredRows signatures(made, 667, 10);  // whose last rows must be copied
  CHECK(verify_all({pair.open}, messages, signatures).valid == expected);
  messages.byte(1, 0) ^= 1;
  signatures.byte(2, 100) ^= 1;
  signatures.byte(texts.size() - 1, 100) ^= 1;
  expected[1] = expected[2] = expected.back() = false;
  CHECK(verify_all({pair.open}, messages, signatures).valid == expected);
}

TEST_CASE("no raw message may pass for a signature line") {
  const Pair pair("a");
  const Strings texts = {"fine", "falcongpu/1\n"};
  const ListOf messages(texts);
  std::string rows(2 * 666, 'x');
  std::array<size_t, 2> sizes = {1, 1};
  CHECK(falcongpu_sign_many(engine(), &pair.secret, 1, &messages, rows.data(), 666, sizes.data(), 2) ==
        FALCONGPU_BAD_ARGUMENT);
  CHECK(std::string(falcongpu_last_error()).starts_with("message 1 starts with falcongpu/"));
  CHECK(sizes == std::array<size_t, 2>{});
  CHECK(falcongpu_sign(pair.secret, "falcongpu/", 10, rows.data(), 666, sizes.data()) ==
        FALCONGPU_BAD_ARGUMENT);
}

}  // namespace
}  // namespace library_test
