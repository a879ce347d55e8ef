// The one way in which files are verified: look up, read, check the signatures, and decide.
#pragma once

#include "core/entries/worklist.hpp"
#include "core/jobs/job.hpp"

namespace falcongpu {

struct Verification {
  const StoreReader& store;
  const Policy& policy;
  const PublicKeys* keys = nullptr;            // null if the store's signatures have all been checked already
  std::optional<std::string_view> known = {};  // stands in for reading the file, where there is just one
  bool reads_ahead = true;                     // a raw signature's file cannot be read before its nonce
  Keep keep = Keep::no;                        // the digests, for another pass
  std::string* signed_name = nullptr;  // receives the name that was signed, where there is just one file
};

// Fills in the outcomes of the report's entries. One that the store need not name stays pending if it does
// not.
void verify_entries(Worklist& files, const Verification& verification, Job& job);

}  // namespace falcongpu
