#include "core/base/error.hpp"

#include <cerrno>
#include <system_error>

namespace falcongpu {
namespace {

Code code_for(int number) {
  switch (number) {
    case ENOENT:
    case ENOTDIR:
      return Code::absent;
    case EACCES:
    case EPERM:
      return Code::no_permission;
    case ENOSPC:
    case EDQUOT:
      return Code::no_space;
    case EROFS:
      return Code::read_only;
    case EISDIR:
      return Code::folder_in_the_way;
    case ENAMETOOLONG:
      return Code::name_too_long;
    case EMFILE:
    case ENFILE:
      return Code::too_many_open_files;
    default:
      return Code::system_failed;
  }
}

// what() would end at the first.
std::string with_nuls_shown(std::string_view text) {
  std::string shown;
  for (const char letter : text) letter == '\0' ? shown += "\\x00" : shown += letter;
  return shown;
}

}  // namespace

Error::Error(Code code, const std::string& detail, const std::string& subject)
    : std::runtime_error(with_nuls_shown(detail)), code_(code), subject_(subject) {}

Explanation explain_current_exception() {
  try {
    throw;
  } catch (const Error& error) {
    return error.why();
  } catch (const std::bad_alloc&) {
    return {Code::out_of_memory, "out of memory"};
  } catch (const std::exception& error) {
    return {Code::none, error.what()};
  }
}

FileError FileError::from_errno(std::string_view action, std::string_view path, int number) {
  return {code_for(number),
          concat("cannot ", action, " ", path, ": ", std::generic_category().message(number))};
}

}  // namespace falcongpu
