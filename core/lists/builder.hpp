// What the parsers of each kind of list share.
#pragma once

#include <map>

#include "core/base/error.hpp"
#include "core/lists/manifest.hpp"

namespace falcongpu::manifest {

enum class Spelling : u8 { exact, loose, percent_encoded };
enum class Digests : u8 { optional, required };

class Builder {
 public:
  explicit Builder(std::string origin) : origin_(std::move(origin)) {}

  // Where the parser is, for entries and refusals: a line, or the number of an entry. 0 is the whole file.
  void move_to(u64 position);
  void count_entries_not_lines() { by_entry_ = true; }
  [[noreturn]] void refuse(std::string_view cause, Code code = Code::list_malformed) const;

  // A path may come several times, with its facts spread over the calls.
  void add(std::string_view path, Spelling spelling, std::optional<Digest> digest = {},
           std::optional<u64> size = {});
  // One that has nothing beside it, and so could also be a line of some format that is not known.
  void add_bare_path(std::string_view path, Spelling spelling);
  void add_folder(std::string_view path, Spelling spelling);
  // The path that was just added is a list itself.
  void last_is_index();
  // The list is refused unless the path also gets a digest that we can sign.
  void add_unusable(std::string_view path, Spelling spelling, std::string_view algorithm);
  // Chooses between the two. The digest is in hex or base64.
  void add_digest(std::string_view path, Spelling spelling, std::string_view algorithm,
                  std::string_view digest, std::optional<u64> size = {});
  // That member holds digests that are not checked. The first one is told.
  void note_unread(std::string_view member) {
    if (!unread_digests_) unread_digests_ = member;
  }
  [[nodiscard]] bool has_digests() const;
  [[nodiscard]] u64 size_from(std::string_view digits) const;

  Manifest finish(ListKind kind, Digests digests = Digests::optional);

 private:
  void merge(ManifestEntry& first, ManifestEntry& again);

  std::string origin_;
  u64 position_ = 0;
  bool by_entry_ = false;
  std::optional<std::string> unread_digests_;
  std::vector<ManifestEntry> entries_;
  std::map<u64, std::string> unusable_;  // the algorithm, by the position of its entry
};

// The algorithm that an untagged digest's length implies, or the nearer of ours if none has that length.
std::string_view algorithm_of_digest(std::string_view digest);

// Whether a digest, in hex or base64, stands in the text as a word of its own, and not as part of a path.
bool holds_digest(std::string_view text);

// Gives each line without its ending, which may be LF, CRLF or CR, and keeps the builder's position.
class Lines {
 public:
  Lines(std::string_view text, Builder& builder);

  std::optional<std::string_view> next();
  [[nodiscard]] bool nul_separated() const { return separator_ == '\0'; }

 private:
  std::string_view rest_;
  Builder& builder_;
  char separator_;
  u64 number_ = 0;
};

}  // namespace falcongpu::manifest
