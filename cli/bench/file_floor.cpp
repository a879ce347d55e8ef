// Bare system calls on purpose: built on the product's own readers and writers, it would hide their cost.
#include "cli/bench/file_floor.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "core/base/threads.hpp"
#include "core/files/descriptor.hpp"
#include "core/formats/sidecar.hpp"

namespace falcongpu {
namespace {

constexpr std::size_t kPiece = 1 << 18;

template <class Result>
Result checked(Result result) {
  if (result < 0) throw FileError::from_errno("use", "the benchmark's files", errno);
  return result;
}

std::size_t read_small(int folder, const char* name, std::span<u8> into) {
  const Descriptor file(checked(openat(folder, name, O_RDONLY | O_CLOEXEC)));
  return static_cast<std::size_t>(checked(read(file.get(), into.data(), into.size())));
}

// Calls also(folder, name) for each file, and returns their number.
u64 hash_all(const FileFloor& floor, const std::function<void(int, const std::string&)>& also = {}) {
  std::atomic<u64> files{0};
  const auto hash_folder = [&](std::size_t index) {
    const auto close_folder = [](DIR* folder) { closedir(folder); };
    const std::unique_ptr<DIR, decltype(close_folder)> folder(opendir(floor.folders[index].c_str()));
    checked(folder ? 0 : -1);
    std::vector<std::string> names;
    while (const dirent* const entry = readdir(folder.get())) {
      const std::string_view name = entry->d_name;
      if (!name.starts_with('.') && !name.ends_with(kSidecarEnding)) names.emplace_back(name);
    }
    Hasher hasher(floor.hash);
    std::array<u8, 8192> content{};
    for (const std::string& name : names) {
      hasher.restart();
      hasher.update({content.data(), read_small(dirfd(folder.get()), name.c_str(), content)});
      hasher.finish();
      if (also) also(dirfd(folder.get()), name);
    }
    files += names.size();
  };
  std::atomic<std::size_t> next{0};
  run_team(floor.threads, [&](unsigned thread) {
    if (thread != 0) stop_sharing_descriptors();
    for (std::size_t index = next++; index < floor.folders.size(); index = next++) {
      checkpoint();
      hash_folder(index);
    }
  });
  return files;
}

}  // namespace

void FileFloor::sign_to_bundle(const std::string& bundle) const {
  const u64 bytes = hash_all(*this) * line_bytes;
  const Descriptor file(checked(open(bundle.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)));
  const std::string piece(kPiece, 'x');
  for (u64 at = 0; at < bytes; at += kPiece) {
    write_all(file.get(), std::string_view(piece).substr(0, std::min<u64>(kPiece, bytes - at)), bundle);
    if (at % (32 * kPiece) == 0)
      sync_file_range(file.get(), 0, static_cast<off_t>(at), SYNC_FILE_RANGE_WRITE);
  }
  checked(fsync(file.get()));
}

void FileFloor::verify_from_bundle(const std::string& bundle) const {
  read_on_all_threads(bundle, hash_all(*this) * line_bytes, threads);
}

void read_on_all_threads(const std::string& path, u64 bytes, unsigned threads) {
  const Descriptor file = Descriptor::open(path, O_RDONLY, "read");
  run_team(
      threads,
      [&](unsigned thread) {
        std::vector<u8> piece(kPiece);
        for (u64 at = u64{thread} * kPiece; at < bytes; at += u64{threads} * kPiece)
          checked(pread(file.get(), piece.data(), kPiece, static_cast<off_t>(at)));
      },
      Turnout::all);
}

void FileFloor::sign_to_sidecars() const {
  const std::string line(line_bytes, 'x');
  hash_all(*this, [&line](int folder, const std::string& name) {
    const std::string temporary = "." + name;
    const Descriptor file(
        checked(openat(folder, temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)));
    write_all(file.get(), line, name);
    checked(renameat(folder, temporary.c_str(), folder, concat(name, kSidecarEnding).c_str()));
  });
  checked(syncfs(Descriptor::open(folders.front(), O_RDONLY, "read").get()));
}

void FileFloor::verify_from_sidecars() const {
  hash_all(*this, [](int folder, const std::string& name) {
    std::array<u8, 4096> line;
    read_small(folder, concat(name, kSidecarEnding).c_str(), line);
  });
}

}  // namespace falcongpu
