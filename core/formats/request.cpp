#include "core/formats/request.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/formats/json.hpp"

namespace falcongpu {
namespace {

constexpr std::array<std::string_view, 8> kClaimMembers = {"kind",   "name", "name_base64", "hash",
                                                           "digest", "note", "serial",      "expires"};

void take_key(std::optional<std::string_view> key, Record& record) {
  if (key && !from_hex(*key, record.key.emplace()))
    throw Error(Code::malformed, "the key is not 64 hex digits");
}

bool parse_usual_claim(std::string_view line, ServiceRequest& request) {
  UsualMembers members(line);
  const std::optional<std::string_view> key = members.text("key");
  const std::string_view kind = members.text("kind").value_or("file");
  const std::array needed = {members.text("name"), members.text("hash"), members.text("digest")};
  const std::string_view note = members.text("note").value_or("");
  const std::optional<std::string_view> serial = members.number("serial");
  const std::optional<std::string_view> expires = members.text("expires");
  if (!members.are_all() || !needed[0] || !needed[1] || !needed[2]) return false;
  request.record.id = members.id();
  take_key(key, request.record);
  request.claim = claim_from({kind, *needed[0], *needed[1], *needed[2], note, serial, expires});
  return true;
}

void take_claim(const Json& object, ServiceRequest& request) {
  // One that is misspelt, or of a later version, must not be left out of what is signed.
  for (const auto& member : object.items()) {
    if (member.key() != "id" && member.key() != "key" && std::ranges::count(kClaimMembers, member.key()) == 0)
      throw Error(Code::malformed, "unknown member " + excerpt(member.key()));
  }
  const auto optional = [&object](const char* name) {
    return object.contains(name) ? std::optional<std::string_view>(string_member(object, name))
                                 : std::nullopt;
  };
  take_key(optional("key"), request.record);
  request.text = std::make_unique<std::array<std::string, 2>>(
      std::array{name_member(object), std::string(optional("note").value_or(""))});
  const std::string serial = object.contains("serial") ? object["serial"].dump(-1, ' ', true) : "";
  request.claim = claim_from(
      {optional("kind").value_or("file"), request.text->front(), string_member(object, "hash"),
       string_member(object, "digest"), request.text->back(),
       serial.empty() ? std::nullopt : std::optional<std::string_view>(serial), optional("expires")});
}

void begin_request(std::string& out, u64 id, const Fingerprint& key) {
  out.append(R"({"id":)").append(std::to_string(id)).append(R"(,"key":")");
  append_hex(out, key);
  out += R"(",)";
}

}  // namespace

void parse_request(std::string_view line, ServiceRequest& request) {
  if (!parse_usual_claim(line, request)) parse_request_generally(line, request);
}

void parse_request_generally(std::string_view line, ServiceRequest& request) {
  const Json object = parse_json(line);
  if (!object.is_object()) throw Error(Code::malformed, "not a JSON object");
  if (object.contains("id")) request.record.id = id_as_written(line);
  if (object.contains("op")) {
    if (object["op"] != "keys") throw Error(Code::malformed, "unknown op; the only one is \"keys\"");
    request.asks = ServiceRequest::Asks::keys;
  } else if (object.contains("message")) {
    if (std::ranges::any_of(kClaimMembers,
                            [&object](std::string_view name) { return object.contains(std::string(name)); }))
      throw Error(Code::malformed, "a raw message has no name, digest, note, serial or expiry");
    request.asks = ServiceRequest::Asks::message;
    parse_record(line, request.record);
  } else {
    take_claim(object, request);
  }
}

void append_request(std::string& out, u64 id, const Fingerprint& key, const Claim& claim) {
  begin_request(out, id, key);
  append_claim_members(out, claim);
  out += "}\n";
}

void append_request(std::string& out, u64 id, const Fingerprint& key, ByteView message) {
  begin_request(out, id, key);
  append_base64(out += R"("message":")", message);
  out += "\"}\n";
}

}  // namespace falcongpu
