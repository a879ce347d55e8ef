// The findings that several stores share, so that each is worded once.
#pragma once

#include "core/entries/entry.hpp"
#include "core/falcon/results.hpp"

namespace falcongpu {

Finding bad_signature(Verdict verdict, std::string_view place);
Finding no_signature_beside(const Entry& entry, std::string_view ending);
// For a file that was given in place of the one with that ending.
Finding not_a_signature(std::string_view given, std::string_view ending);
Finding signed_but_absent();
Finding signed_by_others(const Fingerprint& key, const PublicKeys& given);
// In signing, where an existing line has the same name but for leading folders.
Finding shifted_name(std::string_view signed_name);
// In signing that may only add, where the content is not what the key signed.
Finding not_new();
// In signing, where something else lies in a signature's place.
Finding in_the_way(std::string_view what);

}  // namespace falcongpu
