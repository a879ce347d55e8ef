#include "cli/secrets.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <openssl/evp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <set>

#include "cli/console.hpp"
#include "cli/hints.hpp"
#include "core/base/text.hpp"
#include "core/files/input.hpp"
#include "core/files/paths.hpp"

namespace falcongpu::cli {
namespace {

// The value leaves the environment, where /proc would show it.
SecretBytes take_variable(const std::string& name, std::string_view option) {
  char* const value = std::getenv(name.c_str());
  if (value != nullptr && *value != '\0') {
    SecretBytes taken(value, value + std::strlen(value));
    explicit_bzero(value, taken.size());
    return taken;
  }
  // A secret given in place of its variable's name must not reach the log.
  const bool is_name = name.size() < 64 &&
                       name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string::npos;
  throw usage_error(
      concat("the variable ", is_name ? name + " " : "", "that ", option, " names is empty or not set"),
      "give the variable's name without a $, and export it");
}

SecretBytes from_file(const std::string& path) {
  const NamedInput input(path, NamedPipes::allow);
  SecretBytes content;
  input.read_up_to(kLongestPassword + 8, content);
  if (looks_like_utf16(text_of(content)))
    throw usage_error(input.name() + ": the file is UTF-16", "save it as UTF-8");
  std::string_view text = without_bom(text_of(content));
  std::string_view line = take_until(text, '\n');
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (line.empty() || line.size() > kLongestPassword) {
    throw usage_error(concat("the first line of ", input.name(),
                             line.empty() ? " is empty" : " is longer than 1,023 bytes"),
                      "put the password there");
  }
  return {line.begin(), line.end()};
}

SecretBytes from_terminal(Confirm confirm, bool is_new) {
  if (!Descriptor(open("/dev/tty", O_RDWR | O_CLOEXEC)).is_open()) {
    throw usage_error("a password is needed, and there is no terminal to ask on",
                      is_new ? "give --new-password-file FILE, --new-password-env VAR or --remove"
                             : "give --password-file FILE or --password-env VAR");
  }
  SecretBytes typed(kLongestPassword + 1);
  char* const text = reinterpret_cast<char*>(typed.data());
  if (EVP_read_pw_string_min(text, 1, kLongestPassword, is_new ? "New password: " : "Key password: ",
                             confirm == Confirm::yes ? 1 : 0) != 0) {
    throw usage_error(
        confirm == Confirm::yes ? "the two passwords were empty or differed" : "no password was typed",
        "try again");
  }
  typed.resize(std::strlen(text));
  return typed;
}

void free_wiping(void* memory) {
  if (memory != nullptr) explicit_bzero(memory, malloc_usable_size(memory));
  std::free(memory);
}

void* reallocate_wiping(void* memory, std::size_t size, const char* /*file*/, int /*line*/) {
  void* const moved = size == 0 ? nullptr : std::malloc(size);
  if (moved == nullptr && size != 0) return nullptr;
  if (moved != nullptr && memory != nullptr)
    std::memcpy(moved, memory, std::min(size, malloc_usable_size(memory)));
  free_wiping(memory);
  return moved;
}

}  // namespace

SecretBytes get_password(const PasswordOptions& options, Confirm confirm) {
  if (options.file) return from_file(*options.file);
  if (!options.variable) return from_terminal(confirm, options.is_new);
  return take_variable(*options.variable, options.is_new ? "--new-password-env" : "--password-env");
}

KeySource gather_keys(const RunOptions& options, KeyPart half) {
  KeySource source;
  for (const std::string& path : options.key_paths) {
    if (constexpr std::size_t kShortestKey = 64; path.size() >= kShortestKey &&
                                                 path.find_first_of("._-") == std::string::npos &&
                                                 access(path.c_str(), F_OK) != 0) {
      throw usage_error("there is no such key file, and its name is not shown since it may be a key's text",
                        "give the key's file, or the name of its variable to --key-env, without a $");
    }
    read_keys(path, half, source);
  }
  std::set<std::string> taken;
  for (const std::string& name : options.key_variables) {
    if (!taken.insert(name).second) continue;
    std::ranges::move(split_keys_in_variable(take_variable(name, "--key-env"), "$" + name),
                      std::back_inserter(source.keys));
  }
  return source;
}

SecretKeys unlock_keys(const RunOptions& options, const PasswordOptions& password,
                       std::vector<std::string>& files) {
  const KeySource source = gather_keys(options, KeyPart::secret_key);
  files = source.files;
  KeyCipher cipher([&password] { return get_password(password, Confirm::no); });
  return open_secret_keys(source.keys, cipher, options.engine.threads);
}

void guard_secrets() {
  // OpenSSL frees its base64 and ASN.1 buffers as they are. It takes this only before its first allocation.
  const auto allocate = [](std::size_t size, const char*, int) { return std::malloc(size); };
  const auto release = [](void* memory, const char*, int) { free_wiping(memory); };
  if (CRYPTO_set_mem_functions(allocate, reallocate_wiping, release) != 1) {
    print_warning({Code::usage,
                   "another library used OpenSSL first, so copies of the key may stay in freed memory",
                   "run without it; see LD_PRELOAD and /etc/ld.so.preload"});
  }
  const rlimit none = {0, 0};
  if (setrlimit(RLIMIT_CORE, &none) != 0 || prctl(PR_SET_DUMPABLE, 0) != 0) {
    throw usage_error("cannot turn off core dumps, which could hold the key",
                      "allow setrlimit and prctl in this sandbox");
  }
}

}  // namespace falcongpu::cli
