#include "core/jobs/keygen.hpp"

#include "core/base/text.hpp"
#include "core/files/paths.hpp"
#include "core/keys/key_file.hpp"

namespace falcongpu {
namespace {

// Every key of a run is as long as the first.
void require_readable_size(const KeygenRequest& request, std::size_t bytes_per_key) {
  const u64 most = kLargestKeyFile / bytes_per_key;
  if (request.count <= most) return;
  throw Error(Code::too_many_keys,
              request.secret_path() + " would be larger than 16 GiB, and so could not be read",
              with_commas(most));
}

}  // namespace

void require_free_key_path(const std::string& path) {
  if (is_present(path))
    throw Error(Code::key_exists, path + " already exists, and keys are never overwritten");
  require_writable(path);
}

void require_free_key_paths(const KeygenRequest& request) {
  if (last_component(request.name).empty())
    throw Error(Code::key_unnamed, "the key needs a name, not just a folder");
  remove_abandoned_in(folder_of(request.name));  // a killed run may have left a key in one
  require_free_key_path(request.secret_path());
  require_free_key_path(request.public_path());
}

void write_key_file(const std::string& path, const SecretBytes& text, mode_t mode) {
  require_free_key_path(path);
  OutputFile file(path, mode);
  file.write(text_of(text));
  file.commit(Durable::now, Existing::refuse);
}

void generate_for(const KeygenRequest& request, Job& job, const KeyGenerator::Callback& take) {
  job.progress.begin("making keys", request.count);
  if (request.algorithm->is_falcon()) job.engine.expect({.new_keys = request.count});
  generate_keys(job.engine.backend(), *request.algorithm, request.count, job.threads,
                [&](std::vector<SecretKey>&& keys) {
                  const std::size_t count = keys.size();
                  take(std::move(keys));
                  job.progress.advance(count);
                });
  checkpoint();
}

Fingerprint make_key_files(const KeygenRequest& request, KeyCipher* cipher, Job& job) {
  const StopScope scope(job.stop);
  OutputFile secret_file(request.secret_path(), 0600);
  OutputFile public_file(request.public_path());
  std::mutex mutex;
  std::optional<Fingerprint> first;
  generate_for(request, job, [&](std::vector<SecretKey>&& keys) {
    if (keys.empty()) return;
    SecretBytes secret_text;
    SecretBytes public_text;
    for (const SecretKey& key : keys) {
      append_pem(secret_text, key, cipher);
      append_pem(public_text, key.public_key());
    }
    require_readable_size(request, secret_text.size() / keys.size());
    const std::lock_guard lock(mutex);
    if (!first) first = keys.front().fingerprint();
    secret_file.write(text_of(secret_text));
    public_file.write(text_of(public_text));
  });
  // Both or neither. The secret half comes last, so that a run killed between them has made no key.
  try {
    public_file.commit(Durable::now, Existing::refuse);
    secret_file.commit(Durable::now, Existing::refuse);
  } catch (...) {
    public_file.withdraw();
    secret_file.withdraw();
    throw;
  }
  return first.value();
}

}  // namespace falcongpu
