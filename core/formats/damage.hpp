// Whether a sidecar or bundle whose lines do not all parse is only damaged, so that signing may replace it.
#pragma once

#include "core/formats/line.hpp"

namespace falcongpu {

// A tally of the lines that do not parse.
class Damage {
 public:
  void add(std::string_view line, const Error& error);
  void add(const Damage& other);

  [[nodiscard]] u64 lines() const { return lines_; }
  // Reading gives up then.
  [[nodiscard]] bool is_too_much() const { return lines_ >= kMostLines; }
  // Whether the other lines cannot be taken for all that the file says.
  [[nodiscard]] bool may_hide_lines() const { return may_hide_lines_; }
  // Whether replacing the file could lose more than broken signatures and a little junk.
  [[nodiscard]] bool needs_force(u64 good_lines) const;

 private:
  static constexpr u64 kMostLines = 100;

  u64 lines_ = 0;
  u64 other_text_ = 0;  // among those lines
  bool may_hide_lines_ = false;
  bool may_hold_signature_ = false;
};

}  // namespace falcongpu
