#include "tests/fuzz/targets.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "core/cpu/cpu_backend.hpp"
#include "core/device/falcongpu_verify.h"
#include "core/files/output.hpp"
#include "core/formats/names.hpp"
#include "core/formats/request.hpp"
#include "core/formats/sidecar.hpp"
#include "core/keys/key_der.hpp"
#include "core/keys/key_file.hpp"
#include "core/lists/clear_signed.hpp"
#include "core/lists/decompress.hpp"
#include "core/sources/listed_files.hpp"
#include "core/stores/bundle_index.hpp"

namespace falcongpu::fuzz {
namespace {

using Seeds = std::vector<std::string>;

void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

std::string fixture(const std::string& name) { return read_manifest_bytes("tests/fixtures/" + name); }

const PublicKeys& trusted() {
  static const PublicKeys keys = open_public_keys(
      split_keys(bytes_of(fixture("keys/a.pub") + fixture("keys/b.pub") + fixture("format-2/e.pub")), ""), 1);
  return keys;
}

bool opens(const StoredKey& stored) {
  KeyCipher cipher([] { return SecretBytes{'t', 'e', 's', 't'}; });
  if (!stored.is_secret()) {
    const auto key = accepted([&] { return stored.open_public(); });
    require(!key || from_spki(to_spki(*key)).fingerprint() == key->fingerprint(),
            "a public key survives storing");
    return key.has_value();
  }
  const auto key = accepted([&] { return stored.open_secret(cipher); });
  require(!key || from_pkcs8(to_pkcs8(*key)).encode() == key->encode(), "a secret key survives storing");
  require(!key || stored.form != StoredKey::Form::raw_secret || key->encode() == stored.bytes,
          "a raw key has one encoding");
  return key.has_value();
}

// Bare DER too, so that mutations need not get through base64.
bool keys(std::string_view input) {
  using Form = StoredKey::Form;
  StoredKeys stored = accepted([&] { return split_keys(bytes_of(input), ""); }).value_or(StoredKeys());
  for (const Form form : {Form::spki, Form::pkcs8, Form::encrypted_pkcs8})
    stored.push_back({form, {input.begin(), input.end()}, ""});
  return std::ranges::count_if(stored, opens) != 0;
}

Seeds key_seeds() {
  Seeds seeds = {fixture("keys/a.key"), fixture("keys/b.pub"), fixture("format-1/bouncycastle-layout.key")};
  for (const std::string& pem : Seeds(seeds))
    seeds.emplace_back(text_of(split_keys(bytes_of(pem), "").at(0).bytes));
  seeds.emplace_back(text_of(from_pkcs8(bytes_of(seeds.at(3))).encode()));
  seeds.emplace_back(text_of(trusted()[0].encoded()));
  seeds.insert(seeds.end(), {fixture("format-2/e.key"), fixture("first-oids/falcon-512.pub")});
  return seeds;
}

const std::string& raw_message() {
  static const std::string message = fixture("format-1/raw-a/app.hex");
  return message;
}

Verdict verdict_of_small_verifier(Degree degree, ByteView signature) {
  const ByteView key = trusted()[static_cast<KeyIndex>(degree)].encoded();
  falcongpu_verifier verifier;
  falcongpu_verify_init(&verifier, key.data(), key.size(), signature.data(), signature.size());
  falcongpu_verify_update(&verifier, raw_message().data(), raw_message().size());
  return std::array{Verdict::valid, Verdict::invalid, Verdict::malformed}.at(
      falcongpu_verify_finish(&verifier));
}

// Two copies reach vector lanes, where the processor has them. Two more bring the key along.
Verdict verdict_on(Verifier& verifier, Degree degree, ByteView signature) {
  std::set<Verdict> verdicts;
  VerifyQueue queue(verifier, [&verdicts](Ticket, Verdict verdict) { verdicts.insert(verdict); });
  const auto key = static_cast<KeyIndex>(degree);
  for (Ticket copy = 0; copy < 2; ++copy) {
    queue.add(key, bytes_of(raw_message()), signature, copy);
    queue.add_with_key(trusted()[key].encoded(), bytes_of(raw_message()), signature, copy);
  }
  queue.flush();
  require(verdicts.size() == 1, "lanes agree");
  return *verdicts.begin();
}

Seeds signature_seeds() {
  return {fixture("format-1/raw-a/app.hex.falcon"), fixture("format-1/raw-b/app.hex.falcon")};
}

std::string_view unpadded(std::string_view signature) {
  return signature.substr(0, signature.find_last_not_of('\0') + 1);
}

bool signatures(std::string_view input) {
  static const std::array backends = {make_scalar_backend(), make_cpu_backend()};
  static Verifier scalar(*backends[0], trusted(), {1, 4});
  static Verifier vector(*backends[1], trusted(), {1, 4});
  const Algorithm* const algorithm = algorithm_of_signature(bytes_of(input));
  for (const Degree tried : kDegrees) {
    const bool fits = algorithm == &algorithm_of(tried);
    const Verdict verdict = verdict_on(scalar, tried, bytes_of(input));
    require(verdict == verdict_on(vector, tried, bytes_of(input)), "scalar and vector code agree");
    require(verdict == verdict_of_small_verifier(tried, bytes_of(input)), "the verifier for devices agrees");
    require((verdict != Verdict::malformed) == fits, "only what does not decode is malformed");
    static const Seeds genuine = signature_seeds();
    const bool is_genuine = unpadded(input) == unpadded(genuine.at(static_cast<std::size_t>(tried)));
    require((verdict == Verdict::valid) == (fits && is_genuine),
            "the genuine signature is valid, and no other");
  }
  if (algorithm == nullptr) return false;
  with_degree(algorithm->degree, [&]<int LogN>() {
    const auto size = static_cast<u32>(input.size());
    std::vector<u64> words(falcon::signature_words(size));
    char* const bytes = reinterpret_cast<char*>(words.data()) + falcon::kSignatureLead;
    input.copy(bytes, size);
    std::array<u16, falcon::Params<LogN>::kN> s2{};
    falcon::decode_signature<LogN>(words.data(), size,
                                   [&s2](int j, i32 value) { s2.at(j) = static_cast<u16>(value); });
    std::fill(words.begin() + falcon::kBodyWord, words.end(), 0);
    require(falcon::encode_signature<LogN>(s2.data(), size, words.data()) != 0 &&
                std::string_view(bytes, size) == input,
            "a signature has one encoding");
  });
  return true;
}

bool same(const Line& a, const Line& b) {
  return a.claim() == b.claim() && a.key == b.key && a.algorithm == b.algorithm && a.signature == b.signature;
}

bool lines(std::string_view input) {
  const auto fast = accepted([&] { return parse_line(input); });
  const auto general = accepted([&] { return parse_line_generally(input); });
  require(fast.has_value() == general.has_value() && (!fast || same(*fast, *general)), "both parsers agree");
  const Sidecar sidecar = parse_sidecar(std::string(input), "");
  for (const Sidecar::Entry& entry : sidecar.entries) {
    const Line& line = entry.line;
    require(!fault_in_name(line.name), "a name stays within the root");
    require(same(parse_line(trimmed(sidecar.text_of(entry))), line), "a kept line says the same");
    if (*line.algorithm == kUnknownAlgorithm) continue;
    const PublicKey& key = trusted()[line.algorithm->is_falcon() ? 0 : 2];
    const Line rewritten = parse_line(trimmed(format_line(key, line.claim(), line.signature)));
    require(rewritten.claim() == line.claim(), "a claim survives writing");
  }
  return !sidecar.entries.empty();
}

Seeds line_seeds() {
  const std::string sidecar = fixture("format-1/tree/VERSION.fsig");
  const std::string with_terms = fixture("format-2/with-terms/VERSION.fsig");
  return {sidecar, sidecar.substr(0, sidecar.find('\n')), with_terms.substr(0, with_terms.find('\n')),
          with_terms.substr(with_terms.rfind('{'))};
}

// What the trusted keys vouch for, where their lines count.
std::set<std::vector<Bytes>> vouched_for(std::string_view bundle) {
  static const std::unique_ptr<Backend> backend = make_cpu_backend();
  static Verifier verifier(*backend, trusted(), {1, 16});
  Session session(1);
  const LineChecker checker = {session, verifier};
  const Descriptor file(memfd_create("bundle", 0));
  write_all(file.get(), bundle, "");
  lseek(file.get(), 0, SEEK_SET);
  Progress progress;
  Warnings warnings;
  const BundleIndex index(NamedInput(concat("/dev/fd/", file.get()), NamedPipes::refuse),
                          {1, progress, warnings}, &checker);
  std::set<std::vector<Bytes>> sets;
  for (const KeyLines& lines : index.keys()) {
    if (!index.fault().empty() || !lines.ours || !lines.fault.empty()) continue;
    std::vector<Bytes> statements;
    for (const BundleLine* line : lines.in_order)
      statements.push_back(statement_of(line->key, line->claim()));
    sets.insert(statements);
  }
  return sets;
}

Seeds bundle_seeds() { return {fixture("format-1/bundle.fsig"), fixture("format-2/terms.fsig")}; }

bool bundles(std::string_view input) {
  static const auto genuine = [] {
    auto all = vouched_for(bundle_seeds().front());
    all.merge(vouched_for(bundle_seeds().back()));
    return all;
  }();
  const auto claimed = vouched_for(input);
  require(std::ranges::includes(genuine, claimed), "only the set that was signed is vouched for");
  return !claimed.empty();
}

bool is_sound(const std::optional<Manifest>& manifest) {
  if (!manifest) return false;
  for (const ManifestEntry& entry : manifest->entries)
    require(!fault_in_name(entry.name) && (!entry.literal_name || !fault_in_name(*entry.literal_name)),
            "a name stays within the root");
  require(std::ranges::is_sorted(manifest->entries, {}, &ManifestEntry::name), "entries are sorted");
  return true;
}

bool manifests(std::string_view input) {
  is_sound(accepted([&] { return parse_manifest(input, "manifest-sha256.txt"); }));
  return is_sound(accepted([&] { return parse_manifest(input, ""); }));
}

// Those of repositories, whether they are detected or another list leads to them.
bool indexes(std::string_view input) {
  bool is_one = manifests(input);
  for (const ListKind kind : {ListKind::rpm_primary, ListKind::oci}) {
    const auto index = accepted([&] { return parse_index(input, "", kind); });
    if (!is_sound(index)) continue;
    is_one = true;
    for (const ManifestEntry& entry : index.value().entries) {
      require(entry.listed && entry.listed->digest, "each file has a digest");
      require(kind != ListKind::oci || entry.name.ends_with(to_hex(entry.listed->digest.value().bytes())),
              "a blob is named by its digest");
    }
  }
  const std::optional<std::string> text = text_of_clear_signed(input);
  require(!text || text->find('\r') != std::string::npos || trimmed(*text).starts_with("\xef") ||
              clear_signs(input, *text),
          "a message holds its own text");
  return is_one;
}

Seeds index_seeds() {
  const std::string digest(64, 'a');
  const std::string checksum = concat(R"(<checksum type="sha256">)", digest, "</checksum>");
  const std::string blob = concat(R"({"digest":"sha256:)", digest, R"(","size":1})");
  return {concat(R"(<?xml version="1.0"?><repomd><data type="primary">)", checksum,
                 R"(<location href="repodata/a&amp;b.xml"/><size>1</size></data></repomd>)"),
          concat("<metadata><package>", checksum,
                 R"(<size package="1"/><location href="a/..b"/></package></metadata>)"),
          concat(R"({"info":{},"packages.conda":{"a.conda":{"size":1,"sha256":")", digest, R"("}}})"),
          concat(R"({"schemaVersion":2,"manifests":[)", blob, "]}"),
          concat(R"({"config":)", blob, R"(,"layers":[)", blob, "]}"),
          concat(kClearSignedStart, "\nHash: SHA256\n\nAcquire-By-Hash: yes\nSHA256:\n ", digest,
                 " 1 Packages\n-----BEGIN PGP SIGNATURE-----\n\nAA==\n-----END PGP SIGNATURE-----\n")};
}

bool compressions(std::string_view input) {
  std::size_t size = 0;
  return accepted([&] {
           manifest::for_each_piece(input, manifest::Builder(""), [&size](std::string_view piece) {
             require(size % manifest::kPieceOfList == 0, "only the last piece is short");
             return (size += piece.size()) < 4 * manifest::kPieceOfList;
           });
           return true;
         })
      .has_value();
}

Seeds compression_seeds() {
  Seeds seeds;
  for (const char* ending : {"gz", "xz", "lzma", "bz2", "zst"})
    seeds.push_back(fixture(concat("compressed/SUMS.", ending)));
  return seeds;
}

Seeds manifest_seeds() {
  const std::string digest(64, 'a');
  return {concat(digest, "  ./a/b\n\\", digest, " *c\\nd\n"),
          concat("SHA256 (a/b) = ", digest, "\r\n"),
          concat("sha256=", digest, "  data/50%25%0a.txt\n"),
          concat(R"([{"name":"a","lfs":{"oid":")", digest, R"("}},{"name":"b","type":"dir"}])"),
          "a/..b\nc\\..d\n",
          concat(R"({"files":[{"path":"a/b","size":1,"digest":"sha256:)", digest, R"("}]})"),
          concat(R"({"a/b":")", digest, R"("})"),
          concat("Package: a\nFilename: pool/a.deb\nSize: 1\nSHA256: ", digest, "\n"),
          concat("Suite: a\nSHA256:\n ", digest, " 1 main/Packages\n")};
}

bool records(std::string_view input) {
  const auto parsed_by = [input](void (*parse)(std::string_view, Record&)) {
    return accepted([&] {
      Record record;
      parse(input, record);
      return record;
    });
  };
  const std::optional<Record> record = parsed_by(parse_record);
  require(record == parsed_by(parse_record_generally), "both parsers agree");
  return record.has_value();
}

Seeds record_seeds() {
  return {
      R"({"id":12,"message":"aGk=","sig":"AAAA"})",
      concat(R"({"id": "a", "key": ")", std::string(64, 'a'), R"(", "public_key": "CQ==", "message": ""})"),
      R"({"message":"aGk=","id":{"a":[1e3,"\"}"]}})"};
}

bool requests(std::string_view input) {
  const auto parsed_by = [](void (*parse)(std::string_view, ServiceRequest&), std::string_view line) {
    return accepted([&] {
      ServiceRequest request;
      parse(line, request);
      return request;
    });
  };
  const std::optional<ServiceRequest> request = parsed_by(parse_request, input);
  require(request == parsed_by(parse_request_generally, input), "both parsers agree");
  if (!request || request->asks != ServiceRequest::Asks::claim) return request.has_value();
  Claim claim = request->claim;
  std::string again;
  append_request(again, 0, {}, claim);
  require(parsed_by(parse_request, trimmed(again)).value().claim == claim, "a request survives writing");
  claim.format = format_for(trusted()[0].algorithm(), claim.digest.kind, claim.validity);
  require(parse_line(trimmed(format_line(trusted()[0], claim, {}))).claim() == claim,
          "what is asked for makes a line");
  return true;
}

Seeds request_seeds() {
  const std::string digest(64, 'a');
  return {
      R"({"id":1,"op":"keys"})", R"({"id":"a","message":"aGk="})",
      concat(R"({"id":2,"key":")", digest, R"(","kind":"seal","name":"1/1","hash":"sha256","digest":")",
             digest, R"(","note":"n","serial":10,"expires":"2027-03-01T00:00:00Z"})"),
      concat(R"({"id": 3, "name_base64": "/w==", "hash": "fsverity-sha256", "digest": ")", digest, R"("})")};
}

// What a verifier keeps for itself, and the times that users type.
bool trust(std::string_view input) {
  const auto revoked = accepted([&] { return parse_revoked(input, ""); });
  for (const Fingerprint& key : revoked.value_or(std::set<Fingerprint>()))
    require(lower_case(input).find(to_hex(key)) != std::string::npos, "a revoked key is in its list");
  const auto serials = accepted([&] { return parse_serials(input, ""); });
  require(!serials || parse_serials(format_serials(*serials), "") == *serials, "serials survive writing");
  const std::optional<Time> time =
      Time::parse(input) ? Time::parse(input) : Time::from_rfc_2822(std::string(input));
  require(!time || Time::parse(time->text()) == time, "a time survives writing");
  return (revoked && !revoked->empty()) || serials || time || parse_span(input);
}

Seeds trust_seeds() {
  return {concat("# lost\n", std::string(64, 'a'), " # in June\r\n"), fixture("format-2/serials.json"),
          "2027-03-01T12:00:00.5+01:00", "Sat, 06 Mar 2027 08:00:00 UTC", "30d"};
}

}  // namespace

const std::map<std::string, Target>& targets() {
  static const std::map<std::string, Target> all = {{"keys", {keys, key_seeds}},
                                                    {"signatures", {signatures, signature_seeds}},
                                                    {"lines", {lines, line_seeds}},
                                                    {"bundles", {bundles, bundle_seeds}},
                                                    {"manifests", {manifests, manifest_seeds}},
                                                    {"indexes", {indexes, index_seeds}},
                                                    {"compressions", {compressions, compression_seeds}},
                                                    {"requests", {requests, request_seeds}},
                                                    {"records", {records, record_seeds}},
                                                    {"trust", {trust, trust_seeds}}};
  return all;
}

}  // namespace falcongpu::fuzz
