// An owner for what OpenSSL allocates.
#pragma once

#include <memory>

#include "core/base/error.hpp"

namespace falcongpu {

template <auto Free>
struct FreeWith {
  template <class T>
  void operator()(T* object) const {
    Free(object);
  }
};

template <class T, auto Free>
using Handle = std::unique_ptr<T, FreeWith<Free>>;

// For calls that fail only when memory or OpenSSL's set-up does.
inline void require_openssl(bool succeeded) {
  if (!succeeded) throw Error(Code::openssl_failed, "OpenSSL failed while handling a key");
}

// The DER that an i2d function gives.
template <class Container, class T, class Encode>
Container to_der(const T* object, Encode encode) {
  const int size = encode(object, nullptr);
  require_openssl(size > 0);
  Container der(static_cast<std::size_t>(size));
  unsigned char* cursor = der.data();
  require_openssl(encode(object, &cursor) == size);
  return der;
}

// What a d2i function makes of all of `der`; null if it fails or leaves bytes over.
template <class Owner, class View, class Decode>
Owner from_der(View der, Decode decode) {
  const unsigned char* cursor = der.data();
  Owner object(decode(nullptr, &cursor, static_cast<long>(der.size())));
  if (cursor != der.data() + der.size()) object.reset();
  return object;
}

}  // namespace falcongpu
