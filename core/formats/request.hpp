// What clients ask of the signing service. See falcongpu-serve(1), PROTOCOL.
#pragma once

#include "core/formats/line.hpp"
#include "core/formats/record.hpp"

namespace falcongpu {

struct ServiceRequest {
  enum class Asks : u8 { keys, claim, message };

  Record record;  // the id, the key and any message
  Asks asks = Asks::claim;
  Claim claim = {};  // its format is still to be chosen, by the key
  std::unique_ptr<std::array<std::string, 2>> text =
      {};  // its name and note, where the line spells them otherwise

  bool operator==(const ServiceRequest& other) const {
    return record == other.record && asks == other.asks && claim == other.claim;
  }
};

// It borrows from the line. Throws an Error that gives the cause, having filled in the id if there is one.
void parse_request(std::string_view line, ServiceRequest& request);
// The same without the fast path, which is tested against this.
void parse_request_generally(std::string_view line, ServiceRequest& request);

// Each with its newline.
void append_request(std::string& out, u64 id, const Fingerprint& key, const Claim& claim);
void append_request(std::string& out, u64 id, const Fingerprint& key, ByteView message);

}  // namespace falcongpu
