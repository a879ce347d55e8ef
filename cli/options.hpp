// The command line, parsed and checked for sense.
#pragma once

#include <variant>

#include "cli/bench/throughput.hpp"
#include "core/jobs/keygen.hpp"
#include "core/jobs/sign.hpp"
#include "core/jobs/verify.hpp"
#include "core/service/service.hpp"

namespace falcongpu::cli {

struct PasswordOptions {
  std::optional<std::string> file;
  std::optional<std::string> variable;
  bool ask = false;
  bool is_new = false;  // one that takes the place of another

  [[nodiscard]] bool given() const { return file || variable || ask; }
};

struct KeygenOptions {
  KeygenRequest request;
  std::optional<std::string> names;  // the file that lists them
  PasswordOptions password;
  EngineOptions engine;
  bool quiet = false;
};

struct PublicKeyOptions {
  std::string path;
  std::string output = "-";
  PasswordOptions password;
};

struct KeyPasswordOptions {
  std::string path;
  PasswordOptions password;
  PasswordOptions new_password = {.is_new = true};
  bool remove = false;
  bool quiet = false;
};

// What sign and verify share.
struct RunOptions {
  std::vector<std::string> key_paths;
  std::vector<std::string> key_variables;
  std::optional<std::string> records;
  EngineOptions engine;
  bool quiet = false;
};

struct SignOptions {
  RunOptions run;
  PasswordOptions password;
  SignRequest request;
  std::optional<std::string> signer;      // its socket
  std::vector<std::string> signers_keys;  // public keys, which choose among its own
};

struct ServeOptions {
  RunOptions run;
  PasswordOptions password;
  std::optional<std::string> socket;
  std::optional<std::string> group;
  ServiceOptions service;
};

struct VerifyOptions {
  RunOptions run;
  std::optional<std::string> checksums;
  VerifyRequest request;
};

struct InspectOptions {
  std::vector<std::string> paths;  // one, but for a header
  std::optional<std::string> symbol;
  PasswordOptions password;
  bool c_array = false;
  bool json = false;
};

struct BenchOptions {
  std::optional<Operation> operation;
  const Algorithm* algorithm = nullptr;
  EngineOptions engine;
  u32 batch = 0;
  u32 keys = 1;
  std::optional<KeyMode> key_mode;
  u32 streams = 0;
  u64 files = 20'000;
  std::optional<BenchLayout> layout;
  u64 mebibytes = 2048;
  std::optional<HashKind> hash;
  double seconds = 0.5;
  bool stages = false;
  bool sweep = false;
  std::string json;
  std::string plot;

  [[nodiscard]] bool times_commands() const {
    return operation == Operation::files || operation == Operation::bytes || operation == Operation::service;
  }
  // Unless it is narrowed, a run has a little of everything.
  [[nodiscard]] bool is_survey() const {
    return !operation && batch == 0 && streams == 0 && keys == 1 && !key_mode;
  }
};

struct OptionHelp {
  std::vector<std::string> names;  // the long one last
  std::string value;               // "FILE" or "a|b"; empty for a flag
  std::string help;
};

// --help, --version or --complete.
struct ShowText {
  std::string text;
  std::vector<OptionHelp> options = {};  // with a command's help
};

using Command = std::variant<ShowText, KeygenOptions, PublicKeyOptions, KeyPasswordOptions, SignOptions,
                             VerifyOptions, ServeOptions, InspectOptions, BenchOptions>;

// `arguments` leaves out the program's name. Throws an Error on wrong usage.
Command parse_command(const std::vector<std::string>& arguments);

}  // namespace falcongpu::cli
