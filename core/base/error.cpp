#include "core/base/error.hpp"

#include <cerrno>
#include <system_error>

namespace falcongpu {
namespace {

const char* hint_for(int code) {
  switch (code) {
    case ENOENT:
    case ENOTDIR:
      return "check the path";
    case EACCES:
    case EPERM:
      return "check the permissions of the file and its folders";
    case ENOSPC:
    case EDQUOT:
      return "free some space and run the command again";
    case EROFS:
      return "write to another file system, with --bundle for signatures";
    case EISDIR:
      return "move the folder away or choose another name";
    case ENAMETOOLONG:
      return "shorten the name, or sign it with --bundle";
    case EMFILE:
    case ENFILE:
      return "raise the limit on open files (ulimit -n) or lower --threads";
    default:
      return "mend the cause and run the command again";
  }
}

}  // namespace

FileError FileError::from_errno(std::string_view action, std::string_view path, int code) {
  return {concat("cannot ", action, " ", path, ": ", std::generic_category().message(code)), hint_for(code),
          code};
}

bool FileError::absent() const { return code_ == ENOENT || code_ == ENOTDIR; }

}  // namespace falcongpu
