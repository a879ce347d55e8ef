// What the tests of the C interface share. They run from the top of the source tree.
#pragma once

#include <doctest/doctest.h>
#include <falcongpu.h>

#include <filesystem>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#define REQUIRE_OK(call) REQUIRE_MESSAGE((call) == FALCONGPU_OK, std::string(falcongpu_last_error()))

namespace library_test {

using Json = nlohmann::json;
using Strings = std::vector<std::string>;

// The one that --backend names; the CPU by default.
const char* backend();
falcongpu_engine_t engine();

template <class Handle, falcongpu_status_t (*Close)(Handle)>
struct Owned : Handle {
  Owned() : Handle{} {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { Close(*this); }
};
using Secret = Owned<falcongpu_secret_key_t, falcongpu_secret_key_close>;
using Public = Owned<falcongpu_public_key_t, falcongpu_public_key_close>;
using Engine = Owned<falcongpu_engine_t, falcongpu_engine_close>;
using Buffer = Owned<falcongpu_buffer_t, falcongpu_buffer_close>;
using Job = Owned<falcongpu_job_t, falcongpu_job_close>;

// One of tests/fixtures/keys: a and c are Falcon-512, and b is Falcon-1024.
struct Pair {
  explicit Pair(const std::string& name);
  Secret secret;
  Public open;
};

// The strings, by pointers.
class ListOf : public falcongpu_list_t {
 public:
  explicit ListOf(const Strings& strings);
  ListOf(const ListOf&) = delete;
  ListOf& operator=(const ListOf&) = delete;

 private:
  std::vector<const void*> pointers_;
  std::vector<size_t> sizes_;
};

struct Verdicts {
  falcongpu_status_t status;
  std::vector<bool> valid;
};

Strings distinct_messages(size_t count);
std::string sign_one(falcongpu_secret_key_t key, const std::string& message);
falcongpu_status_t verify_one(falcongpu_public_key_t key, const std::string& message,
                              const std::string& signature);
Strings sign_all(const std::vector<falcongpu_secret_key_t>& keys, const Strings& messages,
                 falcongpu_engine_t on = engine());
// Every verdict starts as true, so that one which is left alone shows.
Verdicts verify_all(const std::vector<falcongpu_public_key_t>& keys, const falcongpu_list_t& messages,
                    const falcongpu_list_t& signatures, falcongpu_engine_t on = engine());

std::vector<Json> json_lines(const std::string& path);
std::string unhex(const Json& hex);
// The folder that holds vectors/, from FALCONGPU_TEST_DATA; empty if unset.
std::string outside_data();

class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { std::filesystem::remove_all(path_); }

  std::string operator/(const std::string& name) const { return path_ + "/" + name; }
  void write(const std::string& name, const std::string& content) const;

 private:
  std::string path_;
};

}  // namespace library_test
