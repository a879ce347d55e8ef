#include "core/stores/signature_files.hpp"

#include "core/base/threads.hpp"

namespace falcongpu {

std::optional<Sidecar> read_sidecar(const std::string& path, KnownType seen, Opener* opener) {
  const std::optional<InputFile> file = InputFile::open_if_present(path, seen, opener);
  if (!file) return std::nullopt;
  if (file->size() > kLargestSidecar) return Sidecar{{}, concat(path, " is larger than 16 MiB"), true};
  return parse_sidecar(file->read_at(0, kLargestSidecar), path);
}

GivenSignature::GivenSignature(const std::string& path) : name(name_of_input(path)) {
  if (!NamedInput(path, NamedPipes::refuse).read_up_to(kLargestSidecar, bytes))
    throw Error(Code::damaged_signature, concat(name, " is larger than 16 MiB"));
}

bool parses_as_signature(const std::string& path) try {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  if (path.ends_with(kRawEnding))
    return algorithm_of_signature(read_raw_signature(path, KnownType::regular_file).value_or(Bytes())) !=
           nullptr;
  if (static_cast<u64>(status.st_size) > kLargestSidecar) return parses_as_bundle(path);
  const std::optional<Sidecar> sidecar = read_sidecar(path, KnownType::regular_file);
  return sidecar && sidecar->fault.empty();
} catch (const FileError&) {
  return false;
}

bool parses_as_bundle(const std::string& path) {
  const InputFile file(path, Links::follow);
  for (u64 offset = 0;;) {
    checkpoint();
    std::string text = file.read_at(offset, 2 * kLongestLine);
    const bool is_last = text.size() < 2 * kLongestLine;
    if (!is_last) text.resize(text.rfind(concat(line_ending_in(text), '{')) + 1);  // 0 if there is none
    offset += text.size();
    const Sidecar lines = parse_sidecar(std::move(text), path);
    if (!lines.fault.empty()) return false;
    if (is_last) return lines.entries.back().line.kind == Kind::seal;
  }
}

std::optional<Bytes> read_raw_signature(const std::string& path, KnownType seen) {
  const std::optional<InputFile> file = InputFile::open_if_present(path, seen);
  if (!file) return std::nullopt;
  const std::string bytes = file->read_at(0, kLongestSignature + 1);
  return Bytes(bytes.begin(), bytes.end());
}

}  // namespace falcongpu
