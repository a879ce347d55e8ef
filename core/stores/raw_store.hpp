// Bare Falcon signatures of files' own bytes, each beside its file.
#pragma once

#include "core/entries/worklist.hpp"
#include "core/stores/store.hpp"

namespace falcongpu {

std::unique_ptr<StoreReader> read_raw_signatures(const PublicKeys& keys);
std::unique_ptr<StoreWriter> write_raw_signatures(const Worklist& files, const PublicKey& key,
                                                  const WriteOptions& options, Aftermath& aftermath);

}  // namespace falcongpu
