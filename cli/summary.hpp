// What sign and verify tell people when they end.
#pragma once

#include "core/jobs/report.hpp"

namespace falcongpu::cli {

// These two go to standard error. Failures of one kind stand together, with one hint.
void print_failures(const Report& report);
void print_problems(const Report& report);
void print_notes(const Report& report);

// The counts, and then who signed. `noun` is what was counted, and `descriptor` where this will be shown.
std::string summary_of(const Report& report, const Tally& tally, std::string_view noun, double seconds,
                       int descriptor);

}  // namespace falcongpu::cli
