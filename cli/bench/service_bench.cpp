#include "cli/bench/service_bench.hpp"

#include <thread>

#include "cli/bench/own_commands.hpp"
#include "core/batch/verifier.hpp"
#include "core/cpu/cpu_backend.hpp"
#include "core/files/paths.hpp"
#include "core/service/signer_link.hpp"

namespace falcongpu {
namespace {

constexpr unsigned kFloodingClients = 64;

// Requests for distinct names, and the statements that they ask for.
struct Claims {
  Claims(const Fingerprint& key, unsigned client, std::size_t count) {
    for (std::size_t id = 0; id < count; ++id) {
      const std::string name = concat("pool/", client, "/package-", id, ".deb");
      const Claim claim = {Kind::file, name, digest_of(HashKind::sha256, bytes_of(name)), ""};
      append_request(requests, id, key, claim);
      statements.push_back(statement_of(key, claim));
    }
  }

  std::string requests;
  std::vector<Bytes> statements;
};

// One connection, which keeps the time of each of its exchanges.
class TimedClient {
 public:
  TimedClient(const std::string& socket, unsigned number, std::size_t count)
      : link_(socket), keys_(link_.ask_for_keys()), claims_(keys_[0].fingerprint(), number, count) {}

  std::size_t exchange(std::vector<double>& milliseconds) {
    const Stopwatch stopwatch;
    answers_ = link_.exchange(claims_.requests, claims_.statements.size());
    milliseconds.push_back(1000 * stopwatch.seconds());
    for (std::string_view rest = answers_; !rest.empty();) {
      if (take_until(rest, '\n').substr(0, 40).find(R"("status":"signed")") == std::string_view::npos)
        throw link_.failure(Code::signer_refused, "did not sign");
    }
    return claims_.statements.size();
  }

  void verify_last_answers() const {
    const std::unique_ptr<Backend> cpu = make_cpu_backend();
    Verifier verifier(*cpu, keys_, {});
    VerifyQueue queue(verifier, [this](Ticket, Verdict verdict) {
      if (verdict != Verdict::valid)
        throw link_.failure(Code::signer_faulty, "gave a signature that does not verify");
    });
    std::string_view rest = answers_;
    for (Ticket id = 0; !rest.empty(); ++id)
      queue.add(0, claims_.statements[id], link_.signature_in(take_until(rest, '\n'), id), id);
    queue.flush();
  }

 private:
  SignerLink link_;
  PublicKeys keys_;
  Claims claims_;
  std::string answers_;
};

Latency latency_of(std::vector<double> milliseconds) {
  std::ranges::sort(milliseconds);
  return {milliseconds.at(milliseconds.size() / 2), milliseconds.at(milliseconds.size() * 99 / 100)};
}

Latency time_lone_requests(const std::string& socket, const std::function<bool()>& goes_on) {
  TimedClient client(socket, kFloodingClients, 1);
  std::vector<double> milliseconds;
  do {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));  // so that the server's threads fall asleep
    client.exchange(milliseconds);
  } while (goes_on());
  client.verify_last_answers();
  return latency_of(std::move(milliseconds));
}

// After a round that warms up.
Typical time_flood(const std::atomic<u64>& answered, double seconds, std::atomic<bool>& is_warm) {
  std::vector<double> rates;
  for (int round = 0; round <= kBenchRounds; ++round) {
    const u64 before = answered;
    const Stopwatch stopwatch;
    for (; stopwatch.seconds() < seconds / kBenchRounds || answered == before; checkpoint())
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    if (is_warm.exchange(true)) rates.push_back(static_cast<double>(answered - before) / stopwatch.seconds());
  }
  return Typical::of(rates);
}

void flood(const std::string& socket, ServiceResult& result) {
  const std::size_t count = result.settings.backend == "gpu" ? SignerLink::kMostLines : 32;
  std::atomic<u64> answered{0};
  std::atomic<bool> is_warm{false};
  std::atomic<bool> is_over{false};
  std::vector<std::vector<double>> times(kFloodingClients);
  const auto take_part = [&](unsigned thread) {
    const RaiseAtEnd at_end(is_over);
    if (thread == kFloodingClients) {
      result.per_second = time_flood(answered, result.settings.seconds, is_warm);
    } else if (thread > kFloodingClients) {
      while (!is_warm && !is_over) std::this_thread::sleep_for(std::chrono::milliseconds(2));
      result.under_load = time_lone_requests(socket, [&is_over] { return !is_over; });
    } else {
      TimedClient client(socket, thread, count);
      for (std::vector<double> cold; times[thread].empty() || !is_over;)
        answered += client.exchange(is_warm || is_over ? times[thread] : cold);
      client.verify_last_answers();
    }
  };
  run_team(kFloodingClients + 2, take_part, Turnout::all);
  std::vector<double> all;
  for (const std::vector<double>& some : times) all.insert(all.end(), some.begin(), some.end());
  result.in_flood = latency_of(std::move(all));
}

}  // namespace

ServiceResult run_service_bench(const ServiceCase& service_case) {
  const TemporaryFolder folder;
  const std::string socket = folder / "socket";
  run_self({"keygen", "-o", folder / "key", "-a", std::string(name_of(service_case.degree))},
           service_case.engine, "cpu");
  Words serve = {"serve", "-k", folder / "key.key", "--socket", socket};
  if (service_case.has_log) serve.insert(serve.end(), {"--log", folder / "log"});
  RunningSelf server(std::move(serve), service_case.engine, service_case.backend);
  for (; !is_present(socket); std::this_thread::sleep_for(std::chrono::milliseconds(5)))
    server.require_running();
  std::this_thread::sleep_for(std::chrono::milliseconds(50));  // it listens just after it appears

  ServiceResult result = {service_case, kFloodingClients};
  result.alone = time_lone_requests(
      socket, [&, stopwatch = Stopwatch()] { return stopwatch.seconds() < service_case.seconds / 4; });
  flood(socket, result);
  server.stop();
  return result;
}

}  // namespace falcongpu
