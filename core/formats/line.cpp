#include "core/formats/line.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/base/text.hpp"
#include "core/formats/json.hpp"
#include "core/formats/names.hpp"

namespace falcongpu {
namespace {

struct Members {
  std::string_view format;
  std::string_view alg;
  std::string_view key;
  std::string_view kind;
  std::string_view name;
  std::string_view hash;
  std::string_view digest;
  std::string_view note;
  std::string_view sig;
};

template <class Maybe>
decltype(auto) known(const Maybe& value, std::string_view member, std::string_view text) {
  if (!value) throw Error(Code::malformed, concat("unknown ", member, " ", excerpt(text)));
  return *value;
}

std::optional<Kind> kind_named(std::string_view name) {
  for (const Kind kind : {Kind::file, Kind::link, Kind::seal}) {
    if (name == name_of(kind)) return kind;
  }
  return std::nullopt;
}

// The rest of format 2 is left to a later version, so such a line is neither trusted nor taken for damaged.
[[noreturn]] void refuse_as_later(std::string_view what) {
  throw Error(Code::unknown_format, concat("this version cannot check a ", kFormat2, " line with ", what));
}

HashKind hash_of(const Members& members) {
  const std::optional<HashKind> hash = hash_named(members.hash);
  if (hash && format_for(*hash) == members.format) return *hash;
  if (members.format == kFormat2) refuse_as_later("the hash " + excerpt(members.hash));
  throw Error(Code::malformed,
              concat("unknown hash ", excerpt(members.hash), hash ? " for this format" : ""));
}

Line line_from(const Members& members) {
  Line line{};
  if (members.format == kFormat2 && algorithm_named(members.alg) == nullptr)
    refuse_as_later("the alg " + excerpt(members.alg));
  line.algorithm = &known(algorithm_named(members.alg), "alg", members.alg);
  line.kind = known(kind_named(members.kind), "kind", members.kind);
  if (!from_hex(members.key, line.key)) throw Error(Code::malformed, "the key is not 64 hex digits");
  const HashKind hash = hash_of(members);
  if (is_tree(hash) && line.kind != Kind::file)
    throw Error(Code::malformed, concat("a ", name_of(line.kind), " cannot have a tree hash"));
  const std::optional<Digest> digest = Digest::from_hex(hash, members.digest);
  if (!digest) throw Error(Code::malformed, concat("the digest is not ", 2 * size_of(hash), " hex digits"));
  line.digest = *digest;
  if (const auto fault = fault_in_name(members.name))
    throw Error(Code::malformed, concat("the name ", excerpt(members.name), " ", *fault));
  if (line.kind == Kind::seal && !Shard::parse(members.name))
    throw Error(Code::malformed, "a seal's name is not of the form I/N");
  if (members.note.size() > kLongestField)
    throw Error(Code::malformed, "the note is longer than 65,535 bytes");
  std::optional<Bytes> signature = from_base64(members.sig);
  if (!signature) throw Error(Code::malformed, "the member sig is not base64");
  line.signature = std::move(*signature);
  line.name = members.name;
  line.note = members.note;
  return line;
}

}  // namespace

std::string_view name_of(Kind kind) {
  if (kind == Kind::file) return "file";
  return kind == Kind::link ? "link" : "seal";
}

void append_statement(Bytes& out, const Fingerprint& key, const Claim& claim) {
  const std::array fields = {bytes_of(name_of(claim.kind)), bytes_of(claim.name),
                             bytes_of(name_of(claim.digest.kind)), claim.digest.bytes(),
                             bytes_of(claim.note)};
  const std::string_view format = format_for(claim.digest.kind);
  constexpr std::size_t kNoSerialOrExpiry = 4;  // two lengths of zero
  std::size_t size = format.size() + 1 + key.size() + (is_tree(claim.digest.kind) ? kNoSerialOrExpiry : 0);
  for (const ByteView field : fields) {
    if (field.size() > kLongestField)
      throw Error(Code::malformed, "a name or note is longer than 65,535 bytes");
    size += 2 + field.size();
  }
  out.resize(out.size() + size);
  u8* to = std::ranges::copy(bytes_of(format), &out[out.size() - size]).out;
  *to++ = '\n';
  to = std::ranges::copy(key, to).out;
  for (const ByteView field : fields) {
    *to++ = static_cast<u8>(field.size() >> 8);
    *to++ = static_cast<u8>(field.size());
    to = std::ranges::copy(field, to).out;
  }
}

Bytes statement_of(const Fingerprint& key, const Claim& claim) {
  Bytes statement;
  append_statement(statement, key, claim);
  return statement;
}

std::string format_line(const PublicKey& key, const Claim& claim, ByteView signature) {
  std::string line;
  line.reserve(340 + claim.name.size() + claim.note.size() + signature.size() * 4 / 3);
  line.append(R"({"format":")")
      .append(format_for(claim.digest.kind))
      .append(R"(","alg":")")
      .append(key.algorithm().name)
      .append(R"(","key":")");
  append_hex(line, key.fingerprint());
  line.append(R"(","kind":")").append(name_of(claim.kind)).append(R"(",)");
  append_name_member(line, claim.name);
  line.append(R"(,"hash":")").append(name_of(claim.digest.kind)).append(R"(","digest":")");
  append_hex(line, claim.digest.bytes());
  line += R"(","note":)";
  append_json_string(line, claim.note);
  line += R"(,"sig":")";
  append_base64(line, signature);
  line += "\"}\n";
  return line;
}

Line parse_line(std::string_view text) {
  if (text.size() > kLongestLine) throw Error(Code::malformed, "the line is longer than 1 MiB");
  ExactScanner scanner(text);
  const Members members = {scanner.string_after(R"({"format":")"), scanner.string_after(R"(,"alg":")"),
                           scanner.string_after(R"(,"key":")"),    scanner.string_after(R"(,"kind":")"),
                           scanner.string_after(R"(,"name":")"),   scanner.string_after(R"(,"hash":")"),
                           scanner.string_after(R"(,"digest":")"), scanner.string_after(R"(,"note":")"),
                           scanner.string_after(R"(,"sig":")")};
  const bool ours = members.format == kFormat1 || members.format == kFormat2;
  return ours && scanner.ends_with_only("}") ? line_from(members) : parse_line_generally(text);
}

Line parse_line_generally(std::string_view text) {
  if (looks_like_utf16(text)) throw Error(Code::malformed, "the file is UTF-16; save it as UTF-8");
  const Json object = parse_json(text);
  if (!object.is_object()) throw Error(Code::malformed, "not a JSON object");
  const auto member = [&object](const char* name) { return std::string_view(string_member(object, name)); };
  const std::string_view format = member("format");
  if (format != kFormat1 && format != kFormat2) {
    throw Error(Code::unknown_format, concat("unknown format ", excerpt(format), "; this version reads ",
                                             kFormat1, " and ", kFormat2));
  }
  if (format == kFormat2 && object.contains("serial")) refuse_as_later("a serial");
  if (format == kFormat2 && object.contains("expires")) refuse_as_later("an expiry");
  const bool encoded = object.contains("name_base64");
  if (encoded && object.contains("name")) throw Error(Code::malformed, "it has both name and name_base64");
  const Bytes decoded = encoded ? base64_member(object, "name_base64") : Bytes();
  return line_from({format, member("alg"), member("key"), member("kind"),
                    encoded ? text_of(decoded) : member("name"), member("hash"), member("digest"),
                    member("note"), member("sig")});
}

std::optional<std::string_view> LineCutter::next() {
  const auto take = [this] {
    ++passed_;
    return bare_line(take_until(rest_, ending_), kLongestLine);
  };
  while (!rest_.empty()) {
    const std::string_view first = take();
    if (first.empty()) continue;
    number_ = passed_;
    if (first != "{") return first;
    std::string_view last = first;
    while (!rest_.empty() && !(rest_.starts_with('{') && last == "}")) {
      if (const std::string_view line = take(); !line.empty()) last = line;
    }
    return std::string_view(first.data(), static_cast<std::size_t>(last.data() + last.size() - first.data()));
  }
  return std::nullopt;
}

std::string line_to_keep(std::string_view text) {
  std::string line;
  line.reserve(text.size() + 1);
  while (!text.empty()) {  // in valid JSON, line ends are only ever spacing
    for (std::string_view row = take_until(text, '\n'); !row.empty();) line += take_until(row, '\r');
  }
  line += '\n';
  return line;
}

}  // namespace falcongpu
