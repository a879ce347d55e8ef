// One client's socket. It reads only while little of the client's is under way, and never waits for it.
#pragma once

#include <asio/io_context.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/strand.hpp>
#include <deque>

#include "core/service/service.hpp"

namespace falcongpu::cli {

using Strand = asio::strand<asio::io_context::executor_type>;
using Socket = asio::basic_stream_socket<asio::local::stream_protocol, Strand>;

// Any thread may call the public functions. All else runs on the socket's strand.
class Connection final : public Client, public std::enable_shared_from_this<Connection> {
 public:
  using Clock = std::chrono::steady_clock;

  Connection(Socket socket, Peer peer, Service& service);

  void start();
  // What the client has sent so far is still answered.
  void stop_reading();
  void drop();
  // How long it has kept the server waiting, for its next line or to read its answers.
  [[nodiscard]] Clock::duration idle_for() const;

  [[nodiscard]] Peer peer() const override { return peer_; }
  [[nodiscard]] bool is_gone() const override { return is_gone_; }
  void take_answers(std::shared_ptr<Exchange> exchange) override;

 private:
  struct Turn {
    std::shared_ptr<Exchange> exchange;
    bool is_answered = false;
  };

  template <class Step>
  void on_strand(Step step);
  void go_on();
  void read();
  void take_bytes(std::string_view bytes);
  void submit(std::string requests);
  void write();
  void close();

  Socket socket_;
  const Strand strand_;
  const Peer peer_;
  Service& service_;
  std::vector<char> buffer_;
  std::string unfinished_line_;
  bool is_skipping_line_ = false;  // one that is too long, and has had its answer
  std::deque<Turn> turns_;         // from the request's arrival until its answer is written
  std::size_t lines_under_way_ = 0;
  std::size_t bytes_under_way_ = 0;
  bool is_reading_ = false;
  bool is_writing_ = false;
  bool has_sent_all_ = false;
  std::atomic<bool> is_gone_{false};
  std::atomic<bool> waits_for_server_{false};
  std::atomic<Clock::time_point> last_progress_{Clock::now()};
};

}  // namespace falcongpu::cli
