// The findings that several jobs share, so that each is worded once.
#pragma once

#include "core/jobs/content.hpp"

namespace falcongpu {

// What a verifier is told to expect beyond the content.
struct Expectations {
  std::optional<std::string> note;
  std::optional<std::string> name;
  bool any_name = false;

  [[nodiscard]] bool accepts_name(std::string_view signed_name, const FileItem& file) const;
};

// Holds a claim whose signature is good against the file.
Finding judge(const Claim& claim, const Content& content, const FileItem& file, const Expectations& expected);

Finding bad_signature(Verdict verdict, std::string_view place);
Finding signed_but_absent();
Finding signed_by_others(const Fingerprint& key);
// For `sign`, where an existing line has the same name but for leading folders.
Finding shifted_name(std::string_view signed_name);
// For `sign`, where something else lies in a signature's place.
Finding in_the_way(std::string_view what);

// For a file with no signature beside it: `unsigned`, unless the file is absent too.
void conclude_without_signature(FileItem& file, std::string_view ending, ContentReader& reader);
// Fails the file; where it is absent though its signature is there, as `missing`.
void fail_signed_file(FileItem& file, const FileError& error);

}  // namespace falcongpu
