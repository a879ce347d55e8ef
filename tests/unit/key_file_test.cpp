#include "core/keys/key_file.hpp"

#include "tests/unit/support.hpp"

namespace falcongpu::test {
namespace {

// Nothing if the text is refused.
std::optional<std::size_t> keys_in(std::string_view text) {
  try {
    return split_keys(bytes_of(text), "").size();
  } catch (const Error&) {
    return std::nullopt;
  }
}

TEST_CASE("a file of keys that is cut anywhere but between keys is refused") {
  for (const char* const name : {"keys/a.pub", "keys/a.key", "format-1/encrypted.key"}) {
    const std::string key = file_text(concat("tests/fixtures/", name));
    REQUIRE(key.ends_with("-----\n"));
    const std::string two = key + key;
    for (std::size_t size = 0; size <= two.size(); ++size) {
      CAPTURE(size);
      const bool between = size != 0 && (size + 1) % key.size() <= 1;  // the last newline may go
      CHECK(keys_in(two.substr(0, size)) ==
            (between ? std::optional((size + 1) / key.size()) : std::nullopt));
    }
  }
}

TEST_CASE("a secret key takes its own public half, and no other") {
  for (const Degree degree : kDegrees) {
    const SecretKeys keys = test_keys(degree, 2);
    const SecretKey again = SecretKey::decode(keys[0].encode(), keys[0].public_key());
    CHECK(std::ranges::equal(again.compact_form(), keys[0].compact_form()));
    Bytes nearly(keys[0].public_key().encoded().begin(), keys[0].public_key().encoded().end());
    nearly.back() ^= 1;
    const Degree other = degree == Degree::falcon512 ? Degree::falcon1024 : Degree::falcon512;
    for (const PublicKey& wrong :
         {keys[1].public_key(), PublicKey::decode(nearly), test_keys(other, 1)[0].public_key()})
      CHECK_THROWS_WITH(SecretKey::decode(keys[0].encode(), wrong), doctest::Contains("a new public key"));
  }
}

TEST_CASE("comments and rules may stand around keys") {
  const std::string key = file_text("tests/fixtures/keys/a.pub");
  CHECK(keys_in(concat("---\n# old\n", key, "-----\n", key, "---\nthe end")) == 2);
}

}  // namespace
}  // namespace falcongpu::test
