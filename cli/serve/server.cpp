#include "cli/serve/server.hpp"

#include <sys/socket.h>

#include <asio/post.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>
#include <csignal>
#include <thread>

#include "cli/serve/connection.hpp"
#include "cli/serve/listener.hpp"

namespace falcongpu::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostConnections = 512;
constexpr std::size_t kMostOfOneProcess = 256;
constexpr auto kIdleWhenFull = 10s;  // a connection that has been so long may have to make room
constexpr auto kIdleWhenStopping = 3s;
constexpr auto kLongestStop = 60s;

Peer peer_of(Socket& socket) {
  ucred credentials = {.pid = 0, .uid = static_cast<uid_t>(-1)};
  socklen_t size = sizeof credentials;
  getsockopt(socket.native_handle(), SOL_SOCKET, SO_PEERCRED, &credentials, &size);
  return {credentials.uid, credentials.pid};
}

// All but run() happens on one strand.
class Server {
 public:
  Server(Service& service, const ServeOptions& options) : service_(service), listener_(options) {
    acceptor_.assign(asio::local::stream_protocol(), listener_.release());
  }

  [[nodiscard]] const std::string& socket_name() const { return listener_.name(); }

  void run(unsigned threads) {
    asio::post(strand_, [this] {
      accept();
      wait_for_signal();
    });
    const auto on_fault = [this] { asio::post(strand_, [this] { stop(); }); };
    const auto end_all = [](Server* server) {
      server->loop_.stop();
      server->service_.close();
    };
    std::atomic<bool> all_have_started{
        false};  // the first thread comes last, and not at all if another could not start
    run_team(
        threads + service_.workers(),
        [&](unsigned thread) {
          const std::unique_ptr<Server, decltype(end_all)> at_end(this, end_all);
          if (thread == 0) all_have_started = true;
          for (; !all_have_started; std::this_thread::sleep_for(1ms)) checkpoint();
          thread < threads ? static_cast<void>(loop_.run()) : service_.work(thread - threads, on_fault);
        },
        Turnout::all);
  }

 private:
  // A connection counts until its last request has left the service, even if its client is gone.
  std::vector<std::shared_ptr<Connection>> connections() {
    std::erase_if(connections_, [](const std::weak_ptr<Connection>& each) { return each.expired(); });
    std::vector<std::shared_ptr<Connection>> all;
    for (const std::weak_ptr<Connection>& each : connections_) {
      if (std::shared_ptr<Connection> connection = each.lock()) all.push_back(std::move(connection));
    }
    return all;
  }

  void accept() {
    acceptor_.async_accept(asio::make_strand(loop_), [this](std::error_code error, Socket socket) {
      if (!error) admit(std::move(socket));
      if (stopping_since_) return;
      if (!error) return accept();
      timer_.expires_after(100ms);  // as when there are no descriptors left
      timer_.async_wait([this](std::error_code /*cancelled*/) {
        if (!stopping_since_) accept();
      });
    });
  }

  // Null if there is room, or room has been made.
  const char* why_refuse(const Peer& peer) {
    const std::vector<std::shared_ptr<Connection>> all = connections();
    const auto is_its = [&peer](const auto& each) {
      return each->peer().pid == peer.pid && each->peer().uid == peer.uid;
    };
    if (stopping_since_) return "the server is stopping";
    if (static_cast<std::size_t>(std::ranges::count_if(all, is_its)) >= kMostOfOneProcess)
      return "this process has too many connections";
    if (all.size() < kMostConnections) return nullptr;
    const auto idleness = [](const auto& each) {
      return each->is_gone() ? Connection::Clock::duration() : each->idle_for();
    };
    const std::shared_ptr<Connection> idlest = std::ranges::max(all, {}, idleness);
    if (idleness(idlest) < kIdleWhenFull) return "the server has too many connections; try again later";
    idlest->drop();
    return nullptr;
  }

  void admit(Socket socket) {
    const Peer peer = peer_of(socket);
    if (const char* const why = why_refuse(peer)) {
      const std::string answer = concat(R"({"id":null,"status":"refused","detail":")", why, "\"}\n");
      send(socket.native_handle(), answer.data(), answer.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      return;
    }
    const auto connection = std::make_shared<Connection>(std::move(socket), peer, service_);
    connections_.push_back(connection);
    connection->start();
  }

  void wait_for_signal() {
    signals_.async_wait([this](std::error_code error, int number) {
      if (error) return;
      number == SIGHUP ? service_.reopen_log() : stop();
      wait_for_signal();
    });
  }

  void stop() {
    if (stopping_since_) return;
    stopping_since_ = Connection::Clock::now();
    listener_.withdraw();
    acceptor_.close();
    for (const std::shared_ptr<Connection>& connection : connections()) connection->stop_reading();
    wait_for_last_answers();
  }

  void wait_for_last_answers() {
    const std::vector<std::shared_ptr<Connection>> left = connections();
    if (left.empty()) return loop_.stop();
    const Connection::Clock::duration waited = Connection::Clock::now() - stopping_since_.value();
    for (const std::shared_ptr<Connection>& connection : left) {
      if (std::min(waited, connection->idle_for()) > kIdleWhenStopping || waited > kLongestStop)
        connection->drop();
    }
    timer_.expires_after(10ms);
    timer_.async_wait([this](std::error_code /*cancelled*/) { wait_for_last_answers(); });
  }

  Service& service_;
  asio::io_context loop_;
  Strand strand_ = asio::make_strand(loop_);
  asio::signal_set signals_{strand_, SIGTERM, SIGINT, SIGHUP};  // before anyone can see the socket
  Listener listener_;
  asio::local::stream_protocol::acceptor acceptor_{strand_};
  asio::steady_timer timer_{strand_};
  std::vector<std::weak_ptr<Connection>> connections_;
  std::optional<Connection::Clock::time_point> stopping_since_;
};

}  // namespace

void serve_until_stopped(Service& service, const ServeOptions& options,
                         const std::function<void(const std::string& socket)>& on_ready) {
  {
    Server server(service, options);
    on_ready(server.socket_name());
    server.run(std::clamp(options.run.engine.threads / 4, 1U, 8U));
  }
  for (const int number : {SIGTERM, SIGINT, SIGHUP})
    std::signal(number, SIG_IGN);  // the keys are still to be wiped
  service.throw_any_fault();
}

}  // namespace falcongpu::cli
