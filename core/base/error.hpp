// Failures that stop a job or an item. A rejected signature is a result, not one of these.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace falcongpu {

// The message names the place and the cause; the hint gives the way out.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, const std::string& hint = {})
      : std::runtime_error(message), hint_(hint) {}

  [[nodiscard]] std::string hint() const { return hint_.what(); }

 private:
  std::runtime_error hint_;  // copies without throwing
};

// A failure that concerns one file, so the others can go on.
class FileError : public Error {
 public:
  FileError(const std::string& message, const std::string& hint, int code = 0)
      : Error(message, hint), code_(code) {}

  // "cannot ACTION PATH: " and the system's words for errno `code`.
  static FileError from_errno(std::string_view action, std::string_view path, int code);

  // Whether the cause is that nothing is at the path.
  [[nodiscard]] bool absent() const;

 private:
  int code_;
};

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
