// Unix stream sockets, by their paths.
#pragma once

#include <sys/un.h>

#include "core/files/descriptor.hpp"

namespace falcongpu {

// Throws if the path is too long for one.
sockaddr_un unix_address(const std::string& path);

// One that never blocks.
Descriptor new_unix_socket();

// Returns errno's value, or 0. EAGAIN means that a server is there, but has too many waiting.
int try_to_connect(const Descriptor& socket, const std::string& path);

}  // namespace falcongpu
