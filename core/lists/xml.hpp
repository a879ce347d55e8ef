// XML, read as it streams past. A document may declare no entities, so none can come from outside.
#pragma once

#include "core/lists/builder.hpp"

namespace falcongpu::manifest {

class XmlAttributes {
 public:
  explicit XmlAttributes(const char** names_and_values) : all_(names_and_values) {}
  [[nodiscard]] std::optional<std::string> find(std::string_view name) const;

 private:
  const char** all_;
};

// The root has depth 1. Names lose the root's own prefix, if it has one.
class XmlHandler {
 public:
  // Returns whether the element's text is wanted.
  virtual bool open(unsigned depth, std::string_view name, const XmlAttributes& attributes) = 0;
  // The text has no spaces around it.
  virtual void close(unsigned depth, std::string_view name, std::string_view text) = 0;

 protected:
  ~XmlHandler() = default;
};

// The content may be compressed. The builder's position follows the lines.
void read_xml(std::string_view content, XmlHandler& handler, Builder& builder);

// Empty if the text does not begin like XML.
std::string root_element_of(std::string_view start);

}  // namespace falcongpu::manifest
