// A pair of key files for each name in a list.
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "core/files/paths.hpp"
#include "core/files/small_files.hpp"
#include "core/jobs/keygen.hpp"
#include "core/keys/key_file.hpp"

namespace falcongpu {
namespace {

std::optional<std::string_view> fault_in_key_name(std::string_view name) {
  constexpr std::size_t kLongest = 251;  // with its ending, what a file system takes
  if (name.find_first_of("/\\") != std::string_view::npos) return "has a slash";
  if (name.find('#') != std::string_view::npos) return "has a #, and a comment needs a line of its own";
  if (name.starts_with('.')) return "starts with a dot, and a folder's hidden keys are not read";
  if (printable(name) != name) return "has a control or invisible character";
  return name.size() > kLongest ? std::optional("is longer than 251 bytes") : std::nullopt;
}

// Files that go again unless the whole run succeeds. Any thread may add one.
class NewKeyFiles {
 public:
  explicit NewKeyFiles(const std::string& folder)
      : lock_domain_(lock_domain_of(folder)), syncer_(Durable::later, as_prefix(folder) + ".key") {}
  NewKeyFiles(const NewKeyFiles&) = delete;
  NewKeyFiles& operator=(const NewKeyFiles&) = delete;
  ~NewKeyFiles() {
    for (const std::string& path : written_) unlink(path.c_str());
  }

  void add(const std::string& path, const SecretBytes& text, mode_t mode) {
    OutputFile file(path, mode, lock_domain_);
    file.write(text_of(text));
    file.commit(Durable::later, Existing::refuse);
    {
      const std::lock_guard lock(mutex_);
      written_.push_back(path);
    }
    syncer_.keep(path);
  }

  void finish() {
    syncer_.finish();
    written_.clear();
  }

 private:
  std::string lock_domain_;
  SmallFileWriter syncer_;
  std::mutex mutex_;
  std::vector<std::string> written_;
};

}  // namespace

std::vector<std::string> read_key_names(const std::string& path) {
  constexpr std::size_t kLargest = 256 << 20;
  const NamedInput input(path, NamedPipes::allow);
  std::string content;
  if (!input.read_up_to(kLargest, content))
    throw Error(Code::list_too_large, input.name() + " is larger than 256 MiB");
  if (looks_like_utf16(content)) throw Error(Code::utf16, input.name() + ": the file is UTF-16");
  std::vector<std::string> names;
  std::set<std::string> seen;  // in lower case, since a device's file system may not tell the cases apart
  std::string_view text = content;
  const char ending = line_ending_in(text);
  for (u64 number = 1; !text.empty(); ++number) {
    const std::string_view name = trimmed(without_bom(take_until(text, ending)));
    if (name.empty() || name.starts_with('#')) continue;
    std::optional<std::string_view> fault = fault_in_key_name(name);
    if (!seen.insert(lower_case(name)).second) fault = "is repeated, perhaps in another case";
    if (fault)
      throw Error(Code::key_names_unusable,
                  concat(input.name(), ":", number, ": the name ", excerpt(name), " ", *fault));
    names.emplace_back(name);
  }
  if (names.empty()) throw Error(Code::key_names_unusable, input.name() + " holds no names");
  return names;
}

void require_free_folder_paths(const KeygenRequest& request) {
  const std::string prefix = as_prefix(request.name);
  if (!is_folder(request.name)) {
    require_written(mkdir(request.name.c_str(), 0700) == 0, request.name);
    return sync_folder_of(absolute_path(request.name));
  }
  remove_abandoned_in(request.name);  // a killed run may have left a key in one
  for (const std::string& name : request.names) {
    for (const char* const ending : {".key", ".pub"}) require_free_key_path(concat(prefix, name, ending));
  }
}

void make_named_key_files(const KeygenRequest& request, KeyCipher* cipher, Job& job) {
  const StopScope scope(job.stop);
  NewKeyFiles files(request.name);
  std::atomic<std::size_t> next{0};
  generate_for(request, job, [&](std::vector<SecretKey>&& keys) {
    for (const SecretKey& key : keys) {
      const std::string stem = as_prefix(request.name) + request.names.at(next++);
      SecretBytes public_text;
      SecretBytes secret_text;
      append_pem(public_text, key.public_key());
      append_pem(secret_text, key, cipher);
      files.add(stem + ".pub", public_text, 0666);
      files.add(stem + ".key", secret_text, 0600);
    }
  });
  files.finish();
}

}  // namespace falcongpu
