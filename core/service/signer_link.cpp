#include "core/service/signer_link.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cerrno>
#include <nlohmann/json.hpp>
#include <system_error>

#include "core/service/unix_socket.hpp"

namespace falcongpu {
namespace {

constexpr double kSignersPatience = 120;  // seconds

}  // namespace

SignerLink::SignerLink(std::string path) : path_(std::move(path)), socket_(new_unix_socket()) {
  int number = 0;
  for (const Stopwatch waited;
       (number = try_to_connect(socket_, path_)) == EAGAIN && waited.seconds() < kSignersPatience;) {
    checkpoint();
    poll(nullptr, 0, 50);
  }
  if (struct stat status{}; number != 0 && stat(path_.c_str(), &status) == 0 && !S_ISSOCK(status.st_mode))
    throw failure(Code::no_signer, "cannot be reached: it is not a socket");
  if (number != 0)
    throw failure(number == EACCES ? Code::signer_forbidden : Code::no_signer,
                  "cannot be reached: " + std::generic_category().message(number));
}

void SignerLink::wait_for(short event, const Stopwatch& waited) const {
  pollfd waiting = {socket_.get(), event, 0};
  do {
    checkpoint();
    if (waited.seconds() > kSignersPatience)
      throw failure(Code::signer_gone, "has not answered for two minutes");
  } while (poll(&waiting, 1, 50) <= 0);
}

// If the server has hung up, what it said first tells why, so that is left to receive().
void SignerLink::send(std::string_view bytes) const {
  while (!bytes.empty()) {
    wait_for(POLLOUT, {});
    const ssize_t sent = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) return;
    bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(sent, 0)));
  }
}

std::string SignerLink::receive(std::size_t lines) {
  constexpr std::size_t kStep = 128 << 10;
  constexpr std::size_t kLongestExchange = 64 << 20;
  const Stopwatch waited;
  std::size_t end = 0;
  for (std::size_t searched = 0; lines != 0;) {
    if (const std::size_t found = received_.find('\n', searched); found != std::string::npos) {
      searched = end = found + 1;
      --lines;
      continue;
    }
    if ((searched = received_.size()) > kLongestExchange)
      throw failure(Code::signer_faulty, "sent far too much");
    wait_for(POLLIN, waited);
    received_.resize(searched + kStep);
    const ssize_t count = recv(socket_.get(), &received_[searched], kStep, 0);
    const bool has_ended = count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
    received_.resize(searched + static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    if (has_ended) throw failure(Code::signer_gone, "has gone away, or closed the connection");
  }
  std::string answers = std::exchange(received_, received_.substr(end));
  answers.resize(end);
  return answers;
}

std::string SignerLink::exchange(std::string_view requests, std::size_t count) {
  u64 turn = 0;
  {
    const std::lock_guard lock(sending_);
    turn = turns_given_++;
    send(requests);
  }
  std::unique_lock lock(receiving_);
  wait_until(next_turn_, lock, [&] { return turns_over_ == turn; });
  std::string answers = receive(count);
  ++turns_over_;
  next_turn_.notify_all();
  return answers;
}

Json SignerLink::checked(std::string_view answer, u64 id) const {
  Json object = parse_json(answer);
  if (object.contains("status") && object["status"] != "signed") {
    const bool is_of_request = object.contains("id") && object["id"] == id;
    throw failure(
        is_of_request && object["status"] == "refused" ? Code::signer_forbids_raw : Code::signer_refused,
        concat("answered ", excerpt(string_member(object, "status")), ": ",
               object.contains("detail") ? string_member(object, "detail").substr(0, 500) : ""));
  }
  if (!object.contains("id") || object["id"] != id) throw Error(Code::malformed, "it is out of order");
  return object;
}

PublicKeys SignerLink::ask_for_keys() try {
  const Json answer = checked(exchange("{\"id\":0,\"op\":\"keys\"}\n", 1), 0);
  PublicKeys keys;
  for (const Json& key : answer.value("keys", Json::array())) {
    const Bytes encoded = base64_member(key, "public_key");
    const Algorithm* const algorithm = algorithm_named(string_member(key, "alg"));
    if (algorithm != nullptr)  // a later version may have more
      keys.add(algorithm->is_falcon() ? PublicKey::decode(encoded) : PublicKey::decode_ed25519(encoded));
  }
  if (keys.size() == 0) throw Error(Code::malformed, "it has no keys");
  return keys;
} catch (const Error& error) {
  if (error.code() == Code::interrupted || error.code() == Code::signer_gone ||
      error.code() == Code::signer_refused)
    throw;
  throw failure(Code::no_signer, concat("gave an answer that is not falcongpu's: ", error.what()));
}

// Whatever else the line says does not matter, since the signature is held to the client's own statement.
Bytes SignerLink::signature_in(std::string_view answer, u64 id) const try {
  const std::string usual = concat(R"({"id":)", id, R"(,"status":"signed","line":{)");
  if (answer.starts_with(usual) && answer.ends_with("}}"))
    return parse_line(answer.substr(usual.size() - 1, answer.size() - usual.size())).signature;
  const Json object = checked(answer, id);
  return base64_member(object.contains("line") ? object["line"] : object, "sig");
} catch (const Error& error) {
  if (error.code() == Code::signer_refused || error.code() == Code::signer_forbids_raw) throw;
  throw failure(Code::signer_faulty, concat("gave a bad answer: ", error.what()));
}

}  // namespace falcongpu
