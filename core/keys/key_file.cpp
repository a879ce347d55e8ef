#include "core/keys/key_file.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/base/threads.hpp"
#include "core/files/paths.hpp"
#include "core/files/walk.hpp"

namespace falcongpu {
namespace {

using Form = StoredKey::Form;
using Bio = Handle<BIO, BIO_free>;

constexpr std::size_t kSniffedBytes = 1 << 16;
constexpr std::string_view kBegin = "-----BEGIN ";
constexpr std::string_view kEnd = "-----END ";

bool is_pem(ByteView content) {
  return text_of(content).substr(0, kSniffedBytes).find(kBegin) != std::string_view::npos;
}

bool is_raw(ByteView content) {
  return !content.empty() &&
         (degree_in_header(content.front(), kPublicKind) || degree_in_header(content.front(), kSecretKind)) &&
         !is_utf8(text_of(content).substr(0, 512));  // the headers are also a tab, a newline, Y and Z
}

StoredKey read_pem_block(ByteView block, const std::string& origin) {
  const Bio input(BIO_new_mem_buf(block.data(), static_cast<int>(block.size())));
  char* label = nullptr;
  char* headers = nullptr;
  u8* data = nullptr;
  long size = 0;
  const bool read =
      input && PEM_read_bio_ex(input.get(), &label, &headers, &data, &size, PEM_FLAG_SECURE) == 1;
  ERR_clear_error();
  if (!read) {
    throw Error(Code::pem_damaged, origin + ": the PEM text is damaged or cut short");
  }
  const auto wipe = [size](u8* bytes) { OPENSSL_secure_clear_free(bytes, static_cast<std::size_t>(size)); };
  const auto free_text = [](char* text) { OPENSSL_secure_free(text); };
  const std::unique_ptr<u8, decltype(wipe)> der(data, wipe);
  const std::array<std::unique_ptr<char, decltype(free_text)>, 2> texts = {
      {{label, free_text}, {headers, free_text}}};
  for (const auto& [name, form] : {std::pair{PEM_STRING_PUBLIC, Form::spki},
                                   {PEM_STRING_PKCS8INF, Form::pkcs8},
                                   {PEM_STRING_PKCS8, Form::encrypted_pkcs8}}) {
    if (std::string_view(label) == name) return {form, {data, data + size}, origin};
  }
  throw Error(Code::not_a_key,
              concat(origin, ": it holds PEM of type ", excerpt(label), ", not a Falcon key"));
}

// A line of dashes alone is somebody's rule between keys, unless the text breaks off in it.
bool belongs_to_a_block(std::string_view line, bool breaks_off) {
  const bool only_dashes = line.find_first_not_of('-') == std::string_view::npos;
  return line.find(kBegin) != std::string_view::npos || line.ends_with(trimmed(kBegin)) ||
         line.starts_with(kEnd) || (kBegin.starts_with(line) && (breaks_off || !only_dashes));
}

// Indentation and blank lines go first, since pasting a key into YAML or a form adds them.
StoredKeys split_pem(std::string_view text, const std::string& origin,
                     std::optional<u64>* other_text = nullptr) {
  StoredKeys keys;
  SecretBytes block;
  u64 first_line = 0;
  const auto finish_block = [&] {
    keys.push_back(read_pem_block(block, keys.empty() ? origin : concat(origin, ":", first_line)));
    block.clear();
  };
  const char ending = line_ending_in(text);
  const bool last_line_is_open = !text.ends_with(ending);
  for (u64 number = 1; !text.empty(); ++number) {
    const std::string_view line = trimmed(without_bom(take_until(text, ending)));
    if (line.starts_with(kBegin) && !block.empty()) finish_block();
    if (block.empty()) first_line = number;
    if (line.empty()) continue;
    if (block.empty() && !belongs_to_a_block(line, text.empty() && last_line_is_open)) {
      if (other_text != nullptr && !*other_text) *other_text = number;
      continue;
    }
    block.insert(block.end(), line.begin(), line.end());
    block.push_back('\n');
    if (line.starts_with(kEnd) || block.size() > kSniffedBytes) finish_block();
  }
  if (!block.empty() || keys.empty()) finish_block();
  return keys;
}

StoredKeys split_raw(ByteView content, const std::string& origin) {
  const auto secret_degree = degree_in_header(content.front(), kSecretKind);
  const Sizes sizes =
      sizes_of(secret_degree.value_or(degree_in_header(content.front(), kPublicKind).value_or(Degree{})));
  std::size_t size = secret_degree ? sizes.secret_key : sizes.public_key;
  if (content.size() % size != 0) size = content.size();  // one key, whose length is then reported
  StoredKeys keys;
  for (; !content.empty(); content = content.subspan(size)) {
    keys.push_back({secret_degree ? Form::raw_secret : Form::raw_public,
                    {content.data(), content.data() + size},
                    origin});
  }
  return keys;
}

// Some libraries hand out a key without the byte that says what it is.
void refuse_key_without_header(ByteView content, const std::string& origin) {
  for (const Degree degree : kDegrees) {
    const bool is_secret = content.size() + 1 == sizes_of(degree).secret_key;
    if ((!is_secret && content.size() + 1 != sizes_of(degree).public_key) || is_utf8(text_of(content)))
      continue;
    const auto header = static_cast<u8>((is_secret ? kSecretKind : kPublicKind) +
                                        with_degree(degree, []<int LogN>() { return LogN; }));
    if (content.front() == header) continue;  // it lacks some other byte
    throw Error(Code::key_lacks_header,
                concat(origin, " has ", content.size(), " bytes, as a raw ", algorithm_of(degree).name,
                       is_secret ? " secret" : " public", " key has without its header byte"),
                "0x" + to_hex(object_bytes(header)));
  }
}

template <class Open>
auto naming_origin(const std::string& origin, Open open) {
  try {
    return open();
  } catch (const Error& error) {
    throw Error(error.code(), concat(origin, ": ", error.what()), error.why().subject);
  }
}

template <class Key, class Open>
KeyRing<Key> open_all(const StoredKeys& stored, unsigned threads, Open open) {
  std::vector<std::optional<Key>> opened(stored.size());
  parallel_for(stored.size(), threads, [&](std::size_t i) { opened[i] = open(stored[i]); });
  KeyRing<Key> ring;
  for (std::optional<Key>& key : opened) ring.add(std::move(*key));
  return ring;
}

void append_pem_block(SecretBytes& out, const char* label, ByteView der) {
  const Bio text(BIO_new(BIO_s_secmem()));
  require_openssl(text &&
                  PEM_write_bio(text.get(), label, "", der.data(), static_cast<long>(der.size())) > 0);
  char* first = nullptr;
  const long size = BIO_get_mem_data(text.get(), &first);
  out.insert(out.end(), first, first + size);
}

}  // namespace

PublicKey StoredKey::open_public() const {
  return naming_origin(origin, [this] {
    if (is_secret())
      throw Error(Code::secret_key_given, "this is a secret key, where the public one is needed");
    return form == Form::spki ? from_spki(bytes) : PublicKey::decode(bytes);
  });
}

SecretKey StoredKey::open_secret(KeyCipher& cipher) const {
  return naming_origin(origin, [&] {
    if (!is_secret())
      throw Error(Code::public_key_given, "this is a public key, and signing takes the secret one");
    if (form == Form::raw_secret) return SecretKey::decode(bytes);
    return form == Form::pkcs8 ? from_pkcs8(bytes) : from_pkcs8(cipher.decrypt(bytes));
  });
}

StoredKeys split_keys(ByteView content, const std::string& origin) {
  if (is_pem(content)) return split_pem(text_of(content), origin);
  if (const std::optional<Form> form = form_of_der(content))
    return {{*form, {content.begin(), content.end()}, origin}};
  refuse_key_without_header(content, origin);
  if (is_raw(content)) return split_raw(content, origin);
  if (looks_like_utf16(text_of(content))) throw Error(Code::utf16, origin + ": the file is UTF-16");
  throw Error(Code::not_a_key,
              origin + (content.empty() ? " is empty, so it holds no key"
                                        : " is not a Falcon key, in PEM, in DER or as raw bytes"));
}

StoredKeys split_keys_in_variable(ByteView value, const std::string& origin) {
  SecretBytes digits(value.begin(), value.end());
  std::erase_if(digits, [](u8 byte) { return std::isspace(byte) != 0; });
  SecretBytes decoded(digits.size());
  const std::optional<std::size_t> size = decode_base64(text_of(digits), decoded);
  return split_keys(size ? ByteView(decoded).first(*size) : value,
                    size ? origin + " (decoded from base64)" : origin);
}

SecretBytes read_key_bytes(const NamedInput& input) {
  constexpr auto kLimit = static_cast<std::size_t>(std::min<u64>(kLargestKeyFile, SIZE_MAX));
  SecretBytes content;
  const bool ended = input.read_up_to(kSniffedBytes, content);
  if (!ended && (is_pem(content) || is_raw(content)) && !input.read_up_to(kLimit, content)) {
    throw Error(Code::key_file_too_large, input.name() + " is larger than 16 GiB");
  }
  return content;
}

StoredKeys read_key_file(const std::string& path) {
  const NamedInput input(path, NamedPipes::allow);
  return split_keys(read_key_bytes(input), input.name());
}

std::optional<u64> first_line_of_other_text(ByteView content) {
  std::optional<u64> number;
  if (is_pem(content)) split_pem(text_of(content), "", &number);
  return number;
}

bool is_secret_key(ByteView start) {
  try {
    const std::string_view text = text_of(start);
    const std::size_t first_key_ends =
        std::min(text.find_first_of("\r\n", text.find(kEnd)), text.find(kBegin, text.find(kBegin) + 1));
    const StoredKey key = split_keys(bytes_of(text.substr(0, first_key_ends)), "").at(0);
    KeyCipher unused({});
    if (key.form != Form::encrypted_pkcs8) std::ignore = key.open_secret(unused);
    return true;
  } catch (const Error&) {
    return false;
  }
}

bool may_hold_keys(const std::string& path) try {
  const InputFile file(path, Links::follow);
  SecretBytes start(kSniffedBytes);
  start.resize(read_some(file.descriptor(), {reinterpret_cast<char*>(start.data()), start.size()}, path));
  if (is_pem(start)) return !trimmed(without_bom(text_of(start))).starts_with('{');  // JSON may quote a key
  const auto fits = [size = file.size()](Degree degree) {
    return size % sizes_of(degree).secret_key == 0 || size % sizes_of(degree).public_key == 0;
  };
  return form_of_der(start) || (is_raw(start) && std::ranges::any_of(kDegrees, fits));
} catch (const FileError& error) {
  if (error.code() == Code::system_failed) throw;  // what a failing disk hides may be a key
  return false;
}

void read_keys(const std::string& path, KeyPart half, KeySource& into) {
  const auto wanted = [half](const StoredKey& key) {
    return key.is_secret() == (half == KeyPart::secret_key);
  };
  const auto add_file = [&](const std::string& file, bool may_lack_half) {
    StoredKeys keys = read_key_file(file);
    const bool has_half = std::ranges::any_of(keys, wanted);
    if (has_half || may_lack_half) std::erase_if(keys, std::not_fn(wanted));  // else opening them explains
    if (has_half) into.files.push_back(file);
    std::ranges::move(keys, std::back_inserter(into.keys));
  };
  if (!is_folder(path)) return add_file(path, false);

  const Folder folder = read_folder(as_prefix(path));
  if (folder.failure) throw FileError(*folder.failure);
  const std::size_t before = into.keys.size();
  for (const FolderEntry& entry : folder.entries) {
    const std::string file = folder.prefix + entry.name;
    const bool other_half =
        entry.name.ends_with(half == KeyPart::secret_key ? ".pub" : ".key");  // maybe unreadable
    if (!entry.name.starts_with('.') && !other_half && entry.type != EntryType::special && !is_folder(file))
      add_file(file, true);
  }
  if (into.keys.size() == before) {
    throw Error(Code::not_a_key, concat("the folder ", path, " holds no ",
                                        half == KeyPart::secret_key ? "secret" : "public", " key"));
  }
}

PublicKeys open_public_keys(const StoredKeys& stored, unsigned threads) {
  return open_all<PublicKey>(stored, threads, [](const StoredKey& key) { return key.open_public(); });
}

SecretKeys open_secret_keys(const StoredKeys& stored, KeyCipher& cipher, unsigned threads) {
  return open_all<SecretKey>(stored, threads,
                             [&cipher](const StoredKey& key) { return key.open_secret(cipher); });
}

void append_pem(SecretBytes& out, const PublicKey& key) {
  append_pem_block(out, PEM_STRING_PUBLIC, to_spki(key));
}

void append_pem(SecretBytes& out, const SecretKey& key, KeyCipher* cipher) {
  const SecretBytes der = to_pkcs8(key);
  if (cipher == nullptr) return append_pem_block(out, PEM_STRING_PKCS8INF, der);
  append_pem_block(out, PEM_STRING_PKCS8, cipher->encrypt(der));
}

}  // namespace falcongpu
