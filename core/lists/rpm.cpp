// An RPM repository's repomd.xml, and the primary index that it leads to.
#include <utility>

#include "core/base/text.hpp"
#include "core/lists/parsers.hpp"
#include "core/lists/xml.hpp"

namespace falcongpu::manifest {
namespace {

// Both have one element for each file, with its location, checksum and size inside.
class RpmIndex final : public XmlHandler {
 public:
  RpmIndex(std::string_view root, std::string_view item, Builder& builder)
      : root_(root), item_(item), builder_(builder) {}

  bool open(unsigned depth, std::string_view name, const XmlAttributes& attributes) override {
    if (depth == 1 && name != root_)
      builder_.refuse(concat("the root element is ", excerpt(name), ", not ", root_), Code::list_damaged);
    if (depth == 2 && name == item_) file_ = File{.is_primary = attributes.find("type") == "primary"};
    if (depth != 2 && name == item_) builder_.refuse(concat("a ", item_, " element lies inside another"));
    if (depth != 3 || !file_) return false;
    if (name == "location") set(file_->location, attributes.find("href"), name);
    if (name == "checksum") set(file_->algorithm, attributes.find("type"), name);
    if (name == "size" && item_ == "package") set(file_->size, attributes.find("package"), name);
    return name == "checksum" || (name == "size" && item_ == "data");
  }

  void close(unsigned depth, std::string_view name, std::string_view text) override {
    if (!file_) return;
    if (depth == 3 && name == "checksum") file_->digest = text;
    if (depth == 3 && name == "size" && item_ == "data") set(file_->size, std::string(text), name);
    if (depth == 2) add(std::exchange(file_, std::nullopt).value());
  }

  [[nodiscard]] bool has_primary() const { return has_primary_; }

 private:
  struct File {
    bool is_primary;
    std::optional<std::string> location = {};
    std::optional<std::string> algorithm = {};
    std::optional<std::string> size = {};
    std::string digest = {};
  };

  void set(std::optional<std::string>& fact, std::optional<std::string> value, std::string_view name) const {
    if (fact) builder_.refuse(concat("the element ", name, " is repeated"));
    fact = std::move(value);
  }

  void add(const File& file) {
    if (!file.location) builder_.refuse(concat("a ", item_, " element has no location"));
    const std::string& path = *file.location;
    if (path.find("://") != std::string::npos)
      builder_.refuse(concat("the location ", excerpt(path), " is a URL, not a path"),
                      Code::list_outside_root);
    if (!file.algorithm) builder_.refuse(concat(path, " has no checksum"));
    builder_.add_digest(path, Spelling::exact, *file.algorithm == "sha" ? "SHA-1" : *file.algorithm,
                        file.digest,
                        file.size ? std::optional(builder_.size_from(*file.size)) : std::nullopt);
    if (!file.is_primary || item_ != "data") return;
    if (std::exchange(has_primary_, true)) builder_.refuse("it has a second primary index");
    builder_.last_is_index();
  }

  std::string_view root_;
  std::string_view item_;
  Builder& builder_;
  std::optional<File> file_;
  bool has_primary_ = false;
};

}  // namespace

Manifest parse_repomd(std::string_view content, Builder& builder) {
  RpmIndex index("repomd", "data", builder);
  read_xml(content, index, builder);
  builder.move_to(0);
  if (!index.has_primary()) builder.refuse("it has no primary index, so it leads to no package");
  return builder.finish(ListKind::rpm_repomd, Digests::required);
}

Manifest parse_rpm_primary(std::string_view content, Builder& builder) {
  RpmIndex index("metadata", "package", builder);
  read_xml(content, index, builder);
  return builder.finish(ListKind::rpm_primary, Digests::required);
}

}  // namespace falcongpu::manifest
