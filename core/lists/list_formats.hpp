// The table of list formats: how each is recognised and read, where its entries lie, and what it leads to.
#pragma once

#include "core/lists/builder.hpp"

namespace falcongpu {

// Where a list's entries lie on disk, and what their names start with.
struct ListRoot {
  std::string prefix;
  std::string name_prefix = {};
};

struct ListFormat {
  ListKind kind;
  // The first format that detects a text parses it. The parser may find it to be of a sibling kind.
  bool (*detect)(std::string_view text);
  Manifest (*parse)(std::string_view text, manifest::Builder& builder);
  // For a list at that path, and the root that the user gave, if any.
  ListRoot (*root)(const std::string& path, const std::optional<std::string>& root);
  // Which entries are lists themselves, and of what kind. Such a list's entries may come in several
  // compressed forms, of which one is enough.
  bool (*is_child)(std::string_view name) = nullptr;
  ListKind children = ListKind::lines;
};

const ListFormat& format_of(ListKind kind);

ListRoot root_of_list(const std::string& path, ListKind kind, const std::optional<std::string>& root);

// An index's name without the ending that its compression gave it.
std::string_view index_name(std::string_view name);

// Throws an Error that names `origin`, the line and the cause.
Manifest parse_manifest(std::string_view content, const std::string& origin);

}  // namespace falcongpu
