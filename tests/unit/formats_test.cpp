// The fuzzers' properties on seeded mutations, and the formats' fixed points.
#include <algorithm>

#include "core/formats/line.hpp"
#include "core/formats/names.hpp"
#include "core/keys/key_der.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/unit/support.hpp"

namespace falcongpu::test {
namespace {

std::string mutated(std::string text, SeededRandom& random) {
  constexpr std::string_view kTelling("\"\\{}[],: \n\r0aA=/.*()#\0\xff", 23);
  for (u64 edits = random.below(3); edits-- != 0 && !text.empty();) {
    const std::size_t at =
        random.below(random.below(2) == 0 ? text.size() : std::min<std::size_t>(text.size(), 300));
    text.replace(at, random.below(3), random.below(3), kTelling[random.below(kTelling.size())]);
  }
  return text;
}

// Runs `parses` on mutations, and requires that it met both outcomes often.
void mutate_and_try(const std::string& sample, const std::function<bool(const std::string&)>& parses) {
  constexpr int kRounds = 3000;
  SeededRandom random(sample.size());
  int accepted = 0;
  for (int round = 0; round < kRounds; ++round) accepted += parses(mutated(sample, random)) ? 1 : 0;
  CHECK(accepted > kRounds / 10);
  CHECK(accepted < kRounds - kRounds / 20);
}

}  // namespace

TEST_CASE("each parser keeps its properties on mutations of its samples") {
  for (const auto& [name, target] : fuzz::targets()) {
    for (const std::string& seed : target.seeds()) {
      REQUIRE(target.run(seed));
      mutate_and_try(seed, target.run);
    }
  }
}

TEST_CASE("a mutated secret key is refused or is the same key") {
  const SecretKeys keys = test_keys(Degree::falcon512, 1);
  mutate_and_try(std::string(text_of(to_pkcs8(keys[0]))), [&keys](const std::string& der) {
    const auto key = fuzz::accepted([&] { return from_pkcs8(bytes_of(der)); });
    REQUIRE((!key || key->fingerprint() == keys[0].fingerprint()));
    return key.has_value();
  });
}

TEST_CASE("statements are the outside ones" * needs_outside_data()) {
  const Json expected = Json::parse(file_text(outside_data() + "/vectors/format/statements.json"));
  const std::vector<Json> lines = outside_vectors("format/bundle.fsig");
  REQUIRE(lines.size() == 4);
  for (const Json& each : lines) {
    const Line line = parse_line(each.dump());
    CHECK(to_hex(statement_of(line.key, line.claim())) == expected.at(line.name).get<std::string>());
  }
}

TEST_CASE("a glob covers a name if it matches that name or a folder above it") {
  SeededRandom random(17);
  const auto joined = [&random](std::span<const std::string_view> parts, std::string_view between) {
    std::string text(parts[random.below(parts.size())]);
    for (u64 more = random.below(4); more-- != 0;) text += concat(between, parts[random.below(parts.size())]);
    return text;
  };
  constexpr std::array<std::string_view, 4> kComponents = {"a", "b", "ab", ".a"};
  constexpr std::array<std::string_view, 8> kGlobParts = {"a", "b", "/", "*", "?", "[a/]", "[!a]", "."};
  std::array<int, 2> seen{};
  for (int round = 0; round < 20'000; ++round) {
    const std::string name = joined(kComponents, "/");
    const std::string glob = joined(kGlobParts, "");
    const Exclusions exclusions({glob});
    bool expected = exclusions.matches(name);
    for (std::size_t end = 0; (end = name.find('/', end + 1)) != std::string::npos;)
      expected |= exclusions.matches(name.substr(0, end));
    CAPTURE(name);
    CAPTURE(glob);
    REQUIRE(exclusions.covers(name) == expected);
    ++seen.at(expected ? 1 : 0);
  }
  CHECK(std::min(seen[0], seen[1]) > 1000);
}

TEST_CASE("text from outside stays text") {
  CHECK(printable("a\x1b[0m\xc2\x9b\xff\xc3\xa9") == "a\\x1b[0m\\xc2\\x9b\\xff\xc3\xa9");
  CHECK(shell_word("boot/app.bin") == "boot/app.bin");
  CHECK(shell_word("it's $(x)") == R"('it'\''s $(x)')");
  CHECK(printable(shell_word("a\n'\\")) == R"($'a\x0a\'\\')");
  for (const char* bad : {"\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe2\x82"})
    CHECK_FALSE(is_utf8(bad));
  for (const char* bad : {"AA=A", "A===", " AAA", "AAAA    ", "AAA", "AA-_"}) CHECK_FALSE(from_base64(bad));
}

}  // namespace falcongpu::test
