// One file of a job, as a source gives it.
#pragma once

#include "core/entries/outcome.hpp"
#include "core/files/input.hpp"
#include "core/lists/manifest.hpp"

namespace falcongpu {

// How a file came to be in the job, which decides how it is opened and what its absence means.
// One that is `kept` is only a name in the bundle that a run adds to, and is never opened.
enum class Origin : u8 { walked_file, walked_link, followed_link, operand, listed, kept };

// Why an entry is not among the files. See falcongpu(1), WHAT IS CHECKED.
enum class Skip : u8 {
  none,            // another entry stands for it
  signature_file,  // that of one of the files; only counted
  excluded,
  other_shard,
  signature,
  orphan,
  bundle,
  report,
  temporary,
  list,
  folder,
  other_form,
  not_named,
  absent,
  unfinished,
};

struct Entry {
  Entry() = default;
  Entry(std::string its_path, std::size_t name_size, Origin its_origin)
      : path(std::move(its_path)), name_at(static_cast<u32>(path.size() - name_size)), origin(its_origin) {}

  std::string path;  // ends in the name
  u32 name_at = 0;
  Origin origin = Origin::walked_file;
  bool name_is_loose = false;  // a file operand without a root: its signed name may have more folders
  KnownType signature_file = KnownType::unknown;
  bool bundle_only = false;               // gets no sidecar of its own
  std::optional<Skip> skip_unless_named;  // by the bundle, or by the user
  std::unique_ptr<Listed> listed;
  std::unique_ptr<Outcome> settled;  // known without signing or verifying it

  [[nodiscard]] std::string_view name() const { return std::string_view(path).substr(name_at); }
  [[nodiscard]] InputFile open(Opener* opener = nullptr) const {
    return {path, origin == Origin::walked_file ? Links::refuse : Links::follow, opener};
  }
  [[nodiscard]] bool will_be_opened() const {
    return !settled && origin != Origin::walked_link && origin != Origin::kept;
  }
  [[nodiscard]] bool has_listed_digest() const { return listed && listed->digest; }
  [[nodiscard]] bool is_index() const { return listed && listed->index; }
  // The kind of that digest, if there is one.
  [[nodiscard]] HashKind listed_hash_or(HashKind otherwise) const {
    return has_listed_digest() ? listed->digest->kind : otherwise;
  }
  // What it means that this file could not be read or written.
  [[nodiscard]] Finding finding_for(const FileError& error) const {
    if (error.code() == Code::special_file) {
      const bool was_given =
          origin == Origin::operand && error.why().subject == path;  // and not its signature
      return {Status::error, {was_given ? Code::special_file : Code::special_among_files, error.what()}};
    }
    if (error.code() == Code::folder_not_file && origin == Origin::listed && !listed &&
        error.why().subject == path)
      return {Status::error, {Code::folder_is_listed, error.what()}};
    if (error.absent() && origin == Origin::followed_link)
      return {Status::error, {Code::dangling_link, "it is a link that leads nowhere"}};
    if (!error.absent() || origin != Origin::listed) return {Status::error, error.why()};
    return {Status::missing, {Code::listed_but_absent, "it is listed, but there is no such file"}};
  }
  void settle(Finding finding, const std::optional<Fingerprint>& key = {}) {
    settled = std::make_unique<Outcome>(Outcome{.key = key});
    settled->conclude(std::move(finding));
  }
};

using Entries = std::vector<Entry>;

// The places of the entries in the order of their names; empty if that is the order they are in.
std::vector<std::size_t> order_by_name(const Entries& entries);

template <class T>
void rearrange(std::vector<T>& items, const std::vector<std::size_t>& order) {
  if (order.empty()) return;
  std::vector<T> sorted;
  sorted.reserve(order.size());
  for (const std::size_t place : order) sorted.push_back(std::move(items[place]));
  items = std::move(sorted);
}

inline void sort_by_name(Entries& entries) { rearrange(entries, order_by_name(entries)); }

}  // namespace falcongpu
