// What signing gives up, or leaves uncovered. The same may happen to every file, so each kind is told once,
// with a count.
#pragma once

#include "core/base/context.hpp"
#include "core/formats/terms.hpp"

namespace falcongpu {

// Any thread may use one.
class Losses {
 public:
  void add(Code code, std::string what, std::string_view place);
  // A note, a serial or an expiry that is gone, and a serial that has gone down.
  void compare(std::string_view old_note, const Validity& old, const Terms& terms, std::string_view place);

  void warn(Warnings& warnings) const;

 private:
  struct Loss {
    Code code;
    u64 count;
    std::string first_place;
  };

  std::mutex mutex_;
  std::map<std::string, Loss> all_;
};

}  // namespace falcongpu
