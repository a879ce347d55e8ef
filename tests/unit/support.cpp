#include "tests/unit/support.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "core/cpu/workers.hpp"

namespace falcongpu::test {

std::string outside_data() {
  const char* const folder = std::getenv("FALCONGPU_TEST_DATA");
  return folder == nullptr ? "" : folder;
}

std::string file_text(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  REQUIRE_MESSAGE(file.is_open(), path);
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

std::vector<Json> json_lines(const std::string& path) {
  std::istringstream text(file_text(path));
  std::vector<Json> values;
  for (std::string line; std::getline(text, line);) values.push_back(Json::parse(line));
  return values;
}

std::vector<Json> outside_vectors(const std::string& name) {
  return json_lines(outside_data() + "/vectors/" + name);
}

Bytes unhex(const Json& hex) {
  const auto& digits = hex.get_ref<const std::string&>();
  Bytes bytes(digits.size() / 2);
  REQUIRE(from_hex(digits, bytes));
  return bytes;
}

Degree degree_of(const Json& vector) {
  return vector.at("degree") == 512 ? Degree::falcon512 : Degree::falcon1024;
}

SecretKeys test_keys(Degree degree, u32 count) {
  static PerDegree<std::vector<SecretKey>> made;
  while (made[degree].size() < count) {
    made[degree].push_back(SecretKey::decode(cpu::secret_key_from_seed(degree, {made[degree].size()})));
  }
  SecretKeys keys;
  for (u32 i = 0; i < count; ++i) keys.add(made[degree][i]);
  return keys;
}

std::vector<Bytes> sign_all(Signer& signer, u32 keys, const std::vector<Bytes>& messages, SignTuning tuning) {
  std::vector<Bytes> signatures(messages.size());
  const auto keep = [&](Ticket i, ByteView made) { signatures.at(i).assign(made.begin(), made.end()); };
  SignQueue queue(signer, keep, std::move(tuning));
  for (u32 i = 0; i < messages.size(); ++i) queue.add(i % keys, messages[i], i);
  queue.flush();
  return signatures;
}

Bytes sign_known(const SecretKeys& keys, KeyMode mode, const GivenRandomness& randomness, ByteView message,
                 u32 length_limit) {
  Signer signer(backend(), keys, {1, kCopies}, mode);
  std::vector<Bytes> copies;
  const auto keep = [&](Ticket, ByteView made) { copies.emplace_back(made.begin(), made.end()); };
  SignQueue queue(signer, keep, {fill_random, length_limit});
  for (u32 i = 0; i < kCopies; ++i) queue.add_known(0, randomness, message, i);
  queue.flush();
  REQUIRE(std::ranges::count(copies, copies.at(0)) == kCopies);
  return copies.front();
}

Verdict verify_with_key(Backend& on, ByteView public_key, ByteView message, ByteView signature) {
  const PublicKeys none;
  Verifier verifier(on, none, {1, 1});
  Verdict verdict = Verdict::unchecked;
  VerifyQueue queue(verifier, [&](Ticket, Verdict given) { verdict = given; });
  queue.add_with_key(public_key, message, signature, 0);
  queue.flush();
  return verdict;
}

}  // namespace falcongpu::test
