#include "core/service/unix_socket.hpp"

#include <sys/socket.h>

#include <cerrno>

#include "core/base/error.hpp"

namespace falcongpu {

sockaddr_un unix_address(const std::string& path) {
  sockaddr_un address = {.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path)
    throw Error(Code::socket_path_too_long, concat("the socket's path ", path, " is longer than ",
                                                   sizeof address.sun_path - 1, " bytes"));
  path.copy(address.sun_path, path.size());
  return address;
}

Descriptor new_unix_socket() {
  Descriptor made(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!made.is_open()) throw FileError::from_errno("make", "a socket", errno);
  return made;
}

int try_to_connect(const Descriptor& socket, const std::string& path) {
  const sockaddr_un address = unix_address(path);
  return connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ? 0 : errno;
}

}  // namespace falcongpu
