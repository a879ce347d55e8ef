// The way out of each error, in the command line's words.
#pragma once

#include "core/base/error.hpp"

namespace falcongpu::cli {

// Empty if there is none.
std::string hint_for(const Explanation& why);

// One of the command line's own, which brings its hint along.
inline Error usage_error(const std::string& detail, const std::string& hint) {
  return {Code::usage, detail, hint};
}

}  // namespace falcongpu::cli
