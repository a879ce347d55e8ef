// A conda channel's repodata.json, which maps each package's file name to its record.
#include <nlohmann/json.hpp>

#include "core/base/text.hpp"
#include "core/lists/json_document.hpp"
#include "core/lists/parsers.hpp"

namespace falcongpu::manifest {

Manifest parse_conda(std::string_view text, Builder& builder) {
  const auto is_table = [](std::string_view member) {
    return member == "packages" || member == "packages.conda";
  };
  builder.count_entries_not_lines();
  u64 count = 0;
  parse_document(text, builder, [&](JsonPath path, const Json& value) {
    if (path.empty() || path.size() > 2) return false;
    if (!is_table(path.front())) {
      if (path.size() == 2 || path.front() == "info" || path.front() == "signatures") return false;
      builder.move_to(0);
      if (member_suggesting_digest(value))
        builder.refuse(concat("it lists more packages under ", excerpt(path.front()), ", which is not read"),
                       Code::list_json_layout);
    } else if (path.size() == 2) {
      builder.move_to(++count);
      const EntryMembers record(value, builder);
      if (const std::optional<std::string_view> digest = record.text({"sha256"})) {
        builder.add_digest(path.back(), Spelling::exact, "sha256", trimmed(*digest), record.size());
      } else {
        record.find("md5") != nullptr ? builder.add_unusable(path.back(), Spelling::exact, "MD5")
                                      : builder.add(path.back(), Spelling::exact);
      }
      return true;
    } else if (!value.is_structured() && !value.is_null()) {
      builder.move_to(0);
      builder.refuse(concat("the member ", path.front(), " is not an object"));
    }
    return false;
  });
  return builder.finish(ListKind::conda, Digests::required);
}

}  // namespace falcongpu::manifest
