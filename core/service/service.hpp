// The signing service without its sockets: requests in, signatures out, in batches across all the clients.
#pragma once

#include "core/engine/engine.hpp"
#include "core/service/exchange_queue.hpp"

namespace falcongpu {

struct ServiceOptions {
  bool allows_raw = false;
  std::optional<std::string> log = {};
  std::optional<KeyMode> key_mode = {};
  // Told when the log stops working, and again, with nothing, when it works again. Any thread may call it.
  std::function<void(const std::optional<Explanation>&)> on_log_trouble = [](const auto&) {};
};

class Service {
 public:
  // Starts the GPU if the engine may use one, and loads the keys there and on the CPU.
  Service(const SecretKeys& keys, Engine& engine, ServiceOptions options);

  [[nodiscard]] std::size_t longest_line() const {
    return options_.allows_raw ? kLongestRecord : kLongestLine;
  }
  // What goes in each of an exchange's places for keys.
  [[nodiscard]] std::string_view list_of_keys() const { return list_of_keys_; }
  [[nodiscard]] u64 signatures() const { return signatures_; }

  // Each of so many threads must call work(), which returns after close().
  [[nodiscard]] unsigned workers() const { return engine_.threads() + 1; }
  // The first fault, such as a failed check, goes to on_fault. Every answer is then an error.
  void work(unsigned worker, const std::function<void()>& on_fault);
  void submit(std::shared_ptr<Exchange> exchange) { queue_.push(std::move(exchange)); }
  void close() { queue_.close(); }
  void throw_any_fault() const;

  void reopen_log();

 private:
  class Batch;

  void note_fault();
  // What went wrong, if anything did.
  std::optional<std::string> log(std::string_view lines);

  const SecretKeys& keys_;
  Engine& engine_;
  ServiceOptions options_;
  std::optional<SigningLog> log_;
  std::string list_of_keys_;
  Signer on_cpu_;
  std::optional<Signer> on_gpu_;
  ExchangeQueue queue_;
  std::atomic<u64> signatures_{0};
  std::atomic<bool> log_is_failing_{false};
  std::atomic<bool> has_fault_{false};
  std::exception_ptr fault_;
};

}  // namespace falcongpu
