// Whatever a caller gets wrong is an error, and never a crash or a pass.
#include <functional>
#include <random>

#include "tests/library/support.hpp"

namespace library_test {
namespace {

TEST_CASE("null pointers") {
  const Pair pair("a");
  const std::string good = sign_one(pair.secret, "m");
  const falcongpu_list_t message = {1, "m", 1, nullptr, 1};
  const falcongpu_list_t signature = {1, good.data(), good.size(), nullptr, good.size()};
  std::string room(4096, 'x');
  size_t size = 0;
  bool valid = false;
  Secret secret;
  Public open;
  Engine other;
  Buffer buffer;
  Job job;
  REQUIRE_OK(falcongpu_job_open(engine(), &job));
  const char* const file = "tests/fixtures/keys/a.key";
  const falcongpu_status_t statuses[] = {
      falcongpu_engine_open(nullptr, 0, nullptr, 0, &other),
      falcongpu_engine_open("cpu", 0, nullptr, 1, &other),
      falcongpu_engine_open("cpu", 0, nullptr, 0, nullptr),
      falcongpu_secret_key_generate(nullptr, &secret),
      falcongpu_secret_key_generate("falcon-512", nullptr),
      falcongpu_secret_key_generate_many(engine(), "falcon-512", nullptr, 1),
      falcongpu_secret_key_load(nullptr, nullptr, &secret),
      falcongpu_secret_key_load(file, nullptr, nullptr),
      falcongpu_secret_key_load_many(file, nullptr, nullptr, 1, &size),
      falcongpu_secret_key_load_many(file, nullptr, &secret, 1, nullptr),
      falcongpu_secret_key_import(nullptr, 1281, nullptr, &secret),
      falcongpu_secret_key_export(pair.secret, nullptr, 4096, &size),
      falcongpu_secret_key_export(pair.secret, room.data(), 4096, nullptr),
      falcongpu_secret_key_save(pair.secret, nullptr, nullptr),
      falcongpu_secret_key_public(pair.secret, nullptr),
      falcongpu_public_key_load(nullptr, &open),
      falcongpu_public_key_load_many(nullptr, &open, 1, &size),
      falcongpu_public_key_import(nullptr, 897, &open),
      falcongpu_public_key_export(pair.open, nullptr, 4096, &size),
      falcongpu_public_key_save(pair.open, nullptr),
      falcongpu_public_key_describe(pair.open, nullptr),
      falcongpu_sign(pair.secret, nullptr, 1, room.data(), 666, &size),
      falcongpu_sign(pair.secret, "m", 1, nullptr, 666, &size),
      falcongpu_sign(pair.secret, "m", 1, room.data(), 666, nullptr),
      falcongpu_verify(pair.open, nullptr, 1, good.data(), good.size()),
      falcongpu_verify(pair.open, "m", 1, nullptr, good.size()),
      falcongpu_sign_many(engine(), nullptr, 1, &message, room.data(), 666, &size, 1),
      falcongpu_sign_many(engine(), &pair.secret, 1, nullptr, room.data(), 666, &size, 1),
      falcongpu_sign_many(engine(), &pair.secret, 1, &message, nullptr, 666, &size, 1),
      falcongpu_sign_many(engine(), &pair.secret, 1, &message, room.data(), 666, nullptr, 1),
      falcongpu_verify_many(engine(), nullptr, 1, &message, &signature, &valid, 1),
      falcongpu_verify_many(engine(), &pair.open, 1, nullptr, &signature, &valid, 1),
      falcongpu_verify_many(engine(), &pair.open, 1, &message, nullptr, &valid, 1),
      falcongpu_verify_many(engine(), &pair.open, 1, &message, &signature, nullptr, 1),
      falcongpu_buffer_register(nullptr, 1, &buffer),
      falcongpu_buffer_register("m", 1, nullptr),
      falcongpu_job_open(engine(), nullptr),
      falcongpu_job_start_signing(job, nullptr, 1),
      falcongpu_job_start_verifying(job, nullptr, 1),
      falcongpu_job_set(job, nullptr, ""),
      falcongpu_job_set(job, "note", nullptr),
      falcongpu_job_progress(job, nullptr),
      falcongpu_job_report(job, room.data(), room.size(), nullptr),
  };
  for (const falcongpu_status_t& status : statuses) {
    CAPTURE(&status - statuses);
    CHECK(status == FALCONGPU_BAD_ARGUMENT);
  }
  CHECK(secret.id + open.id + other.id + buffer.id == 0);
  CHECK(!valid);
}

TEST_CASE("wrong sizes and counts leave no item valid") {
  const Pair pair("a");
  const Strings texts = distinct_messages(3000);
  const Strings made = sign_all({pair.secret}, texts);
  const ListOf messages(texts);
  const ListOf signatures(made);
  std::vector<const void*> with_null(signatures.pointers, signatures.pointers + made.size());
  with_null.back() = nullptr;
  using Spoil = std::function<void(falcongpu_list_t&)>;
  for (const Spoil& spoil : std::vector<Spoil>{
           [](auto& list) { --list.count; },
           [](auto& list) { ++list.count; },
           [](auto& list) { list.pointers = nullptr; },
           [](auto& list) { list.rows = "both"; },
           [](auto& list) { list.sizes = nullptr; },
           [](auto& list) {
             list = {list.count, "no size", 1};
           },
           [&](auto& list) { list.pointers = with_null.data(); },
           [](auto& list) {
             list = {list.count, "short rows", 1, nullptr, 666};
           },
           [](auto& list) {
             list = {list.count, "far rows", SIZE_MAX / 2, nullptr, 1};
           },
           [](auto& list) {
             list = {list.count, nullptr, 0, list.pointers, SIZE_MAX};
           },
       }) {
    falcongpu_list_t spoiled = signatures;
    spoil(spoiled);
    const Verdicts verdicts = verify_all({pair.open}, messages, spoiled);
    CHECK(verdicts.status == FALCONGPU_BAD_ARGUMENT);
    CHECK(verdicts.valid == std::vector(texts.size(), false));
  }
  CHECK(verify_all({}, messages, signatures).status == FALCONGPU_BAD_ARGUMENT);
  CHECK(verify_all({pair.open, pair.open}, messages, signatures).status == FALCONGPU_BAD_ARGUMENT);
  CHECK(std::string(falcongpu_last_error()) == "the numbers of keys (2) and messages (3,000) differ");
  CHECK(verify_all({pair.open}, {}, {}).status == FALCONGPU_REJECTED);
  CHECK(falcongpu_verify(pair.open, "m", SIZE_MAX, made[0].data(), made[0].size()) == FALCONGPU_BAD_ARGUMENT);

  std::string room(665, 'x');
  size_t size = 0;
  const falcongpu_list_t one = {1, "m", 1, nullptr, 1};
  CHECK(falcongpu_sign_many(engine(), &pair.secret, 1, &one, room.data(), 665, &size, 1) ==
        FALCONGPU_BAD_ARGUMENT);
  CHECK(falcongpu_sign(pair.secret, "m", 1, room.data(), 665, &size) == FALCONGPU_TOO_SMALL);
  CHECK(size == 666);
  CHECK(falcongpu_public_key_export(pair.open, room.data(), room.size(), &size) == FALCONGPU_TOO_SMALL);
  CHECK(size == 897);
  CHECK(room == std::string(665, 'x'));
}

TEST_CASE("closed, zeroed and made-up handles, and those of another kind") {
  const Pair pair("a");
  const Strings texts = {"m"};
  const Strings made = sign_all({pair.secret}, texts);
  const uint64_t closed = Pair("a").open.id;
  const Pair newer("a");
  for (const uint64_t id : {closed, uint64_t{0}, uint64_t{1}, ~uint64_t{0}, pair.secret.id, engine().id}) {
    CHECK(verify_one({id}, texts[0], made[0]) == FALCONGPU_BAD_HANDLE);
    const Verdicts verdicts = verify_all({{id}}, ListOf(texts), ListOf(made));
    CHECK(verdicts.status == FALCONGPU_BAD_HANDLE);
    CHECK(!verdicts.valid[0]);
    CHECK(falcongpu_public_key_close({id}) == FALCONGPU_BAD_HANDLE);
    CHECK(falcongpu_buffer_close({id}) == FALCONGPU_BAD_HANDLE);
    CHECK(falcongpu_job_wait({id}, 0) == FALCONGPU_BAD_HANDLE);
  }
  CHECK(verify_all({pair.open}, ListOf(texts), ListOf(made), {closed}).status == FALCONGPU_BAD_HANDLE);
  sign_one(pair.secret, "so that it is loaded");
  CHECK(falcongpu_secret_key_close(pair.secret) == FALCONGPU_OK);
  std::string room(666, 'x');
  size_t size = 1;
  CHECK(falcongpu_sign(pair.secret, "m", 1, room.data(), 666, &size) == FALCONGPU_BAD_HANDLE);
  CHECK(size == 0);
}

TEST_CASE("junk keys") {
  Strings junk = {"", "\x59", "-----BEGIN PRIVATE KEY-----\n", "\x09" + std::string(896, '\xff')};
  for (const Json& each : json_lines("tests/fixtures/bad-secret-keys.jsonl"))
    junk.push_back(unhex(each["sk"]));
  std::mt19937 random(1);
  for (int i = 0; i < 50; ++i) {
    junk.emplace_back(1, i % 2 == 0 ? '\x59' : '\x09');
    while (junk.back().size() < (i % 2 == 0 ? 1281 : 897)) junk.back() += static_cast<char>(random());
  }
  for (const std::string& bytes : junk) {
    Secret secret;
    Public open;
    CHECK(falcongpu_secret_key_import(bytes.data(), bytes.size(), nullptr, &secret) == FALCONGPU_BAD_KEY);
    CHECK(falcongpu_public_key_import(bytes.data(), bytes.size(), &open) == FALCONGPU_BAD_KEY);
    CHECK(secret.id + open.id == 0);
  }
}

}  // namespace
}  // namespace library_test
