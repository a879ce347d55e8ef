// What every function of the C interface does around its work.
#pragma once

#include <cfenv>

#include "core/api/falcongpu.h"
#include "core/api/gate.hpp"

namespace falcongpu::api {

// A failure that only the C interface knows.
class Refusal : public Error {
 public:
  Refusal(falcongpu_status_t its_status, const std::string& detail)
      : Error(Code::usage, detail), status(its_status) {}
  falcongpu_status_t status;
};

falcongpu_status_t status_for(Code code);
// Leaves the message for falcongpu_last_error(), and returns the status.
falcongpu_status_t tell(falcongpu_status_t status, std::string_view message) noexcept;
// In a catch block: the same for the exception.
falcongpu_status_t tell_of_exception() noexcept;
void tell_of_backend(std::string_view name);

// The caller's thread as the mathematics needs it: another rounding mode would bias the sampler, and
// cancelling a thread would unwind it through C.
class OwnThreadSettings {
 public:
  OwnThreadSettings();
  OwnThreadSettings(const OwnThreadSettings&) = delete;
  OwnThreadSettings& operator=(const OwnThreadSettings&) = delete;
  ~OwnThreadSettings();

 private:
  std::fenv_t floating_point_{};
  int cancel_state_ = 0;
};

// `work` returns a status, or nothing if it succeeds unless it throws.
template <class Work>
falcongpu_status_t call(Work work) noexcept {
  const OwnThreadSettings settings;
  try {
    const Pass pass;
    const StopScope scope(process_stop());
    if constexpr (std::is_void_v<decltype(work())>) {
      work();
      return FALCONGPU_OK;
    } else {
      return work();
    }
  } catch (...) {
    return tell_of_exception();
  }
}

void require_argument(bool holds, std::string_view otherwise);

template <class T>
T& argument(T* pointer, std::string_view name) {
  if (pointer == nullptr) throw Error(Code::usage, concat(name, " is null"));
  return *pointer;
}

// Cleared at once, so that no failure leaves something in it that looks like a result.
template <class T>
T& output(T* pointer, std::string_view name) {
  return argument(pointer, name) = T{};
}

template <class T>
std::span<T> array_argument(T* first, std::size_t count, std::string_view name) {
  if (count > PTRDIFF_MAX / sizeof(T)) throw Error(Code::usage, concat(name, " is larger than any memory"));
  return {count == 0 ? first : &argument(first, name), count};
}

inline ByteView bytes_argument(const void* first, std::size_t size, std::string_view name) {
  return array_argument(static_cast<const u8*>(first), size, name);
}

inline std::string_view text_argument(const char* text, std::string_view name) {
  return &argument(text, name);
}

// "-" is a file's name here.
std::string path_argument(const char* path);

// Stores the size, and throws if there is not room for so many.
void require_room(std::size_t needed, std::size_t room, std::size_t* size);
void copy_out(ByteView bytes, void* to, std::size_t room, std::size_t* size);

}  // namespace falcongpu::api
