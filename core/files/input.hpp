// Reading files.
#pragma once

#include <sys/stat.h>

#include <functional>
#include <optional>

#include "core/base/error.hpp"
#include "core/files/descriptor.hpp"

namespace falcongpu {

enum class Links : u8 { follow, refuse };

// What a walk has just seen at a path, which spares asking the system again.
enum class KnownType : u8 { unknown, absent, regular_file };

// A regular file. Pipes, sockets and devices are refused without being opened, so they cannot hang a run.
class InputFile {
 public:
  // `refuse` is for files that a walk has just seen to be regular.
  InputFile(std::string path, Links links, Opener* opener = nullptr);
  static std::optional<InputFile> open_if_present(const std::string& path,
                                                  KnownType seen = KnownType::unknown,
                                                  Opener* opener = nullptr);

  [[nodiscard]] u64 size() const { return static_cast<u64>(status_.st_size); }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }

  // Gives all the content, through `buffer`. Throws if the file changes meanwhile.
  void stream(std::span<u8> buffer, const std::function<void(ByteView)>& consume) const;
  // For reading in parts, from any thread. fill() throws if the file ends early, and the other if it has
  // changed since it was opened.
  void fill(std::span<u8> into, u64 offset) const;
  void require_unchanged() const;
  // Has the system fetch that part from disk in one go.
  void will_need(u64 offset, std::size_t count) const;
  // Up to `count` bytes.
  [[nodiscard]] std::string read_at(u64 offset, std::size_t count) const;

 private:
  std::string path_;
  Descriptor descriptor_;
  struct stat status_ {};
};

FileError not_a_regular_file(std::string_view path, mode_t mode);
FileError changed_while_read(std::string_view path);

// A list or bundle may come from a stranger's tree, where a pipe in its place would hang the run.
enum class NamedPipes : u8 { allow, refuse };

// For messages: "standard input" for "-".
inline std::string name_of_input(const std::string& path) { return path == "-" ? "standard input" : path; }

// What an option names: a file, a descriptor such as /dev/fd/3, or "-" for standard input.
class NamedInput {
 public:
  NamedInput(const std::string& path, NamedPipes pipes);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  // 0 for a pipe.
  [[nodiscard]] u64 known_size() const;

  // Where the next read begins; nothing for a pipe.
  [[nodiscard]] std::optional<u64> position() const;
  void skip(std::size_t bytes) const;

  // Appends to `text` until the input ends or `text` is longer than `limit`. True if it ended.
  template <class Text>
  bool read_up_to(std::size_t limit, Text& text) const {
    constexpr std::size_t kStep = 1 << 16;
    while (text.size() <= limit) {
      const std::size_t filled = text.size();
      text.resize(filled + kStep);
      text.resize(filled +
                  read_some(descriptor(), {reinterpret_cast<char*>(text.data()) + filled, kStep}, name_));
      if (text.size() == filled) return true;
    }
    return false;
  }

 private:
  std::string name_;
  Descriptor descriptor_;
};

std::string read_link(const std::string& path);

}  // namespace falcongpu
