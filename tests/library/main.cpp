#define DOCTEST_CONFIG_IMPLEMENT
#include <algorithm>
#include <fstream>
#include <iostream>

#include "tests/library/support.hpp"

namespace library_test {
namespace {

const char* chosen_backend = "cpu";
falcongpu_engine_t chosen_engine;

}  // namespace

const char* backend() { return chosen_backend; }
falcongpu_engine_t engine() { return chosen_engine; }

Pair::Pair(const std::string& name) {
  REQUIRE_OK(falcongpu_secret_key_load(("tests/fixtures/keys/" + name + ".key").c_str(), nullptr, &secret));
  REQUIRE_OK(falcongpu_public_key_load(("tests/fixtures/keys/" + name + ".pub").c_str(), &open));
}

ListOf::ListOf(const Strings& strings) : falcongpu_list_t{strings.size()} {
  for (const std::string& each : strings) {
    pointers_.push_back(each.data());
    sizes_.push_back(each.size());
  }
  pointers = pointers_.data();
  sizes = sizes_.data();
}

Strings distinct_messages(size_t count) {
  Strings messages = {""};
  for (size_t i = 1; i < count; ++i) messages.push_back(std::to_string(i) + std::string(i % 300, '.'));
  return messages;
}

std::string sign_one(falcongpu_secret_key_t key, const std::string& message) {
  std::string signature(FALCONGPU_SIGNATURE_ROOM, 'x');
  size_t size = 0;
  REQUIRE_OK(falcongpu_sign(key, message.data(), message.size(), signature.data(), signature.size(), &size));
  return signature.substr(0, size);
}

falcongpu_status_t verify_one(falcongpu_public_key_t key, const std::string& message,
                              const std::string& signature) {
  return falcongpu_verify(key, message.data(), message.size(), signature.data(), signature.size());
}

Strings sign_all(const std::vector<falcongpu_secret_key_t>& keys, const Strings& messages,
                 falcongpu_engine_t on) {
  const ListOf list(messages);
  std::string rows(messages.size() * FALCONGPU_SIGNATURE_ROOM, 'x');
  std::vector<size_t> sizes(messages.size());
  REQUIRE_OK(falcongpu_sign_many(on, keys.data(), keys.size(), &list, rows.data(), FALCONGPU_SIGNATURE_ROOM,
                                 sizes.data(), sizes.size()));
  Strings signatures;
  for (size_t i = 0; i < sizes.size(); ++i)
    signatures.push_back(rows.substr(i * FALCONGPU_SIGNATURE_ROOM, sizes[i]));
  return signatures;
}

Verdicts verify_all(const std::vector<falcongpu_public_key_t>& keys, const falcongpu_list_t& messages,
                    const falcongpu_list_t& signatures, falcongpu_engine_t on) {
  const auto valid = std::make_unique<bool[]>(messages.count);
  std::fill_n(valid.get(), messages.count, true);
  const falcongpu_status_t status = falcongpu_verify_many(on, keys.data(), keys.size(), &messages,
                                                          &signatures, valid.get(), messages.count);
  return {status, std::vector<bool>(valid.get(), valid.get() + messages.count)};
}

std::vector<Json> json_lines(const std::string& path) {
  std::ifstream file(path);
  std::vector<Json> lines;
  for (std::string line; std::getline(file, line);) lines.push_back(Json::parse(line));
  REQUIRE(!lines.empty());
  return lines;
}

std::string unhex(const Json& hex) {
  const std::string digits = hex;
  std::string bytes;
  for (size_t at = 0; at < digits.size(); at += 2)
    bytes += static_cast<char>(std::stoi(digits.substr(at, 2), nullptr, 16));
  return bytes;
}

std::string outside_data() {
  const char* const folder = std::getenv("FALCONGPU_TEST_DATA");
  return folder == nullptr ? "" : folder;
}

Folder::Folder() : path_(std::filesystem::temp_directory_path() / "falcongpu-XXXXXX") {
  REQUIRE(mkdtemp(path_.data()) != nullptr);
}

void Folder::write(const std::string& name, const std::string& content) const {
  std::filesystem::create_directories(std::filesystem::path(*this / name).parent_path());
  std::ofstream(*this / name) << content;
}

}  // namespace library_test

int main(int argc, char** argv) {
  using namespace library_test;
  constexpr int kSkipped = 77;
  if (std::find(argv, argv + argc, std::string_view("--backend=gpu")) != argv + argc) chosen_backend = "gpu";
  if (falcongpu_engine_open(chosen_backend, 3, nullptr, 0, &chosen_engine) != FALCONGPU_OK) {
    const bool has_none = std::string_view(falcongpu_last_error()).starts_with("no GPU is usable");
    std::cout << (has_none ? "SKIPPED: the GPU tests; " : "") << falcongpu_last_error() << '\n';
    return has_none ? kSkipped : 1;
  }
  if (outside_data().empty()) std::cout << "SKIPPED: the tests of outside vectors; set FALCONGPU_TEST_DATA\n";
  return doctest::Context(argc, argv).run();
}
