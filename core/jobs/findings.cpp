#include "core/jobs/findings.hpp"

#include "core/base/text.hpp"
#include "core/files/paths.hpp"
#include "core/formats/names.hpp"
#include "core/formats/sidecar.hpp"

namespace falcongpu {
namespace {

constexpr const char* kDistrust = "do not trust it; fetch it again from its source";

Finding changed(const Claim& claim, const Content& content) {
  if (claim.kind == content.kind) {
    return {Status::changed,
            {claim.kind == Kind::link ? "the link's target is not the one that was signed"
                                      : "its content is not what was signed",
             kDistrust}};
  }
  return {
      Status::changed,
      {concat("it was signed as a ", name_of(claim.kind), ", but was read as a ", name_of(content.kind)),
       claim.kind == Kind::link ? "a link is checked by verifying its folder; one that is named is followed"
                                : kDistrust}};
}

}  // namespace

bool Expectations::accepts_name(std::string_view signed_name, const FileItem& file) const {
  if (any_name) return true;
  if (name) return signed_name == *name;
  return signed_name == file.name() ||
         (file.name_is_loose && is_suffix_of(signed_name, absolute_path(file.path)));
}

Finding judge(const Claim& claim, const Content& content, const FileItem& file,
              const Expectations& expected) {
  if (!content.is(claim.kind, claim.digest)) return changed(claim, content);
  if (!expected.accepts_name(claim.name, file)) {
    const std::string hint = file.source == Source::operand
                                 ? concat("if that is the file you want, add --name ", shell_word(claim.name))
                             : differ_by_leading_folders(claim.name, file.name())
                                 ? "give --root with the folder that was signed"
                                 : "restore its name, or sign again if the move is meant";
    return {Status::renamed, {concat("it was signed as ", claim.name), hint}};
  }
  if (expected.note && claim.note != *expected.note) {
    return {Status::wrong_note,
            {concat("it was signed with the note \"", claim.note, "\""),
             "it may be from another release; check --note"}};
  }
  return compare_with_list(content, file).value_or(Finding{Status::valid});
}

Finding bad_signature(Verdict verdict, std::string_view place) {
  if (verdict == Verdict::invalid)
    return {Status::invalid, {concat("the signature in ", place, " does not verify"), kDistrust}};
  return {Status::malformed,
          {concat("the signature in ", place, " is not a Falcon signature for this key"), kDistrust}};
}

Finding signed_but_absent() {
  return {Status::missing,
          {"it is signed, but there is no such file", "restore it, or sign again if it is meant to be gone"}};
}

Finding signed_by_others(const Fingerprint& key) {
  return {Status::untrusted,
          {concat("it is signed only by other keys, such as ", to_hex(key)),
           "give that key to -p if you trust it"}};
}

Finding shifted_name(std::string_view signed_name) {
  return {Status::renamed,
          {concat("it is already signed as ", signed_name),
           "give --root with the folder that was signed, or sign it under the new name with --force"}};
}

Finding in_the_way(std::string_view what) {
  return {
      Status::error,
      {concat("signing would replace something else: ", what), "move that away, or replace it with --force"}};
}

void conclude_without_signature(FileItem& file, std::string_view ending, ContentReader& reader) {
  record(reader.read(file, HashSet(HashKind::sha256)), HashKind::sha256, file);
  const char* hint =
      ending == kRawEnding
          ? "sign it with --raw, or pass over it with --exclude"
          : "sign it, or pass over it with --exclude; a bundle needs --bundle, and raw signatures --raw";
  if (file.source == Source::operand && without_signature_ending(file.name()))
    hint = "name the signed file, not its signature";
  if (is_temporary(file.path)) hint = "a killed run left it; signing again removes it";
  file.conclude(
      {Status::not_signed, {concat("there is no ", last_component(file.path), ending, " beside it"), hint}});
}

void fail_signed_file(FileItem& file, const FileError& error) {
  error.absent() ? file.conclude(signed_but_absent()) : file.fail(error);
}

}  // namespace falcongpu
