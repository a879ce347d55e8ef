// Which options go together. One that would have no effect is refused, so that nobody relies on it.
#pragma once

#include "cli/options.hpp"

namespace falcongpu::cli {

struct LayoutFlags {
  bool sidecars = false;
  bool raw = false;
  bool appended = false;

  [[nodiscard]] Beside choose(const Layout& layout) const;
};

// What is wrong, if anything is.
using Conflict = std::optional<std::string>;
Conflict conflict_in(const PasswordOptions& password);
Conflict conflict_in(const KeyPasswordOptions& options);
Conflict conflict_in(const SignOptions& options, LayoutFlags layout);
Conflict conflict_in(const VerifyOptions& options, LayoutFlags layout);
Conflict conflict_in(const ServeOptions& options);
Conflict conflict_in(const InspectOptions& options);
Conflict conflict_in(const BenchOptions& options);

}  // namespace falcongpu::cli
