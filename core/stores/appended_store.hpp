// A firmware image with its padded raw signature behind it, in one file.
#pragma once

#include "core/stores/store.hpp"

namespace falcongpu {

bool ends_in_signature(const InputFile& file);

std::unique_ptr<StoreReader> read_appended_signatures(const PublicKeys& keys);

// For a run of one file, which is copied to `path`.
std::unique_ptr<StoreWriter> write_appended_signature(const std::string& path, const PublicKey& key,
                                                      const WriteOptions& options, Aftermath& aftermath);

}  // namespace falcongpu
