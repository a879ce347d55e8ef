// A file of signature lines beside each file. Other keys' lines stay in it while they describe the file.
#pragma once

#include "core/entries/worklist.hpp"
#include "core/stores/store.hpp"

namespace falcongpu {

// `given` is read in place of the one beside each file.
std::unique_ptr<StoreReader> read_sidecars(const PublicKeys& keys, const std::optional<std::string>& given);
std::unique_ptr<StoreWriter> write_sidecars(const Worklist& files, const PublicKeys& keys,
                                            const Layout& layout, const WriteOptions& options,
                                            Aftermath& aftermath, const Context& context);

}  // namespace falcongpu
