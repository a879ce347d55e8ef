#include "cli/bench/bytes_bench.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "cli/bench/file_floor.hpp"
#include "cli/bench/own_commands.hpp"
#include "core/files/output.hpp"
#include "core/formats/sidecar.hpp"

namespace falcongpu {
namespace {

// No two blocks are alike, so a file system cannot share or compress them.
void write_large_file(const std::string& path, u64 bytes) {
  constexpr std::size_t kBlockWords = 512;
  std::vector<u64> words(std::size_t{1} << 19);
  const std::span<u8> stretch(reinterpret_cast<u8*>(words.data()), words.size() * sizeof(u64));
  fill_random(stretch);
  OutputFile file(path, 0600);
  for (u64 at = 0; at < bytes; at += stretch.size()) {
    checkpoint();
    for (std::size_t word = 0; word < words.size(); word += kBlockWords) words[word] = at + word;
    file.write(text_of(stretch).substr(0, std::min<u64>(stretch.size(), bytes - at)));
  }
  file.commit(Durable::now);
}

}  // namespace

void run_bytes_bench(const BytesCase& bytes_case, const std::function<void(const BytesResult&)>& take) {
  const TemporaryFolder folder;
  const std::string file = folder / "large";
  const unsigned threads = bytes_case.engine.threads;
  run_self({"keygen", "--quiet", "-o", folder / "key", "-a", std::string(name_of(bytes_case.degree))});
  write_large_file(file, bytes_case.bytes);
  const auto read = [&] { read_on_all_threads(file, bytes_case.bytes, threads); };
  read();  // the first reading of new pages is slower
  const double floor = time_rounds(
                           bytes_case.seconds, [] {}, read)
                           .median;
  for (const HashKind hash : bytes_case.hashes) {
    for (const std::string& backend : bytes_case.backends) {
      if (!is_tree(hash) && backend != bytes_case.backends.front())
        continue;  // one thread hashes in any case
      const Words sign = {"sign", "-k", folder / "key.key", "--hash", std::string(name_of(hash)), file};
      const Typical seconds = time_rounds(
          bytes_case.seconds, [&] { std::filesystem::remove(concat(file, kSidecarEnding)); },
          [&] { run_self(sign, bytes_case.engine, backend); });
      take({hash, bytes_case.bytes, backend, threads, seconds, floor});
    }
  }
}

}  // namespace falcongpu
