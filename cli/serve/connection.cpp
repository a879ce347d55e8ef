#include "cli/serve/connection.hpp"

#include <algorithm>
#include <asio/post.hpp>
#include <asio/write.hpp>

namespace falcongpu::cli {
namespace {

constexpr std::size_t kSocketReadBytes = 64 << 10;
constexpr std::size_t kMostLinesUnderWay = 2048;
constexpr std::size_t kMostBytesUnderWay = 1 << 20;

}  // namespace

Connection::Connection(Socket socket, Peer peer, Service& service)
    : socket_(std::move(socket)),
      strand_(socket_.get_executor()),
      peer_(peer),
      service_(service),
      buffer_(kSocketReadBytes) {}

template <class Step>
void Connection::on_strand(Step step) {
  asio::post(strand_, [self = shared_from_this(), its_step = std::move(step)] {
    its_step();
    self->go_on();
  });
}

void Connection::start() {
  on_strand([] {});
}

void Connection::stop_reading() {
  on_strand([this] {
    std::error_code already_closed;
    socket_.shutdown(Socket::shutdown_receive, already_closed);
  });
}

void Connection::drop() {
  is_gone_ = true;
  on_strand([this] { close(); });
}

void Connection::take_answers(std::shared_ptr<Exchange> exchange) {
  on_strand([this, answered = std::move(exchange)] {
    const auto turn = std::ranges::find(turns_, answered, &Turn::exchange);
    if (turn != turns_.end()) turn->is_answered = true;
  });
}

Connection::Clock::duration Connection::idle_for() const {
  return waits_for_server_ ? Clock::duration() : Clock::now() - last_progress_.load();
}

void Connection::go_on() {
  if (is_gone_) return;
  if (has_sent_all_ && turns_.empty()) return close();
  if (!is_writing_ && !turns_.empty() && turns_.front().is_answered) write();
  if (!is_reading_ && !has_sent_all_ && lines_under_way_ < kMostLinesUnderWay &&
      bytes_under_way_ < kMostBytesUnderWay)
    read();
  waits_for_server_ = !turns_.empty() && !is_writing_;
}

void Connection::read() {
  is_reading_ = true;
  socket_.async_read_some(asio::buffer(buffer_),
                          [this, self = shared_from_this()](std::error_code error, std::size_t size) {
                            is_reading_ = false;
                            if (is_gone_ || (error && error != asio::error::eof)) return close();
                            has_sent_all_ = size == 0;
                            take_bytes(has_sent_all_ ? "\n" : std::string_view(buffer_.data(), size));
                            go_on();
                          });
}

void Connection::take_bytes(std::string_view bytes) {
  if (is_skipping_line_) {
    is_skipping_line_ = bytes.find('\n') == std::string_view::npos;
    take_until(bytes, '\n');
  }
  if (const std::size_t whole = bytes.rfind('\n') + 1; whole != 0) {
    submit(std::move(unfinished_line_.append(bytes.substr(0, whole))));
    unfinished_line_ = bytes.substr(whole);
  } else if (unfinished_line_.append(bytes).size() > service_.longest_line()) {
    submit(std::exchange(unfinished_line_, {}));
    is_skipping_line_ = true;
  }
}

void Connection::submit(std::string requests) {
  if (requests.size() <= service_.longest_line() && trimmed(requests).empty()) return;
  const auto lines =
      static_cast<std::size_t>(std::max<std::ptrdiff_t>(std::ranges::count(requests, '\n'), 1));
  lines_under_way_ += lines;
  bytes_under_way_ += requests.size();
  turns_.push_back({std::make_shared<Exchange>(Exchange{shared_from_this(), std::move(requests), lines})});
  service_.submit(turns_.back().exchange);
}

// One exchange at a time, so that each answer that the client reads makes room for more requests.
void Connection::write() {
  is_writing_ = true;
  last_progress_ = Clock::now();
  const Exchange& exchange = *turns_.front().exchange;
  std::vector<asio::const_buffer> pieces;
  std::size_t done = 0;
  for (const std::size_t place : exchange.places_for_keys) {
    pieces.emplace_back(&exchange.answers[done], place - done);
    pieces.push_back(asio::buffer(service_.list_of_keys()));
    done = place;
  }
  pieces.emplace_back(&exchange.answers[done], exchange.answers.size() - done);
  const auto all_at_once = [](std::error_code error, std::size_t /*written*/) {
    return error ? 0 : SIZE_MAX / 2;
  };
  asio::async_write(socket_, pieces, all_at_once,
                    [this, self = shared_from_this()](std::error_code error, std::size_t) {
                      is_writing_ = false;
                      if (error || is_gone_) return close();
                      lines_under_way_ -= turns_.front().exchange->lines;
                      bytes_under_way_ -= turns_.front().exchange->requests.size();
                      turns_.pop_front();
                      last_progress_ = Clock::now();
                      go_on();
                    });
}

// A write that is under way still needs its answers, and comes here again when it ends.
void Connection::close() {
  is_gone_ = true;
  std::error_code already_closed;
  socket_.close(already_closed);
  if (!is_writing_) turns_.clear();
}

}  // namespace falcongpu::cli
