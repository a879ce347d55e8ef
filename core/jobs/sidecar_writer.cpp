#include "core/jobs/sidecar_writer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "core/files/paths.hpp"
#include "core/jobs/findings.hpp"

namespace falcongpu {

std::optional<Sidecar> SidecarWriter::read_old(const std::string& path, Sighting seen, Opener* opener) const {
  try {
    return read_sidecar(path, seen, opener);
  } catch (const FileError& error) {
    if (!request_.force || faccessat(AT_FDCWD, path.c_str(), R_OK, AT_EACCESS) == 0) throw;
    return Sidecar{{}, error.what()};
  }
}

std::optional<Finding> SidecarWriter::objection_to(const Sidecar& old, const FileItem& file) const {
  if (request_.force) return std::nullopt;
  if (old.foreign)
    return in_the_way(old.fault.empty() ? concat(file.path, kSidecarEnding, " is a bundle") : old.fault);
  for (const Sidecar::Entry& entry : old.entries) {
    if (differ_by_leading_folders(entry.line.name, file.name())) return shifted_name(entry.line.name);
  }
  return std::nullopt;
}

HashSet SidecarWriter::hashes_of_others(const Sidecar& old) const {
  HashSet hashes;
  for (const Sidecar::Entry& entry : old.entries) {
    if (!keys_.find(entry.line.key)) hashes.add(entry.line.digest.kind);
  }
  return hashes;
}

SidecarWriter::Merged SidecarWriter::merge(const FileItem& file, const Content& content,
                                           std::span<const std::string> lines, const Sidecar& old) const {
  Merged merged;
  std::size_t old_size = 0;
  bool all_stay = old.fault.empty();
  for (const Sidecar::Entry& entry : old.entries) {
    const Line& line = entry.line;
    const std::string kept = old.text_of(entry);
    old_size += kept.size();
    if (const std::optional<KeyIndex> key = keys_.find(line.key)) {
      all_stay &= lines[*key] == kept;
    } else if (line.name == file.name() && content.is(line.kind, line.digest)) {
      merged.text += kept;
    } else {
      all_stay = false;
      merged.warnings.push_back({concat(file.name(), ": dropped the line of key ", to_hex(line.key),
                                        ", as it no longer describes the file"),
                                 "sign with that key again if its users still need the file"});
    }
  }
  for (const std::string& line : lines) merged.text += line;
  if (merged.text.size() > kLargestSidecar) {
    throw FileError(concat(file.path, kSidecarEnding, " would be larger than 16 MiB"),
                    "use fewer keys or a shorter note, or sign with --bundle alone");
  }
  merged.is_as_before = all_stay && merged.text.size() == old_size;
  if (!old.fault.empty()) merged.warnings.push_back({concat("replaced a damaged sidecar: ", old.fault)});
  return merged;
}

void SidecarWriter::write(const FileItem& file, const Content& content, std::span<const std::string> lines,
                          const std::optional<Sidecar>& old) const {
  constexpr int kMostTries = 100;
  const std::string path = concat(file.path, kSidecarEnding);
  if (old) {
    // To a bundle, a link in a sidecar's place is a file like any other.
    const bool must_not_stay = has_bundle(request_.selection.layout) && std::filesystem::is_symlink(path);
    if (!must_not_stay && merge(file, content, lines, *old).is_as_before) return files_.keep(path);
  } else {
    std::error_code reported_below;
    if (request_.selection.trust_digests)
      std::filesystem::create_directories(folder_of(path), reported_below);
    if (files_.create(path, merge(file, content, lines, {}).text)) return;
  }
  for (int tries = 0; tries < kMostTries; ++tries) {
    if (replace(file, content, lines)) return;
  }
  throw FileError(concat(path, " keeps being replaced by another program"),
                  "sign again once that has finished");
}

// Another signer may have written the sidecar since it was read, so it is read again under the lock.
bool SidecarWriter::replace(const FileItem& file, Content content, std::span<const std::string> lines) const {
  const std::string path = concat(file.path, kSidecarEnding);
  const ReplacementLock lock(path);
  const Sidecar now = read_old(path).value_or(Sidecar{});
  if (const std::optional<Finding> objection = objection_to(now, file))
    throw FileError(objection->why.detail, objection->why.hint);
  for (const HashKind kind : kHashKinds) {
    if (hashes_of_others(now).has(kind) && !content.digest(kind) && !request_.selection.trust_digests)
      content.set(ContentReader(job_.progress).read(file, HashSet(kind)).digest(kind).value());
  }
  Merged merged = merge(file, content, lines, now);
  if (!files_.replace(path, merged.text, lock)) return false;
  for (Explanation& warning : merged.warnings) job_.report.warn(std::move(warning));
  return true;
}

}  // namespace falcongpu
