// The names under which outputs are written, and the sweeping up of those that a killed run left.
#pragma once

#include <string>
#include <string_view>

namespace falcongpu {

inline constexpr std::string_view kTemporaryPrefix = ".falcongpu-tmp-";

bool is_temporary(std::string_view path);

// Names this machine's mount of the folder. A lock shows that a temporary file is live, but many network
// file systems show it only within one such domain.
std::string lock_domain_of(const std::string& folder);

// From the thread and the time, so on a coarse clock it may be taken.
std::string new_temporary_name(std::string_view lock_domain);

// Deletes a temporary file unless a live run may own it.
void remove_if_abandoned(const std::string& path);
void remove_abandoned_in(const std::string& folder);

}  // namespace falcongpu
