#include "core/trust/findings.hpp"

#include "core/files/paths.hpp"
#include "core/files/temporary.hpp"
#include "core/formats/sidecar.hpp"

namespace falcongpu {

Finding bad_signature(Verdict verdict, std::string_view place) {
  const bool decodes = verdict == Verdict::invalid;
  return {decodes ? Status::invalid : Status::malformed,
          {Code::forged, concat("the signature in ", place,
                                decodes                       ? " does not verify"
                                : place.ends_with(kRawEnding) ? " is not a Falcon signature"
                                                              : " is not a signature for this key")}};
}

Finding no_signature_beside(const Entry& entry, std::string_view ending) {
  Code code = ending == kRawEnding ? Code::no_raw_signature : Code::not_signed;
  if (entry.origin == Origin::operand)
    code = ending == kRawEnding ? Code::operand_lacks_raw : Code::operand_not_signed;
  if (entry.name().ends_with(ending)) code = Code::lone_signature;
  if (entry.origin == Origin::operand && without_signature_ending(entry.name())) code = Code::signature_named;
  if (is_temporary(entry.path)) code = Code::left_by_killed_run;
  return {Status::not_signed,
          {code, concat("there is no ", last_component(entry.path), ending, " beside it")}};
}

Finding not_a_signature(std::string_view given, std::string_view ending) {
  return {Status::malformed,
          {Code::not_a_signature, concat(given, " holds no falcongpu signature"), std::string(ending)}};
}

Finding signed_but_absent() {
  return {Status::missing, {Code::signed_but_absent, "it is signed, but there is no such file"}};
}

Finding signed_by_others(const Fingerprint& key, const PublicKeys& given) {
  const std::string ours =
      given.size() == 1 ? "the key given is " : concat("the ", given.size(), " keys given include ");
  return {Status::untrusted,
          {Code::untrusted, concat("it is signed only by other keys, such as ", to_hex(key), "; ", ours,
                                   to_hex(given[0].fingerprint()))}};
}

Finding not_new() { return {Status::changed, {Code::not_new, "it is not as this key signed it"}}; }

Finding shifted_name(std::string_view signed_name) {
  return {Status::renamed, {Code::shifted_name, concat("it is already signed as ", signed_name)}};
}

Finding in_the_way(std::string_view what) {
  return {Status::error, {Code::in_the_way, concat("signing would replace something else: ", what)}};
}

}  // namespace falcongpu
