// Seeded mutations of each format: the fast paths agree with the general parser, and nothing but Error is
// thrown.
#include <algorithm>

#include "core/falcon/signature_codec.hpp"
#include "core/formats/line.hpp"
#include "core/formats/manifest/manifest.hpp"
#include "core/formats/names.hpp"
#include "core/formats/record.hpp"
#include "core/keys/key_der.hpp"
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

template <class Parse>
auto or_nothing(Parse parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Runs `parses` on mutations, and requires that it met both outcomes often.
void mutate_and_try(const std::string& sample, const std::function<bool(const std::string&)>& parses) {
  constexpr int kRounds = 3000;
  SeededRandom random(sample.size());
  int accepted = 0;
  for (int round = 0; round < kRounds; ++round) accepted += parses(mutated(sample, random)) ? 1 : 0;
  CHECK(accepted > kRounds / 10);
  CHECK(accepted < kRounds - kRounds / 10);
}

}  // namespace

TEST_CASE("the fast path for signature lines agrees with the general parser") {
  const std::string text = file_text("tests/fixtures/format-1/bundle.fsig");
  mutate_and_try(text.substr(0, text.find('\n')), [](const std::string& line) {
    const auto fast = or_nothing([&] { return parse_line(line); });
    const auto general = or_nothing([&] { return parse_line_generally(line); });
    REQUIRE(fast.has_value() == general.has_value());
    REQUIRE((!fast || (fast->claim() == general->claim() && fast->key == general->key &&
                       fast->signature == general->signature)));
    return fast.has_value();
  });
}

TEST_CASE("the fast path for records agrees with the general parser") {
  for (const char* sample : {R"({"id":10,"message":"aGk=","sig":"AAAA"})",
                             R"({"id": "a", "public_key": "AAAA", "message": ""})"}) {
    mutate_and_try(sample, [](const std::string& line) {
      const auto through = [&line](auto parse) {
        return or_nothing([&] {
          Record record;
          parse(line, record);
          return record;
        });
      };
      REQUIRE((through(parse_record) == through(parse_record_generally)));
      return through(parse_record).has_value();
    });
  }
}

TEST_CASE("no mutation of a list gives a name that leaves the root") {
  const std::string digest(64, 'a');
  for (const std::string& sample : {concat(digest, "  a/.b/c\nSHA256 (d/.e) = ", digest, "\n"),
                                    concat(R"([{"path":"a/.b","size":1,"sha256":")", digest, R"("}])"),
                                    concat(R"({"path":"a/.b","digest":")", digest, "\"}\n"),
                                    concat("Package: p\nFilename: a/.b\nSize: 1\nSHA256: ", digest, "\n"),
                                    concat("Suite: s\nSHA256:\n ", digest, " 1 a/.b\n")}) {
    mutate_and_try(sample, [](const std::string& text) {
      const auto manifest = or_nothing([&] { return parse_manifest(text, "list"); });
      REQUIRE((!manifest || std::ranges::none_of(manifest->entries, [](const ManifestEntry& entry) {
        return fault_in_name(entry.name).has_value();
      })));
      return manifest.has_value();
    });
  }
}

TEST_CASE("a mutated secret key is refused or is the same key") {
  const SecretKeys keys = test_keys(Degree::falcon512, 1);
  mutate_and_try(std::string(text_of(to_pkcs8(keys[0]))), [&keys](const std::string& der) {
    const auto key = or_nothing([&] { return from_pkcs8(bytes_of(der)); });
    REQUIRE((!key || key->fingerprint() == keys[0].fingerprint()));
    return key.has_value();
  });
}

TEST_CASE("whatever decodes as a signature encodes to the same bytes") {
  const Bytes signature = unhex(json_lines("tests/fixtures/known-answers.jsonl").at(0).at("sig"));
  mutate_and_try(std::string(text_of(signature)), [](const std::string& bytes) {
    std::array<u64, 100> words{};
    std::ranges::copy(bytes, reinterpret_cast<char*>(words.data()) + falcon::kSignatureLead);
    std::array<i32, 512> s2{};
    const auto size = static_cast<u32>(bytes.size());
    if (!falcon::decode_signature<9>(words.data(), size,
                                     [&s2](int j, i32 value) { s2.at(static_cast<std::size_t>(j)) = value; }))
      return false;
    std::array<u64, 100> again{};
    std::copy_n(words.begin(), falcon::kBodyWord, again.begin());
    REQUIRE(falcon::encode_signature<9>(s2.data(), 752, again.data()) == size);
    REQUIRE(again == words);
    return true;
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
