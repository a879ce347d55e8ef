// Failures that stop a job or an item. A rejected signature is a result, not one of these.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "core/base/code.hpp"

namespace falcongpu {

struct Explanation {
  Code code = Code::none;
  std::string detail;        // the place and the cause, for people
  std::string subject = {};  // a name or a number that the way out may need
};

class Error : public std::runtime_error {
 public:
  Error(Code code, const std::string& detail, const std::string& subject = {});

  [[nodiscard]] Code code() const { return code_; }
  [[nodiscard]] Explanation why() const { return {code_, what(), subject_.what()}; }

 private:
  Code code_;
  std::runtime_error subject_;  // copies without throwing
};

// A failure that concerns one file, so the others can go on.
class FileError : public Error {
 public:
  using Error::Error;

  // "cannot ACTION PATH: " and the system's words for errno `number`.
  static FileError from_errno(std::string_view action, std::string_view path, int number);

  [[nodiscard]] bool absent() const { return code() == Code::absent; }
};

// A whole job cannot go on, because something that it builds on is not to be trusted.
class Rejection : public Error {
 public:
  using Error::Error;
};

// In a catch block: the exception as a message.
Explanation explain_current_exception();

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  const auto append = [&text]<class Part>(const Part& part) {
    if constexpr (std::is_integral_v<Part> && !std::is_same_v<Part, char>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

}  // namespace falcongpu
