// Requests on their way from a client to the signers, and the answers on their way back.
#pragma once

#include "core/service/signing_log.hpp"

namespace falcongpu {

struct Exchange;

// One connection. Any thread may call these.
class Client {
 public:
  virtual ~Client() = default;

  [[nodiscard]] virtual Peer peer() const = 0;
  // Then nothing more is signed for it.
  [[nodiscard]] virtual bool is_gone() const = 0;
  virtual void take_answers(std::shared_ptr<Exchange> exchange) = 0;
};

// Some whole lines from one client.
struct Exchange {
  std::shared_ptr<Client> client;  // until it is answered
  std::string requests;
  std::size_t lines = 0;
  std::string answers = {};
  // Where the list of keys goes in the answers. It is not copied, since a short request could ask for
  // megabytes.
  std::vector<std::size_t> places_for_keys = {};
};

using Exchanges = std::vector<std::shared_ptr<Exchange>>;

}  // namespace falcongpu
