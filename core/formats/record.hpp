// The requests and answers of records. See falcongpu(5), RECORDS.
#pragma once

#include <optional>

#include "core/keys/key.hpp"

namespace falcongpu {

inline constexpr std::size_t kLongestRecord = 16 << 20;

struct Record {
  std::string_view id = "null";  // JSON text, borrowed from the line
  std::optional<Fingerprint> key;
  std::optional<Bytes> public_key;
  std::optional<Bytes> message;
  std::optional<Bytes> signature;

  bool operator==(const Record&) const = default;
};

// Throws an Error that gives the cause, having filled in the id if there is one.
void parse_record(std::string_view line, Record& record);
// The same without the fast path, which is tested against this.
void parse_record_generally(std::string_view line, Record& record);

}  // namespace falcongpu
