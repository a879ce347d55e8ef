// What the lists in JSON share.
#pragma once

#include "core/formats/json.hpp"
#include "core/lists/builder.hpp"

namespace falcongpu::manifest {

// As parse_json, but faults in the JSON itself get the list's name too.
Json parse_document(std::string_view text, Builder& builder, const JsonTaker& take = {});

// For a fault of the whole document, and of no entry.
[[noreturn]] void refuse_layout(std::string_view how, Builder& builder);

// The members of the top object, as far as the start of a text shows them.
class Outline {
 public:
  explicit Outline(std::string_view start);

  [[nodiscard]] bool has(std::string_view member) const { return members_.contains(member); }
  // One that is an object or an array, as a digest is not.
  [[nodiscard]] bool has_part(std::string_view member) const {
    return has(member) && members_.find(member)->second;
  }

 private:
  std::map<std::string, bool, std::less<>> members_;
};

// An entry's members by their names in lower case. Those that are null count as absent.
class EntryMembers {
 public:
  EntryMembers(const Json& entry, const Builder& builder);

  [[nodiscard]] const Json* find(const std::string& name) const;
  // The first of these that is there.
  [[nodiscard]] std::optional<std::string_view> text(std::initializer_list<const char*> names) const;
  [[nodiscard]] std::optional<std::string_view> path() const {
    return text({"path", "filename", "file", "name"});
  }
  [[nodiscard]] std::optional<u64> size() const;
  [[nodiscard]] const std::map<std::string, const Json*>& all() const { return members_; }

 private:
  const Builder& builder_;
  std::map<std::string, const Json*> members_;
};

// The path, such as "dist.shasum", of a member at any depth whose name suggests a digest.
std::optional<std::string> member_suggesting_digest(const Json& value);

// The same of one member's name.
bool suggests_digest(std::string_view member);

// As "blake2b_256" and "contentHash" do. "debug_sha256" also says that it is another file's.
bool names_only_a_digest(std::string_view member);

}  // namespace falcongpu::manifest
