// The table of list formats: how each is recognised and read, where its entries lie, and what it leads to.
#pragma once

#include "core/lists/gaps.hpp"
#include "core/lists/json_document.hpp"

namespace falcongpu {

// Where a list's entries lie on disk, and what their names start with.
struct ListRoot {
  std::string prefix;
  std::string name_prefix = {};
  // A flat Debian index's own folder. Its paths may also start there, or at a folder above it.
  std::optional<std::string> flat_folder = {};
};

// What a format is recognised by.
struct ListSample {
  std::string_view file_name;
  std::string_view start;  // of the text
  manifest::Outline json;
};

struct ListFormat {
  ListKind kind;
  // The first format that detects a text parses it. The parser may find it to be of a sibling kind.
  bool (*detect)(const ListSample& sample);
  Manifest (*parse)(std::string_view text, manifest::Builder& builder);
  // For a list at that path, and the root that the user gave, if any.
  ListRoot (*root)(const std::string& path, const std::optional<std::string>& root);
  std::optional<ListKind> children = {};  // the kind of its entries that are indexes
  bool decompresses = false;              // as it parses, so that the text is never whole
  bool lists_metadata = false;            // and only its indexes list packages
  bool has_forms = false;                 // an entry comes in several compressions, of which one is enough
  bool has_companions = false;            // files that it does not list belong with it, such as Release.gpg
  GapTeller* tell_of_gaps = nullptr;
};

std::span<const ListFormat> list_formats();
const ListFormat& format_of(ListKind kind);

// For advice only: the content decides how a list is read.
bool is_named_like_a_list(std::string_view path);

ListRoot root_of_list(const std::string& path, ListKind kind, const std::optional<std::string>& root);

// These throw an Error that names `origin`, the line and the cause.
// `signed_name` stands in for the file's own.
Manifest parse_manifest(std::string_view content, const std::string& origin,
                        const std::optional<std::string>& signed_name = {});
// For one that another list says is of that kind.
Manifest parse_index(std::string_view content, const std::string& origin, ListKind kind);

}  // namespace falcongpu
