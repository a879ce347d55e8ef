// Bare Falcon signatures of files' own bytes, each beside its file.
#pragma once

#include "core/entries/worklist.hpp"
#include "core/stores/store.hpp"

namespace falcongpu {

// `given` is read in place of the one beside each file.
std::unique_ptr<StoreReader> read_raw_signatures(const PublicKeys& keys,
                                                 const std::optional<std::string>& given);
std::unique_ptr<StoreWriter> write_raw_signatures(const Worklist& files, const PublicKey& key,
                                                  const WriteOptions& options, Aftermath& aftermath);

// A raw signature does not say whose it is, so this asks for a check under each key of its algorithm.
void try_each_key(const PublicKeys& keys, std::string_view place, Lookup& found);
void warn_of_hex_text(const Entry& entry, const Draft& draft, Aftermath& aftermath);

}  // namespace falcongpu
