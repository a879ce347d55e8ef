#include <set>

#include "tests/library/support.hpp"

namespace library_test {
namespace {

std::string fingerprint_of(falcongpu_secret_key_t key) {
  Public open;
  falcongpu_key_info_t info;
  REQUIRE_OK(falcongpu_secret_key_public(key, &open));
  REQUIRE_OK(falcongpu_public_key_describe(open, &info));
  return {std::begin(info.fingerprint), std::end(info.fingerprint)};
}

TEST_CASE("a new key is saved for its owner alone, and never over another file") {
  namespace fs = std::filesystem;
  const Folder folder;
  const std::string path = folder / "k.key";
  Secret key;
  Secret loaded;
  REQUIRE_OK(falcongpu_secret_key_generate("falcon-1024", &key));
  CHECK(falcongpu_secret_key_save(key, path.c_str(), "") == FALCONGPU_BAD_ARGUMENT);
  REQUIRE_OK(falcongpu_secret_key_save(key, path.c_str(), "secret"));
  CHECK(fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  CHECK(falcongpu_secret_key_save(Pair("a").secret, path.c_str(), nullptr) == FALCONGPU_EXISTS);
  CHECK(falcongpu_public_key_save(Pair("a").open, path.c_str()) == FALCONGPU_EXISTS);
  CHECK(falcongpu_secret_key_load(path.c_str(), nullptr, &loaded) == FALCONGPU_BAD_PASSWORD);
  CHECK(falcongpu_secret_key_load((folder / "absent").c_str(), nullptr, &loaded) == FALCONGPU_NOT_FOUND);
  REQUIRE_OK(falcongpu_secret_key_load(path.c_str(), "secret", &loaded));
  CHECK(fingerprint_of(loaded) == fingerprint_of(key));
}

TEST_CASE("many keys are made, each different and able to sign") {
  std::vector<falcongpu_secret_key_t> keys(7);
  REQUIRE_OK(falcongpu_secret_key_generate_many(engine(), "falcon-512", keys.data(), keys.size()));
  const Strings messages = distinct_messages(keys.size());
  const Strings signatures = sign_all(keys, messages);
  std::set<std::string> fingerprints;
  for (size_t i = 0; i < keys.size(); ++i) {
    Public open;
    REQUIRE_OK(falcongpu_secret_key_public(keys[i], &open));
    CHECK(verify_one(open, messages[i], signatures[i]) == FALCONGPU_OK);
    fingerprints.insert(fingerprint_of(keys[i]));
    CHECK(falcongpu_secret_key_close(keys[i]) == FALCONGPU_OK);
  }
  CHECK(fingerprints.size() == keys.size());
}

TEST_CASE("a folder of keys is loaded whole or not at all") {
  std::array<Public, 3> keys;
  std::array<falcongpu_public_key_t, 3> handles{};
  size_t count = 0;
  CHECK(falcongpu_public_key_load("tests/fixtures/keys", keys.data()) == FALCONGPU_BAD_KEY);
  CHECK(falcongpu_public_key_load_many("tests/fixtures/keys", handles.data(), 2, &count) ==
        FALCONGPU_TOO_SMALL);
  CHECK(handles[0].id == 0);
  REQUIRE(count == 3);
  REQUIRE_OK(falcongpu_public_key_load_many("tests/fixtures/keys", handles.data(), 3, &count));
  for (size_t i = 0; i < count; ++i) keys[i].id = handles[i].id;
  CHECK(verify_one(keys[1], "m", sign_one(Pair("b").secret, "m")) == FALCONGPU_OK);
}

}  // namespace
}  // namespace library_test
