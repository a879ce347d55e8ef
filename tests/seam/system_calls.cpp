// The kinds: random, allocate, openssl, preload, write, close, sync, rename, read, rewrite, grow, relink,
// replace, kill, pause, sweep, tree and look. These stand for a whole file system: exfat, which has neither
// hard links nor flags for renaming, and local-locks, where no other process's lock shows.
#include <fcntl.h>
#include <malloc.h>
#include <openssl/rand.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <new>
#include <utility>

#include "tests/seam/seam.hpp"

namespace {

int fail_with(int code) {
  errno = code;
  return -1;
}

class PathOf {
 public:
  explicit PathOf(int descriptor) {
    std::array<char, 48> link{};
    std::snprintf(link.data(), link.size(), "/proc/thread-self/fd/%d", descriptor);
    if (readlink(link.data(), path_.data(), path_.size() - 1) < 0) path_[0] = '\0';
  }
  [[nodiscard]] std::string_view text() const { return path_.data(); }

 private:
  std::array<char, 4096> path_{};
};

void step_towards_disk(std::string_view event, std::string_view path) {
  if (seam::strikes("kill")) raise(SIGKILL);
  if (event == "rename" && seam::strikes("pause")) raise(SIGSTOP);
  seam::log(event, path);
}

// As another program would, though it hides its tracks by putting the time back.
void meddle_with(int descriptor, bool at_end) {
  struct stat before {};
  fstat(descriptor, &before);
  usleep(20'000);  // past a tick of the file system's clock
  const int file = open(PathOf(descriptor).text().data(), O_WRONLY | O_CLOEXEC);
  if (pwrite(file, "!", 1, at_end ? before.st_size : 0) != 1) std::abort();
  const std::array times = {before.st_atim, before.st_mtim};
  futimens(file, times.data());
  close(file);
}

ssize_t after_reading(int descriptor, ssize_t count) {
  constexpr std::array kMeddlings = {"rewrite", "grow", "relink", "replace"};
  if (std::ranges::none_of(kMeddlings, seam::is_armed)) return count;
  const PathOf path(descriptor);
  const bool is_signature = path.text().ends_with(".fsig") || path.text().ends_with(".falcon");
  if (path.text().find("/tree/") == std::string_view::npos || is_signature ||
      std::ranges::none_of(kMeddlings, seam::strikes))
    return count;
  if (seam::is_armed("replace")) {
    if (std::rename("replacement", path.text().data()) != 0) std::abort();
    return count;
  }
  meddle_with(descriptor, seam::is_armed("grow"));
  if (seam::is_armed("relink") && link(path.text().data(), "another-name") != 0) std::abort();
  return count;
}

bool main_has_begun = false;  // before that, a failure can only abort

void* allocate(std::size_t bytes, std::size_t alignment) {
  void* memory = nullptr;
  if ((main_has_begun && seam::strikes("allocate")) ||
      posix_memalign(&memory, std::max(alignment, sizeof(void*)), bytes) != 0)
    throw std::bad_alloc();
  seam::note_allocation(memory, bytes, false);
  return memory;
}

}  // namespace

void* operator new(std::size_t bytes) { return allocate(bytes, alignof(std::max_align_t)); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return allocate(bytes, static_cast<std::size_t>(alignment));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name): the linker's
// names
extern "C" void __libc_free(void* memory);

// Every library's frees come here. What is never reused stays to be seen.
extern "C" void free(void* memory) noexcept {
  if (!seam::is_dumping()) __libc_free(memory);
}

FG_WRAP(int, main, int argc, char** argv) {
  if (seam::strikes("preload")) OPENSSL_free(OPENSSL_malloc(1));
  main_has_begun = true;
  return __real_main(argc, argv);
}

// The program calls it only on OpenSSL's behalf.
FG_WRAP(void*, malloc, std::size_t bytes) {
  return seam::strikes("openssl") ? nullptr : __real_malloc(bytes);
}

FG_WRAP(int, RAND_priv_bytes_ex, OSSL_LIB_CTX* library, unsigned char* out, std::size_t bytes,
        unsigned strength) {
  constexpr std::size_t kForABatch = 32;
  if (bytes == kForABatch && seam::strikes("tree")) seam::flip_leaf();
  return seam::strikes("random") ? 0 : __real_RAND_priv_bytes_ex(library, out, bytes, strength);
}

FG_WRAP(ssize_t, write, int descriptor, const void* bytes, std::size_t size) {
  const PathOf path(descriptor);
  if (path.text().find(".falcongpu-tmp-") == std::string_view::npos)
    return __real_write(descriptor, bytes, size);
  if (seam::strikes("look")) {
    seam::dump_host_memory();
    if (seam::dump_device_memory != nullptr) seam::dump_device_memory();
  }
  if (seam::strikes("write")) return __real_write(descriptor, bytes, size / 2) < 0 ? -1 : fail_with(ENOSPC);
  step_towards_disk("write", path.text());
  return __real_write(descriptor, bytes, size);
}

FG_WRAP(int, fsync, int descriptor) {
  step_towards_disk("fsync", PathOf(descriptor).text());
  return seam::strikes("sync") ? fail_with(EIO) : __real_fsync(descriptor);
}

FG_WRAP(int, syncfs, int descriptor) {
  step_towards_disk("syncfs", PathOf(descriptor).text());
  return seam::strikes("sync") ? fail_with(EIO) : __real_syncfs(descriptor);
}

FG_WRAP(int, rename, const char* from, const char* to) {
  if (seam::strikes("sweep")) unlink(from);  // as another shard might
  step_towards_disk("rename", to);
  return seam::strikes("rename") ? fail_with(ENOSPC) : __real_rename(from, to);
}

FG_WRAP(int, renameat2, int from_folder, const char* from, int to_folder, const char* to, unsigned flags) {
  if (seam::is_armed("exfat")) return fail_with(EINVAL);
  if (seam::strikes("sweep")) unlink(from);
  step_towards_disk("rename", to);
  return seam::strikes("rename") ? fail_with(ENOSPC)
                                 : __real_renameat2(from_folder, from, to_folder, to, flags);
}

FG_WRAP(int, link, const char* from, const char* to) {
  return seam::is_armed("exfat") ? fail_with(EPERM) : __real_link(from, to);
}

FG_WRAP(int, flock, int descriptor, int operation) {
  return seam::is_armed("local-locks") ? 0 : __real_flock(descriptor, operation);
}

// As over quota on a network file system: what seemed to be written is gone.
FG_WRAP(int, close, int descriptor) {
  struct stat status {};
  const bool was_written = seam::is_armed("close") && (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_WRONLY &&
                           fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
                           !PathOf(descriptor).text().ends_with(".log");
  // Only the first close after the writing tells.
  static thread_local ino_t asked_before = 0;
  if (!was_written || std::exchange(asked_before, status.st_ino) == status.st_ino || !seam::strikes("close"))
    return __real_close(descriptor);
  if (ftruncate(descriptor, 0) != 0) std::abort();
  __real_close(descriptor);
  return fail_with(EDQUOT);
}

FG_WRAP(int, unlink, const char* path) {
  seam::log("unlink", path);
  return __real_unlink(path);
}

FG_WRAP(ssize_t, read, int descriptor, void* into, std::size_t size) {
  return seam::strikes("read") ? fail_with(EIO)
                               : after_reading(descriptor, __real_read(descriptor, into, size));
}

FG_WRAP(ssize_t, pread64, int descriptor, void* into, std::size_t size, off_t offset) {
  return seam::strikes("read") ? fail_with(EIO)
                               : after_reading(descriptor, __real_pread64(descriptor, into, size, offset));
}
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
