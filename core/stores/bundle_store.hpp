// One sealed file of lines for the whole set.
#pragma once

#include "core/entries/worklist.hpp"
#include "core/stores/old_bundle.hpp"

namespace falcongpu {

// One key's lines, which have passed the seal rules.
class BundleReader final : public StoreReader {
 public:
  // `name` stands in for the entries' own.
  BundleReader(const KeyLines& lines, const std::optional<std::string>& name) : lines_(lines), name_(name) {}

  // Of the names that a loosely named file could have, the longest. Null if there is none.
  [[nodiscard]] const BundleLine* line_for(std::size_t index, const Entry& entry) const;
  void look_up(std::size_t index, const Entry& entry, Opener& opener, Lookup& found) const override;

 private:
  const KeyLines& lines_;
  const std::optional<std::string>& name_;
};

struct BundleOptions {
  std::string path;
  std::string seal_name;
  std::unique_ptr<HeldBundle> held;
  std::vector<HashKind> hashes;  // one for each key; its seal has the plain form
  std::size_t lines_under_way;   // the most that the back end may hold
};

std::unique_ptr<StoreWriter> write_bundle(Worklist& files, const PublicKeys& keys, BundleOptions bundle,
                                          const WriteOptions& options, Aftermath& aftermath,
                                          const Context& context);

}  // namespace falcongpu
