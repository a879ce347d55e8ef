#include "core/lists/xml.hpp"

#include <expat.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/lists/decompress.hpp"

namespace falcongpu::manifest {
namespace {

constexpr unsigned kDeepestXml = 64;
constexpr std::size_t kLongestXmlText = 1024;  // of those elements that are read

using XmlParser = std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)>;

XmlParser new_xml_parser(void* user) {
  XmlParser parser(XML_ParserCreate(nullptr), XML_ParserFree);
  if (!parser) throw std::bad_alloc();
  XML_SetUserData(parser.get(), user);
  return parser;
}

// XML allows nothing before its declaration, but editors do.
std::string_view from_first_tag(std::string_view text) {
  text = without_bom(text);
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

class XmlReader {
 public:
  XmlReader(XmlHandler& handler, Builder& builder) : handler_(handler), builder_(builder) {
    XML_SetElementHandler(parser_.get(), guarded<&XmlReader::open, const char*, const char**>,
                          guarded<&XmlReader::close, const char*>);
    XML_SetCharacterDataHandler(parser_.get(), guarded<&XmlReader::add_text, const char*, int>);
    XML_SetStartDoctypeDeclHandler(
        parser_.get(), guarded<&XmlReader::refuse_doctype, const char*, const char*, const char*, int>);
  }

  void feed(std::string_view piece) {
    if (fed_ == 0) {
      const std::string_view rest = from_first_tag(piece);
      lines_before_ +=
          std::count(piece.begin(), piece.end() - static_cast<std::ptrdiff_t>(rest.size()), '\n');
      piece = rest;
    }
    parse(piece, false);
    fed_ += piece.size();
    // Expat holds a whole tag, and scans it again with each piece.
    parsed_ = std::max<i64>(parsed_, XML_GetCurrentByteIndex(parser_.get()));
    if (fed_ - static_cast<u64>(parsed_) > 4 * kPieceOfList) refuse("a tag or comment is longer than 4 MiB");
  }
  void finish() { parse({}, true); }

 private:
  // No exception may pass through Expat.
  template <auto Method, class... Arguments>
  static void guarded(void* user, Arguments... arguments) {
    auto& reader = *static_cast<XmlReader*>(user);
    try {
      if (!reader.failure_) (reader.*Method)(arguments...);
    } catch (...) {
      reader.failure_ = std::current_exception();
      XML_StopParser(reader.parser_.get(), XML_FALSE);
    }
  }

  void parse(std::string_view piece, bool is_last) {
    const bool parsed = XML_Parse(parser_.get(), piece.data(), static_cast<int>(piece.size()),
                                  static_cast<int>(is_last)) == XML_STATUS_OK;
    if (failure_) std::rethrow_exception(failure_);
    if (parsed) return;
    const XML_Error error = XML_GetErrorCode(parser_.get());
    if (error == XML_ERROR_NO_MEMORY) throw std::bad_alloc();
    const bool is_cut = error == XML_ERROR_NO_ELEMENTS || error == XML_ERROR_UNCLOSED_TOKEN;
    refuse(concat("not valid XML: ", is_cut ? "it ends too soon" : XML_ErrorString(error)));
  }

  void note_line() { builder_.move_to(lines_before_ + XML_GetCurrentLineNumber(parser_.get())); }

  [[noreturn]] void refuse(std::string_view cause) {
    note_line();
    builder_.refuse(cause, Code::list_damaged);
  }

  [[nodiscard]] std::string_view without_prefix(std::string_view name) const {
    return name.starts_with(prefix_) ? name.substr(prefix_.size()) : std::string_view();
  }

  void open(const char* name, const char** attributes) {
    if (++depth_ > kDeepestXml) refuse(concat("XML is nested more than ", kDeepestXml, " deep"));
    if (text_) refuse(concat("the element ", excerpt(name), " stands where text belongs"));
    if (depth_ == 1) prefix_.assign(name, std::string_view(name).find(':') + 1);
    // Another prefix may stand for the same namespace, and would hide a file.
    if (depth_ == 2 && std::string_view(name, std::string_view(name).find(':') + 1) != prefix_)
      refuse(concat("the element ", excerpt(name), " has another prefix than the root element"));
    note_line();
    if (handler_.open(depth_, without_prefix(name), XmlAttributes(attributes))) text_.emplace();
  }

  void close(const char* name) {
    handler_.close(depth_--, without_prefix(name), text_ ? trimmed(*text_) : "");
    text_.reset();
  }

  void add_text(const char* text, int size) {
    if (text_ && text_->append(text, static_cast<std::size_t>(size)).size() > kLongestXmlText)
      refuse("a digest or a size is far too long");
  }

  void refuse_doctype(const char* /*name*/, const char* /*system*/, const char* /*public_id*/,
                      int /*inner*/) {
    refuse("it has a DOCTYPE, whose entities are not read");
  }

  XmlHandler& handler_;
  Builder& builder_;
  XmlParser parser_ = new_xml_parser(this);
  std::exception_ptr failure_;
  u64 fed_ = 0;
  i64 parsed_ = 0;
  u64 lines_before_ = 0;
  unsigned depth_ = 0;
  std::string prefix_;
  std::optional<std::string> text_;
};

}  // namespace

std::optional<std::string> XmlAttributes::find(std::string_view name) const {
  for (const char** pair = all_; *pair != nullptr; pair += 2) {
    if (name == pair[0]) return pair[1];
  }
  return std::nullopt;
}

void read_xml(std::string_view content, XmlHandler& handler, Builder& builder) {
  XmlReader reader(handler, builder);
  for_each_piece(content, builder, [&reader](std::string_view piece) {
    reader.feed(piece);
    return true;
  });
  reader.finish();
}

// It only chooses the reader, which is then strict.
std::string root_element_of(std::string_view start) {
  for (start = from_first_tag(start); start.starts_with("<?") || start.starts_with("<!");) {
    const std::string_view end = start.starts_with("<!--") ? "-->" : ">";
    if (start.starts_with("<!DOCTYPE")) {
      start = trimmed(start.substr(9));
      return std::string(start.substr(0, start.find_first_of(" \t\r\n>[")));
    }
    start = from_first_tag(start.substr(std::min(start.find(end), start.size() - end.size()) + end.size()));
  }
  if (!start.starts_with('<')) return "";
  const std::string_view name = start.substr(1, start.find_first_of(" \t\r\n/>") - 1);
  return std::string(name.substr(name.find(':') + 1));
}

}  // namespace falcongpu::manifest
