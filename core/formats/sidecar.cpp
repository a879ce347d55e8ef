#include "core/formats/sidecar.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/base/threads.hpp"
#include "core/falcon/signature_codec.hpp"

namespace falcongpu {

std::optional<std::string_view> without_signature_ending(std::string_view path) {
  for (const std::string_view ending : {kSidecarEnding, kRawEnding}) {
    if (path.size() > ending.size() && path.ends_with(ending))
      return path.substr(0, path.size() - ending.size());
  }
  return std::nullopt;
}

bool Sidecar::holds_seal() const {
  return std::ranges::any_of(entries, [](const Entry& entry) { return entry.line.kind == Kind::seal; });
}

std::string Sidecar::text_of(const Entry& entry) const {
  return line_to_keep(std::string_view(text).substr(entry.offset, entry.size));
}

Sidecar parse_sidecar(std::string text, std::string_view path) {
  constexpr int kMostFaults = 100;
  Sidecar sidecar;
  LineCutter cutter(text);
  int faults = 0;
  for (auto line = cutter.next(); line && faults < kMostFaults; line = cutter.next()) {
    try {
      sidecar.entries.push_back(
          {parse_line(*line), static_cast<std::size_t>(line->data() - text.data()), line->size()});
    } catch (const Error& error) {
      if (faults++ == 0) sidecar.fault = concat(path, ":", cutter.number(), ": ", error.what());
      sidecar.foreign |= dynamic_cast<const UnknownFormat*>(&error) != nullptr;
    }
  }
  if (faults == 0 && sidecar.entries.empty()) sidecar.fault = concat(path, " is empty");
  // A sidecar cut short anywhere still starts as ours do.
  const std::string_view start = R"({"format":"falcongpu/)";
  const bool once_ours =
      start.starts_with(trimmed(text)) || text.find(start.substr(start.rfind('"'))) != std::string_view::npos;
  sidecar.foreign |= !once_ours || faults == kMostFaults || sidecar.holds_seal();
  sidecar.text = std::move(text);
  return sidecar;
}

std::optional<Sidecar> read_sidecar(const std::string& path, Sighting seen, Opener* opener) {
  const std::optional<InputFile> file = InputFile::open_if_present(path, seen, opener);
  if (!file) return std::nullopt;
  if (file->size() > kLargestSidecar) return Sidecar{{}, concat(path, " is larger than 16 MiB"), true};
  return parse_sidecar(file->read_at(0, kLargestSidecar), path);
}

bool parses_as_signature(const std::string& path) try {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  if (path.ends_with(kRawEnding))
    return degree_of_signature(read_raw_signature(path, Sighting::regular_file).value_or(Bytes()))
        .has_value();
  if (static_cast<u64>(status.st_size) > kLargestSidecar) return parses_as_bundle(path);
  const std::optional<Sidecar> sidecar = read_sidecar(path, Sighting::regular_file);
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

std::optional<Degree> degree_of_signature(ByteView signature) {
  const auto degree = signature.empty() ? std::nullopt : degree_in_header(signature.front(), kSignatureKind);
  if (!degree || signature.size() > sizes_of(*degree).longest_signature) return std::nullopt;
  const auto size = static_cast<u32>(signature.size());
  std::vector<u64> words(falcon::signature_words(size));
  std::ranges::copy(signature, reinterpret_cast<u8*>(words.data()) + falcon::kSignatureLead);
  const bool decodes = with_degree(*degree, [&]<int LogN>() {
    return falcon::decode_signature<LogN>(words.data(), size, [](int, i32) {});
  });
  return decodes ? degree : std::nullopt;
}

std::optional<Bytes> read_raw_signature(const std::string& path, Sighting seen) {
  const std::optional<InputFile> file = InputFile::open_if_present(path, seen);
  if (!file) return std::nullopt;
  const std::string bytes = file->read_at(0, sizes_of(Degree::falcon1024).longest_signature + 1);
  return Bytes(bytes.begin(), bytes.end());
}

}  // namespace falcongpu
